/* Recognises the programs of NVIDIA's compiler that run under accel-keep-ptx. */
#pragma once

#include <string.h>

#include "base/macros.h"

enum compiler_step {
    COMPILER_STEP_CICC,
    COMPILER_STEP_PTXAS,
    COMPILER_STEP_NVLINK,
    COMPILER_STEP_FATBINARY,
    COMPILER_STEP_COUNT,
};

/* Holds the process id of accel-keep-ptx, which tells its child not to start another. */
#define COMPILER_STEP_PARENT "ACCEL_KEEPING_PTX"

/* COMPILER_STEP_COUNT for any other program. Packages add suffixes, as in ptxas-blackwell, but a
 * name such as nvlink-bandwidth is that of a program about the NVLink bus. */
static inline enum compiler_step compiler_step_of(const char *path)
{
    static const char *const names[COMPILER_STEP_COUNT] = {
        [COMPILER_STEP_CICC] = "cicc",
        [COMPILER_STEP_PTXAS] = "ptxas",
        [COMPILER_STEP_NVLINK] = "nvlink",
        [COMPILER_STEP_FATBINARY] = "fatbinary",
    };
    const char *name = basename(path);
    size_t length = strcspn(name, starts_with(name, "nvlink") ? "." : "-.");
    enum compiler_step step = 0;
    while (step < COMPILER_STEP_COUNT &&
           (strlen(names[step]) != length || !starts_with(name, names[step])))
        step++;
    return step;
}
