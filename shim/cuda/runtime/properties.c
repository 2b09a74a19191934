/* Runtime calls that report a device's attributes and properties. cudaDeviceProp is filled from the
 * attributes, so that the two agree. */
#include "shim/device/properties.h"

#include "shim/cuda/runtime/common.h"
#include "shim/device/memory/memory.h"

struct field {
    size_t offset, size;
    enum cudaDeviceAttr attribute;
};

#define FIELD(member, attribute)                                                             \
    {                                                                                        \
        offsetof(struct cudaDeviceProp, member), sizeof((struct cudaDeviceProp *)0)->member, \
            cudaDevAttr##attribute                                                           \
    }

/* The members of cudaDeviceProp that are left out describe features that the device lacks, and are
 * 0. */
static const struct field fields[] = {
    FIELD(major, ComputeCapabilityMajor),
    FIELD(minor, ComputeCapabilityMinor),
    FIELD(pciBusID, PciBusId),
    FIELD(maxThreadsPerBlock, MaxThreadsPerBlock),
    FIELD(maxThreadsDim[0], MaxBlockDimX),
    FIELD(maxThreadsDim[1], MaxBlockDimY),
    FIELD(maxThreadsDim[2], MaxBlockDimZ),
    FIELD(maxGridSize[0], MaxGridDimX),
    FIELD(maxGridSize[1], MaxGridDimY),
    FIELD(maxGridSize[2], MaxGridDimZ),
    FIELD(sharedMemPerBlock, MaxSharedMemoryPerBlock),
    FIELD(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin),
    FIELD(totalConstMem, TotalConstantMemory),
    FIELD(warpSize, WarpSize),
    FIELD(regsPerBlock, MaxRegistersPerBlock),
    FIELD(multiProcessorCount, MultiProcessorCount),
    FIELD(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor),
    FIELD(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor),
    FIELD(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor),
    FIELD(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock),
    FIELD(regsPerMultiprocessor, MaxRegistersPerMultiprocessor),
    FIELD(memPitch, MaxPitch),
    FIELD(memoryBusWidth, GlobalMemoryBusWidth),
    FIELD(l2CacheSize, L2CacheSize),
    FIELD(persistingL2CacheMaxSize, MaxPersistingL2CacheSize),
    FIELD(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize),
    FIELD(asyncEngineCount, AsyncEngineCount),
    FIELD(concurrentKernels, ConcurrentKernels),
    FIELD(streamPrioritiesSupported, StreamPrioritiesSupported),
    FIELD(computePreemptionSupported, ComputePreemptionSupported),
    FIELD(cooperativeLaunch, CooperativeLaunch),
    FIELD(clusterLaunch, ClusterLaunch),
    FIELD(globalL1CacheSupported, GlobalL1CacheSupported),
    FIELD(localL1CacheSupported, LocalL1CacheSupported),
    FIELD(unifiedAddressing, UnifiedAddressing),
    FIELD(canMapHostMemory, CanMapHostMemory),
    FIELD(hostRegisterSupported, HostRegisterSupported),
    FIELD(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported),
    FIELD(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem),
    FIELD(pageableMemoryAccess, PageableMemoryAccess),
    FIELD(pageableMemoryAccessUsesHostPageTables, PageableMemoryAccessUsesHostPageTables),
    FIELD(managedMemory, ManagedMemory),
    FIELD(concurrentManagedAccess, ConcurrentManagedAccess),
    FIELD(ipcEventSupported, IpcEventSupport),
    FIELD(memoryPoolsSupported, MemoryPoolsSupported),
    FIELD(memoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes),
    FIELD(deferredMappingCudaArraySupported, DeferredMappingCudaArraySupported),
    FIELD(gpuDirectRDMAFlushWritesOptions, GPUDirectRDMAFlushWritesOptions),
    FIELD(textureAlignment, TextureAlignment),
    FIELD(texturePitchAlignment, TexturePitchAlignment),
    FIELD(maxTexture1D, MaxTexture1DWidth),
    FIELD(maxTexture2D[0], MaxTexture2DWidth),
    FIELD(maxTexture2D[1], MaxTexture2DHeight),
    FIELD(maxTexture3D[0], MaxTexture3DWidth),
    FIELD(maxTexture3D[1], MaxTexture3DHeight),
    FIELD(maxTexture3D[2], MaxTexture3DDepth),
    FIELD(maxTexture3DAlt[0], MaxTexture3DWidthAlt),
    FIELD(maxTexture3DAlt[1], MaxTexture3DHeightAlt),
    FIELD(maxTexture3DAlt[2], MaxTexture3DDepthAlt),
    FIELD(maxTexture1DLayered[0], MaxTexture1DLayeredWidth),
    FIELD(maxTexture1DLayered[1], MaxTexture1DLayeredLayers),
    FIELD(maxTexture2DLayered[0], MaxTexture2DLayeredWidth),
    FIELD(maxTexture2DLayered[1], MaxTexture2DLayeredHeight),
    FIELD(maxTexture2DLayered[2], MaxTexture2DLayeredLayers),
    FIELD(maxTexture2DGather[0], MaxTexture2DGatherWidth),
    FIELD(maxTexture2DGather[1], MaxTexture2DGatherHeight),
    FIELD(maxTextureCubemap, MaxTextureCubemapWidth),
    FIELD(maxTextureCubemapLayered[0], MaxTextureCubemapLayeredWidth),
    FIELD(maxTextureCubemapLayered[1], MaxTextureCubemapLayeredLayers),
    FIELD(maxTexture2DLinear[0], MaxTexture2DLinearWidth),
    FIELD(maxTexture2DLinear[1], MaxTexture2DLinearHeight),
    FIELD(maxTexture2DLinear[2], MaxTexture2DLinearPitch),
    FIELD(maxTexture1DMipmap, MaxTexture1DMipmappedWidth),
    FIELD(maxTexture2DMipmap[0], MaxTexture2DMipmappedWidth),
    FIELD(maxTexture2DMipmap[1], MaxTexture2DMipmappedHeight),
    FIELD(surfaceAlignment, SurfaceAlignment),
    FIELD(maxSurface1D, MaxSurface1DWidth),
    FIELD(maxSurface2D[0], MaxSurface2DWidth),
    FIELD(maxSurface2D[1], MaxSurface2DHeight),
    FIELD(maxSurface3D[0], MaxSurface3DWidth),
    FIELD(maxSurface3D[1], MaxSurface3DHeight),
    FIELD(maxSurface3D[2], MaxSurface3DDepth),
    FIELD(maxSurface1DLayered[0], MaxSurface1DLayeredWidth),
    FIELD(maxSurface1DLayered[1], MaxSurface1DLayeredLayers),
    FIELD(maxSurface2DLayered[0], MaxSurface2DLayeredWidth),
    FIELD(maxSurface2DLayered[1], MaxSurface2DLayeredHeight),
    FIELD(maxSurface2DLayered[2], MaxSurface2DLayeredLayers),
    FIELD(maxSurfaceCubemap, MaxSurfaceCubemapWidth),
    FIELD(maxSurfaceCubemapLayered[0], MaxSurfaceCubemapLayeredWidth),
    FIELD(maxSurfaceCubemapLayered[1], MaxSurfaceCubemapLayeredLayers),
#if CUDART_VERSION >= 13000
    FIELD(deviceNumaId, NumaId),
    FIELD(hostNumaId, HostNumaId),
#else
    FIELD(clockRate, ClockRate),
    FIELD(memoryClockRate, MemoryClockRate),
    FIELD(deviceOverlap, GpuOverlap),
    FIELD(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio),
    FIELD(maxTexture1DLinear, MaxTexture1DLinearWidth),
#endif
};

