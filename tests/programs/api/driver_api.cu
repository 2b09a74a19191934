/* Tests the core of the driver API: initialisation, contexts, loading and linking PTX, launches and
 * memory. */
// build: -L$BUILD_DIR/interpose -lcuda
// run:
// run: -- bad_code_is_refused_with_a_log
// stderr: ^accel-run: cannot load device code: .*frobnicate
// run: -- ignoring_a_failed_load
// status: 99
// stderr: ^accel-run: cannot load device code
#include <cudaTypedefs.h>

#include <initializer_list>

#include "parts/driver.cuh"

#define PTX_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

// out[thread] = twice(value) + bias
static const char caller_ptx[] = PTX_HEADER R"(
.extern .func (.param .b32 result) twice(.param .b32 x);
.visible .global .u32 bias = 100;
.visible .entry fill(.param .u32 value, .param .u64 out) {
    .reg .b32 %r<4>; .reg .b64 %rd<2>; .param .b32 x, y;
    ld.param.u32 %r0, [value]; ld.param.u64 %rd0, [out];
    st.param.b32 [x], %r0; call (y), twice, (x); ld.param.b32 %r1, [y];
    ld.global.u32 %r2, [bias]; add.u32 %r1, %r1, %r2;
    mov.u32 %r3, %tid.x; mad.wide.u32 %rd1, %r3, 4, %rd0; st.u32 [%rd1], %r1;
    ret;
})";
static const char callee_ptx[] = PTX_HEADER R"(
.visible .func (.param .b32 result) twice(.param .b32 x) {
    .reg .b32 %r; ld.param.b32 %r, [x]; add.u32 %r, %r, %r; st.param.b32 [result], %r; ret;
})";
static const char bad_ptx[] = PTX_HEADER ".visible .entry k() { frobnicate; }";

__global__ void store(int *out, int value)
{
    *out = value;
}

// A context with a linked module and a buffer.
struct Fixture {
    CUcontext context;
    CUlinkState link;
    void *cubin;
    CUmodule module;
    CUfunction fill;
    CUdeviceptr out;

    Fixture()
    {
        CU_OK(cuInit(0));
        CU_OK(cuCtxCreate(&context, nullptr, 0, 0));
        CU_OK(cuLinkCreate(0, nullptr, nullptr, &link));
        for (const char *ptx : {caller_ptx, callee_ptx})
            CU_OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, strlen(ptx) + 1, "", 0, 0, 0));
        CU_OK(cuLinkComplete(link, &cubin, nullptr));
        CU_OK(cuModuleLoadData(&module, cubin));
        CU_OK(cuModuleGetFunction(&fill, module, "fill"));
        CU_OK(cuMemAlloc(&out, 4096));
    }

    ~Fixture()
    {
        CU_OK(cuLinkDestroy(link));
        CU_OK(cuCtxDestroy(context));
    }

    unsigned word(int index) const
    {
        unsigned value = 0;
        CU_OK(cuMemcpyDtoH(&value, out + 4 * index, 4));
        return value;
    }
};

static CUcontext current()
{
    CUcontext context;
    CU_OK(cuCtxGetCurrent(&context));
    return context;
}

TEST(nothing_works_before_cuInit_or_without_a_context)
{
    int count = -1, version = 0;
    CUdeviceptr memory;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    CU_OK(cuDriverGetVersion(&version));
    EXPECT(version >= CUDA_VERSION);
    EXPECT_EQ(cuInit(1), CUDA_ERROR_INVALID_VALUE);
    CU_OK(cuInit(0));
    CU_OK(cuDeviceGetCount(&count));
    EXPECT_EQ(cuDeviceGet(&version, count), CUDA_ERROR_INVALID_DEVICE);
    EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuStreamSynchronize(0), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(nullptr), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(the_primary_context_ends_with_its_last_holder)
{
    CUcontext first, second;
    CUdeviceptr memory;
    unsigned flags;
    int active;
    EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
    CU_OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    CU_OK(cuDevicePrimaryCtxRetain(&first, 0));
    CU_OK(cuDevicePrimaryCtxRetain(&second, 0));
    EXPECT(first == second && !current());
    CU_OK(cuCtxPushCurrent(first));
    CU_OK(cuMemAlloc(&memory, 4));
    ASK(CUipcMemHandle, cuIpcGetMemHandle(&out, memory));
    CU_OK(cuMemAllocManaged(&memory, 4, CU_MEM_ATTACH_GLOBAL));
    CU_OK(cuMemPrefetchAsync(memory, 4, {CU_MEM_LOCATION_TYPE_HOST}, 0, 0));
    CU_OK(cuDevicePrimaryCtxRelease(0));
    CU_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT(active && flags == CU_CTX_SCHED_YIELD);
    CU_OK(cuDevicePrimaryCtxRelease(0));
    CU_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT(!active);
    EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CU_OK(cuCtxPopCurrent(&second));
}

TEST(a_context_takes_only_its_own_memory_with_it)
{
    Fixture outer;
    CUdeviceptr gone;
    CUcontext owner;
    {
        Fixture inner;
        gone = inner.out;
        EXPECT(current() == inner.context);
        CU_OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, gone));
        EXPECT(owner == inner.context);
    }
    EXPECT(current() == outer.context);
    EXPECT_EQ(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, gone),
              CUDA_ERROR_INVALID_VALUE);
    CU_OK(cuMemsetD32(outer.out, 7, 1));
    EXPECT_EQ(outer.word(0), 7u);
}

