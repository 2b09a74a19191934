/* accel-run --doctor: checks the installation. It registers and launches a small kernel as a
 * program from nvcc would, which tests the whole path without needing a compiler. */
#include <dlfcn.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/hidden_child.h"
#include "base/run/run_record.h"
#include "base/text.h"
#include "engine/fatbin/fatbin.h"
#include "engine/fatbin/format.h"
#include "interpose/detect/runtime_layout.h"
#include "interpose/detect/search_paths.h"
#include "shim/core.h"
#include "tools/commands/commands.h"

enum { BLOCKS = 64, THREADS = 128, COUNT = BLOCKS * THREADS, DEVICE_TO_HOST = 2 };

#define SQUARES_PTX                              \
    ".version 7.0\n"                             \
    ".target sm_50\n"                            \
    ".address_size 64\n"                         \
    ".visible .entry squares(.param .u64 out)\n" \
    "{\n"                                        \
    "    .reg .b32 %r<3>;\n"                     \
    "    .reg .b64 %rd<2>;\n"                    \
    "    mov.u32 %r0, %ctaid.x;\n"               \
    "    mov.u32 %r1, %ntid.x;\n"                \
    "    mov.u32 %r2, %tid.x;\n"                 \
    "    mad.lo.u32 %r0, %r0, %r1, %r2;\n"       \
    "    mul.lo.u32 %r1, %r0, %r0;\n"            \
    "    ld.param.u64 %rd0, [out];\n"            \
    "    cvta.to.global.u64 %rd0, %rd0;\n"       \
    "    mad.wide.u32 %rd1, %r0, 4, %rd0;\n"     \
    "    st.global.u32 [%rd1], %r1;\n"           \
    "    ret;\n"                                 \
    "}\n"

static const struct {
    struct fatbin_header header;
    struct fatbin_entry_header entry;
    char ptx[512];
} fatbin = {
    {FATBIN_MAGIC, 1, sizeof fatbin.header, sizeof fatbin.entry + sizeof fatbin.ptx},
    {FATBIN_PTX, .header_size = sizeof fatbin.entry, .payload_size = sizeof fatbin.ptx, .arch = 50},
    SQUARES_PTX,
};

static const struct fatbin_wrapper wrapper = {FATBIN_WRAPPER_MAGIC, FATBIN_WRAPPER_WHOLE, &fatbin,
                                              NULL};

struct dim3 {
    unsigned x, y, z;
};

/* Calls a function of the runtime, taking its parameters' types from the arguments. */
#define CALL(runtime, result, name, ...) ((result(*)())dlsym(runtime, name))(__VA_ARGS__)

static int compute_squares(void *runtime, uint32_t *squares)
{
    static const char kernel[] = "squares";
    void *module = CALL(runtime, void *, "__cudaRegisterFatBinary", &wrapper);
    CALL(runtime, void, "__cudaRegisterFunction", module, kernel, kernel, kernel, -1, NULL, NULL,
         NULL, NULL, NULL);
    CALL(runtime, void, "__cudaRegisterFatBinaryEnd", module);

    void *memory = NULL, *arguments[] = {&memory};
    size_t size = COUNT * sizeof *squares;
    struct dim3 grid = {BLOCKS, 1, 1}, block = {THREADS, 1, 1};
    int error = CALL(runtime, int, "cudaMalloc", &memory, size);
    if (!error)
        error = CALL(runtime, int, "cudaLaunchKernel", kernel, grid, block, arguments, 0ul, NULL);
    if (!error)
        error = CALL(runtime, int, "cudaMemcpy", squares, memory, size, DEVICE_TO_HOST);
    CALL(runtime, int, "cudaFree", memory);
    CALL(runtime, void, "__cudaUnregisterFatBinary", module);
    return error;
}

static bool run_kernel(unsigned major, struct diag *diag)
{
    SCOPED_TEXT soname = text_format("libcudart.so.%u", major);
    SCOPED_TEXT path = path_beside_us(soname);
    void *runtime = dlopen(path, RTLD_NOW);
    if (!runtime)
        return diag_fail(diag, "%s", dlerror());
    uint32_t squares[COUNT] = {0};
    int error = compute_squares(runtime, squares);
    if (error)
        return diag_fail(diag, "%s", CALL(runtime, const char *, "cudaGetErrorName", error));
    for (uint32_t i = 0; i < COUNT; i++)
        if (squares[i] != i * i)
            return diag_fail(diag, "the square of %u came out as %u", i, squares[i]);
    return true;
}

static bool is_healthy = true;

static void require(const char *what, bool present, const char *problem)
{
    printf("%-8s%s%s%s\n", present ? "ok" : "FAILED", what, present ? "" : ": ",
           present ? "" : problem);
    is_healthy &= present;
}

static void prefer(const char *what, bool present, const char *remedy)
{
    printf("%-8s%s%s%s\n", present ? "ok" : "absent", what, present ? "" : ": ",
           present ? "" : remedy);
}

static void check_runtime(unsigned major)
{
    SCOPED_TEXT what = text_format("a kernel gives the right result through CUDA %u", major);
    struct diag diag;
    if (accel_core.runtime_face(major))
        require(what, run_kernel(major, &diag), diag.text);
    else
        prefer(what, false, "this accel-run was built without its headers");
}

static void check_layouts(void)
{
    SCOPED_TEXT directory = path_beside_us("layouts");
    require("layouts for stripped programs", access(directory, R_OK) == 0, "reinstall accel-run");
}

static void check_record(void)
{
    const struct run_identity *run = options()->runs;
    bool has_record =
        options()->run_count && (run->record || run_record_create_at(run->spare_record));
    require("a directory where a child can record its failure", has_record,
            "make /dev/shm or TMPDIR writable");
}

static void check_compiler(void)
{
    SCOPED_TEXT path = path_beside_us("accel-compiler");
    SCOPED_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool built = access(path, F_OK) == 0;
    prefer("the compiler for hot kernels",
           built && hidden_child_run(path, (int[]){nothing, nothing, nothing}) == EXIT_SUCCESS,
           built ? "it does not start: install libstdc++6, zlib1g and libzstd1"
                 : "built without LLVM");
}

int tool_doctor(void)
{
    SCOPED_TEXT directory = path_beside_us("");
    printf("accel-run " ACCEL_VERSION " in %s\n", directory);
    require("libaccel is preloaded", dlsym(RTLD_DEFAULT, "accel_patch_cuda"),
            "the loader did not take it from LD_PRELOAD");
    check_runtime(12);
    check_runtime(13);
    check_layouts();
    check_record();
    check_compiler();
    prefer("libunwind, for backtraces", dlopen("libunwind.so.8", RTLD_LAZY), "install libunwind8");
    prefer("libdw, for their files and lines", dlopen("libdw.so.1", RTLD_LAZY), "install libdw1");
    return is_healthy ? TOOL_YES : TOOL_NO;
}