static cudaError_t get_properties(struct cudaDeviceProp *properties, int ordinal)
{
    struct device *device;
    REQUIRE(properties);
    TRY(device_get(ordinal, &device));
    *properties = (struct cudaDeviceProp){.name = DEVICE_NAME, .totalGlobalMem = memory_total()};
    device_uuid(device, properties->uuid.bytes);

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *member = (char *)properties + field->offset;
        int value;
        TRY(device_attribute(device, (int)field->attribute, &value));
        if (field->size == sizeof(size_t))
            *(size_t *)member = (size_t)value;
        else
            *(int *)member = value;
    }
    return cudaSuccess;
}

#if CUDART_VERSION >= 13000

cudaError_t rt_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal)
{
    return get_properties(properties, ordinal);
}

#else

/* CUDA 11's structure is the start of CUDA 12's. */
cudaError_t rt_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal)
{
    struct cudaDeviceProp whole;
    REQUIRE_VALID(properties);
    TRY(get_properties(&whole, ordinal));
    memcpy(properties, &whole, offsetof(struct cudaDeviceProp, hostRegisterSupported));
    return cudaSuccess;
}

cudaError_t rt_cudaGetDeviceProperties_v2(struct cudaDeviceProp *properties, int ordinal)
{
    return get_properties(properties, ordinal);
}

#endif

cudaError_t rt_cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal)
{
    struct device *device;
    REQUIRE(value);
    TRY(device_get(ordinal, &device));
    return result_of(device_attribute(device, (int)attribute, value));
}

cudaError_t rt_cudaDeviceGetPCIBusId(char *text, int capacity, int ordinal)
{
    struct device *device;
    REQUIRE(text && capacity > 0);
    TRY(device_get(ordinal, &device));
    device_pci_bus_id(device, text, (size_t)capacity);
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceGetByPCIBusId(int *ordinal, const char *text)
{
    struct device *device;
    REQUIRE(ordinal && text);
    TRY(device_by_pci_bus_id(text, &device));
    *ordinal = device->ordinal;
    return cudaSuccess;
}
