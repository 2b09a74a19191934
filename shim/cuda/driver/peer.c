/* Driver calls for peer access, by which one device uses another's memory. */
#include "shim/cuda/driver/common.h"
#include "shim/device/memory_api/p2p.h"

CUresult drv_cuDeviceCanAccessPeer(int *can_access, CUdevice ordinal, CUdevice peer_ordinal)
{
    return result_of(p2p_can_access(ordinal, peer_ordinal, can_access));
}

static CUresult find_pair(CUcontext peer_context, struct device **device, struct device **peer)
{
    TRY(driver_device(device));
    TRY(driver_context_device(peer_context, peer));
    return peer_context && *peer != *device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult drv_cuCtxEnablePeerAccess(CUcontext peer_context, unsigned flags)
{
    struct device *device, *peer;
    REQUIRE(flags == 0);
    TRY(find_pair(peer_context, &device, &peer));
    return result_of(device_enable_peer(device, peer));
}

CUresult drv_cuCtxDisablePeerAccess(CUcontext peer_context)
{
    struct device *device, *peer;
    TRY(find_pair(peer_context, &device, &peer));
    return result_of(device_disable_peer(device, peer));
}

CUresult drv_cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device,
                                     CUdevice peer)
{
    return result_of(p2p_attribute(device, peer, attribute, value));
}

CUresult drv_cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities,
                                              const CUatomicOperation *operations, unsigned count,
                                              CUdevice device, CUdevice peer)
{
    return result_of(p2p_peer_atomics(device, peer, operations, count, capabilities));
}

CUresult drv_cuDeviceGetHostAtomicCapabilities(unsigned *capabilities,
                                               const CUatomicOperation *operations, unsigned count,
                                               CUdevice device)
{
    return result_of(p2p_host_atomics(device, operations, count, capabilities));
}
