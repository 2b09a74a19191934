/* Runs generated kernels in child processes, since the engine reads its options only once. */
#pragma once

#include "tests/unit/engine/differential/generator.h"

struct configuration {
    const char *engine, *threads, *simd, *skip_passes; /* ACCEL_* values; NULL for the default */
};

/* What came of compiling a kernel. */
enum fate {
    FATE_INTERPRETED,
    FATE_ABANDONED,   /* LLVM would never have finished */
    FATE_DEOPTIMISED, /* compiled code ran, but left the end of every block to the interpreter */
    FATE_COMPILED,
};

struct report {
    uint64_t hash; /* of all that the kernel wrote */
    bool ran;
    enum fate fate;
    char remark[254]; /* why it did not run, or else why it was not compiled */
};

/* Fills one report for each kernel. A crash or a hang costs only the kernel that caused it. */
void run_kernels(const struct configuration *configuration, const struct generated *kernels,
                 size_t count, struct report *reports);
