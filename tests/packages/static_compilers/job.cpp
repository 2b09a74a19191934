/* job COMPILER: makes a cubin with that compiler, runs it, and prints what its kernel stores. */
#include <cuda.h>
#include <nvJitLink.h>
#include <nvPTXCompiler.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(1)) : (void)0)

template <typename Handle, typename GetSize, typename Get>
static std::string fetch(Handle handle, GetSize get_size, Get get)
{
    size_t size;
    CHECK(get_size(handle, &size));
    std::string bytes(size, '\0');
    CHECK(get(handle, bytes.data()));
    return bytes;
}

static nvrtcProgram compile(const char *option)
{
    const char *source = "extern \"C\" __global__ void k(int *p) { *p = 4242; }";
    const char *options[] = {"-arch=sm_80", option};
    nvrtcProgram program;
    CHECK(nvrtcCreateProgram(&program, source, "k.cu", 0, nullptr, nullptr));
    CHECK(nvrtcCompileProgram(program, 2, options));
    return program;
}

static std::string assemble(const std::string &ptx)
{
    const char *option = "--gpu-name=sm_80";
    nvPTXCompilerHandle job;
    CHECK(nvPTXCompilerCreate(&job, ptx.size(), ptx.data()));
    CHECK(nvPTXCompilerCompile(job, 1, &option));
    auto cubin = fetch(job, nvPTXCompilerGetCompiledProgramSize, nvPTXCompilerGetCompiledProgram);
    CHECK(nvPTXCompilerDestroy(&job));
    return cubin;
}

static std::string link_one(nvJitLinkInputType type, const std::string &input)
{
    const char *options[] = {"-arch=sm_80", "-lto"};
    nvJitLinkHandle job;
    CHECK(nvJitLinkCreate(&job, type == NVJITLINK_INPUT_LTOIR ? 2 : 1, options));
    CHECK(nvJitLinkAddData(job, type, input.data(), input.size(), "input"));
    CHECK(nvJitLinkComplete(job));
    auto cubin = fetch(job, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
    CHECK(nvJitLinkDestroy(&job));
    return cubin;
}

static std::string make_cubin(const std::string &compiler)
{
    if (compiler == "nvrtc")
        return fetch(compile("-w"), nvrtcGetCUBINSize, nvrtcGetCUBIN);
    if (compiler == "nvjitlink-lto")
        return link_one(NVJITLINK_INPUT_LTOIR,
                        fetch(compile("-dlto"), nvrtcGetLTOIRSize, nvrtcGetLTOIR));
    auto ptx = fetch(compile("-w"), nvrtcGetPTXSize, nvrtcGetPTX);
    return compiler == "nvjitlink" ? link_one(NVJITLINK_INPUT_PTX, ptx) : assemble(ptx);
}

int main(int, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    int value;
    void *arguments[] = {&out};
    CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, make_cubin(argv[1]).data()));
    CHECK(cuModuleGetFunction(&kernel, module, "k") || cuMemAlloc(&out, sizeof value));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cuMemcpyDtoH(&value, out, sizeof value));
    printf("%d", value);
}
