/* NPP's version, its default stream, its description of the device, and its allocators. */
#include "engine/engine.h"
#include "shim/device/enter.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/properties.h"
#include "shim/device/stream/stream.h"
#include "shim/libs/npp/image.h"

static _Atomic(cudaStream_t) default_stream;

const NppLibraryVersion *npp_nppGetLibVersion(unsigned own_version)
{
    static const NppLibraryVersion of_cuda_12 = {12, 4, 1},
                                   of_headers = {NPP_VER_MAJOR, NPP_VER_MINOR, NPP_VER_PATCH};
    return own_version == 12 ? &of_cuda_12 : &of_headers;
}

int npp_nppGetGpuNumSMs(void)
{
    return MULTIPROCESSORS;
}

int npp_nppGetMaxThreadsPerBlock(void)
{
    return MAX_BLOCK_THREADS;
}

int npp_nppGetMaxThreadsPerSM(void)
{
    return (int)multiprocessor()->threads;
}

unsigned npp_nppGetStreamNumSMs(void)
{
    return MULTIPROCESSORS;
}

unsigned npp_nppGetStreamMaxThreadsPerSM(void)
{
    return multiprocessor()->threads;
}

int npp_nppGetGpuDeviceProperties(int *multiprocessor_threads, int *block_threads,
                                  int *multiprocessors)
{
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, multiprocessor_threads && block_threads && multiprocessors);
    *multiprocessor_threads = npp_nppGetMaxThreadsPerSM();
    *block_threads = MAX_BLOCK_THREADS;
    *multiprocessors = MULTIPROCESSORS;
    return NPP_SUCCESS;
}

const char *npp_nppGetGpuName(void)
{
    return DEVICE_NAME;
}

cudaStream_t npp_nppGetStream(void)
{
    return default_stream;
}

NppStatus npp_nppSetStream(cudaStream_t stream)
{
    default_stream = stream;
    return NPP_SUCCESS;
}

NppStatus npp_nppGetStreamContext(NppStreamContext *context)
{
    cudaStream_t handle = default_stream;
    struct device *device;
    struct stream *stream;
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, context);
    REQUIRE_OR(NPP_STREAM_CTX_ERROR, !device_enter(&device) && !stream_enter(handle, &stream));
    *context = (NppStreamContext){
        .hStream = handle,
        .nCudaDeviceId = device->ordinal,
        .nMultiProcessorCount = MULTIPROCESSORS,
        .nMaxThreadsPerMultiProcessor = npp_nppGetMaxThreadsPerSM(),
        .nMaxThreadsPerBlock = MAX_BLOCK_THREADS,
        .nSharedMemPerBlock = DEFAULT_BLOCK_SHARED_BYTES,
        .nCudaDevAttrComputeCapabilityMajor = (int)compute_capability() / 10,
        .nCudaDevAttrComputeCapabilityMinor = (int)compute_capability() % 10,
        .nStreamFlags = stream->non_blocking ? cudaStreamNonBlocking : cudaStreamDefault,
    };
    return NPP_SUCCESS;
}

/* Our routines read only the stream of a context. */
NppStreamContext npp_default_context(void)
{
    return (NppStreamContext){.hStream = default_stream};
}

/* NULL if it fails. */
static void *allocate(size_t count, size_t size)
{
    struct allocation allocation = {.kind = MEMORY_DEVICE};
    return __builtin_mul_overflow(count, size, &allocation.size) ||
                   device_enter(&allocation.device) || memory_allocate(&allocation)
               ? NULL
               : allocation.start;
}

void *npp_allocate_image(const struct npp_overload *overload, int width, int height, int *step)
{
    const size_t pitch =
        align_up(width * pixel_bytes(call_begin(overload, NULL).from), STORAGE_ALIGNMENT);
    if (width <= 0 || height <= 0 || !step || pitch > MAX_PITCH)
        return NULL;
    *step = (int)pitch;
    return allocate(height, pitch);
}

void *npp_allocate_signal(const struct npp_overload *overload, size_t length)
{
    return allocate(length, pixel_bytes(call_begin(overload, NULL).from));
}

void npp_free(void *start)
{
    if (!start)
        return;
    memory_wait_for_use(start);
    memory_free(start, KIND_BIT(MEMORY_DEVICE));
}