TEST(every_form_of_launch)
{
    Fixture f;
    struct {
        unsigned value;
        CUdeviceptr out;
    } packed = {1, f.out};
    size_t size = sizeof packed;
    void *arguments[] = {&packed.value, &packed.out};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CU_OK(cuLaunchKernel(f.fill, 1, 1, 1, 4, 1, 1, 0, 0, arguments, nullptr));
    packed.value = 2;
    CU_OK(cuLaunchKernel(f.fill, 1, 1, 1, 3, 1, 1, 0, 0, nullptr, extra));
    packed.value = 3;
    CU_OK(cuLaunchCooperativeKernel(f.fill, 1, 1, 1, 2, 1, 1, 0, 0, arguments));
    packed.value = 4;
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1};
    CU_OK(cuLaunchKernelEx(&config, f.fill, arguments, nullptr));
    EXPECT_EACH(i, 4, f.word(i), 108u - 2 * i);
    EXPECT_EQ(cuLaunchKernelEx(&config, f.fill, arguments, extra), CUDA_ERROR_INVALID_VALUE);
    config.blockDimX = 2048;
    EXPECT_EQ(cuLaunchKernelEx(&config, f.fill, arguments, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST(modules_and_libraries)
{
    Fixture f;
    CUdeviceptr bias;
    CUfunction function;
    CUlibrary library;
    CUkernel kernel;
    CUmodule module;
    size_t size, offset;
    unsigned count, value = 1;
    int grid, block;
    EXPECT_EQ(cuModuleGetFunction(&function, f.module, "none"), CUDA_ERROR_NOT_FOUND);
    EXPECT_EQ(cuModuleGetGlobal(&bias, &size, f.module, "none"), CUDA_ERROR_NOT_FOUND);
    CU_OK(cuFuncGetModule(&module, f.fill));
    CU_OK(cuModuleGetFunctionCount(&count, module));
    CU_OK(cuFuncGetParamInfo(f.fill, 1, &offset, &size));
    EXPECT(module == f.module && count == 1 && offset == 8 && size == 8);
    CU_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, f.fill, nullptr, 0, 128));
    EXPECT(grid > 0 && block > 0 && block <= 128);

    CU_OK(cuLibraryLoadData(&library, f.cubin, 0, 0, 0, 0, 0, 0));
    CU_OK(cuLibraryGetKernel(&kernel, library, "fill"));
    CU_OK(cuLibraryGetGlobal(&bias, &size, library, "bias"));
    CU_OK(cuMemsetD32(bias, 500, 1));
    void *arguments[] = {&value, &f.out};
    CU_OK(cuLaunchKernel(f.fill, 1, 1, 1, 2, 1, 1, 0, 0, arguments, nullptr));
    CUDA_OK(cudaLaunchKernel(kernel, 1, 1, arguments));
    EXPECT(f.word(0) == 502 && f.word(1) == 102);
    CU_OK(cuLibraryGetModule(&module, library));
    EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
    CU_OK(cuLibraryUnload(library));
    CU_OK(cuModuleUnload(f.module));
}

