/* Runtime calls for peer access, by which one device uses another's memory. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/memory_api/p2p.h"

cudaError_t rt_cudaDeviceCanAccessPeer(int *can_access, int ordinal, int peer_ordinal)
{
    return result_of(p2p_can_access(ordinal, peer_ordinal, can_access));
}

cudaError_t rt_cudaDeviceEnablePeerAccess(int peer_ordinal, unsigned flags)
{
    struct device *device, *peer;
    REQUIRE(flags == 0);
    TRY(device_enter(&device));
    TRY(device_get(peer_ordinal, &peer));
    return result_of(device_enable_peer(device, peer));
}

cudaError_t rt_cudaDeviceDisablePeerAccess(int peer_ordinal)
{
    struct device *device, *peer;
    TRY(device_enter(&device));
    TRY(device_get(peer_ordinal, &peer));
    return result_of(device_disable_peer(device, peer));
}

cudaError_t rt_cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attribute, int ordinal,
                                         int peer_ordinal)
{
    return result_of(p2p_attribute(ordinal, peer_ordinal, attribute, value));
}

#if CUDART_VERSION >= 13000

cudaError_t rt_cudaDeviceGetP2PAtomicCapabilities(unsigned *capabilities,
                                                  const enum cudaAtomicOperation *operations,
                                                  unsigned count, int ordinal, int peer_ordinal)
{
    return result_of(p2p_peer_atomics(ordinal, peer_ordinal, operations, count, capabilities));
}

cudaError_t rt_cudaDeviceGetHostAtomicCapabilities(unsigned *capabilities,
                                                   const enum cudaAtomicOperation *operations,
                                                   unsigned count, int ordinal)
{
    return result_of(p2p_host_atomics(ordinal, operations, count, capabilities));
}

#endif
