/* Wrappers around NVRTC, nvJitLink and nvPTXCompiler, NVIDIA's run-time compilation (RTC)
 * libraries, which are used and not replaced. The wrappers add the PTX to each cubin as an extra
 * section, so that it survives any cache on the way to the driver. The cubin stays valid for a GPU.
 */
#pragma once

#include "base/macros.h"

enum rtc_call {
    NVRTC_GET_CUBIN_SIZE,
    NVRTC_GET_CUBIN,
    NVRTC_GET_PTX_SIZE,
    NVRTC_GET_PTX,
    LINKER_CREATE,
    LINKER_DESTROY,
    LINKER_ADD_DATA,
    LINKER_ADD_FILE,
    LINKER_COMPLETE,
    LINKER_GET_CUBIN_SIZE,
    LINKER_GET_CUBIN,
    LINKER_GET_PTX_SIZE,
    LINKER_GET_PTX,
    ASSEMBLER_CREATE,
    ASSEMBLER_DESTROY,
    ASSEMBLER_COMPILE,
    ASSEMBLER_GET_CUBIN_SIZE,
    ASSEMBLER_GET_CUBIN,
    RTC_CALL_COUNT,
};

/* The original functions of one loaded copy of these libraries. Each returns 0 for success. */
struct rtc_library {
    int (*original[RTC_CALL_COUNT])();
};

struct rtc_hook {
    const char *name;
    /* Takes the `struct rtc_library` before the function's own arguments. NULL for a function that
     * is only called by other wrappers. */
    void *wrapper;
};

extern const struct rtc_hook rtc_hooks[RTC_CALL_COUNT];