TEST(fills_copies_streams_and_events)
{
    Fixture f;
    CUstream stream;
    CUevent start, end;
    CUcontext owner;
    CUdeviceptr memory;
    float elapsed = -1;
    unsigned short corner[2][2] = {};
    EXPECT_EQ(cuMemAlloc(&memory, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemsetD32(f.out + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
    CU_OK(cuStreamCreate(&stream, 0));
    CU_OK(cuEventCreate(&start, 0));
    CU_OK(cuEventCreate(&end, 0));
    CU_OK(cuEventRecord(start, stream));
    CU_OK(cuMemsetD8Async(f.out, 1, 64, stream));
    CU_OK(cuMemsetD2D16Async(f.out, 16, 0xabcd, 2, 2, stream));
    CUDA_MEMCPY2D copy = {2, 1, CU_MEMORYTYPE_DEVICE, 0, f.out, 0, 16};
    copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = corner, copy.dstPitch = 4;
    copy.WidthInBytes = 4, copy.Height = 2;
    CU_OK(cuMemcpy2DAsync(&copy, stream));
    CU_OK(cuEventRecord(end, stream));
    CU_OK(cuStreamSynchronize(stream));
    EXPECT(corner[0][0] == 0xabcd && corner[0][1] == 0x101 && corner[1][0] == 0x101);
    CU_OK(cuEventElapsedTime(&elapsed, start, end));
    CU_OK(cuStreamGetCtx(stream, &owner));
    EXPECT(elapsed >= 0 && owner == f.context);
    copy.dstPitch = 2;
    EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
}

TEST(entry_points_are_chosen_by_version)
{
    void *function;
    CUdriverProcAddressQueryResult outcome;
    CU_OK(cuGetProcAddress("cuCtxCreate", &function, 11000, 0, &outcome));
    CUcontext context;
    CU_OK(((PFN_cuCtxCreate_v3020)function)(&context, CU_CTX_SCHED_SPIN, 0));
    unsigned flags;
    CU_OK(cuCtxGetFlags(&flags));
    EXPECT_EQ(flags & CU_CTX_SCHED_MASK, (unsigned)CU_CTX_SCHED_SPIN);
    CU_OK(cuCtxDestroy(context));
    CU_OK(cuGetProcAddress("cuLibraryUnload", &function, 11080, 0, &outcome));
    EXPECT(!function && outcome == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    CU_OK(cuGetProcAddress("cuMemAlloc_v2", &function, 13000, 0, &outcome));
    EXPECT(!function && outcome == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);

    void *per_thread;
    CUDA_OK(cudaGetDriverEntryPointByVersion("cuMemcpy", &function, 12000, cudaEnableLegacyStream));
    CU_OK(cuGetProcAddress("cuMemcpy", &per_thread, 12000,
                           CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
    EXPECT(function && per_thread && function != per_thread);
}

TEST(the_runtime_shares_its_context_and_kernels)
{
    int *out, value = 9;
    CUcontext primary;
    cudaFunction_t function;
    CUDA_OK(cudaMallocManaged(&out, sizeof *out));
    CU_OK(cuDevicePrimaryCtxRetain(&primary, 0));
    EXPECT(current() == primary);
    CU_OK(cuDevicePrimaryCtxRelease(0));
    CUDA_OK(cudaGetFuncBySymbol(&function, (void *)store));
    void *arguments[] = {&out, &value};
    CU_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
    CU_OK(cuCtxSynchronize());
    EXPECT_EQ(*out, 9);
    CU_OK(cuMemFree((CUdeviceptr)out));
}

SCENARIO(bad_code_is_refused_with_a_log)
{
    Fixture f;
    CUmodule module;
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    EXPECT_EQ(cuModuleLoadDataEx(&module, bad_ptx, 2, options, values), CUDA_ERROR_INVALID_PTX);
    EXPECT(strstr(log, "frobnicate"));
    EXPECT_EQ(cuModuleLoadData(&module, caller_ptx), CUDA_ERROR_INVALID_PTX);
    EXPECT_EQ(cuModuleLoad(&module, "/nonexistent.ptx"), CUDA_ERROR_FILE_NOT_FOUND);
}

SCENARIO(ignoring_a_failed_load)
{
    Fixture f;
    CUmodule module;
    EXPECT_EQ(cuModuleLoadData(&module, bad_ptx), CUDA_ERROR_INVALID_PTX);
    EXPECT_EQ(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0), CUDA_ERROR_INVALID_HANDLE);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
