/* The run's options, parsed once from the ACCEL_* variables. scripts/gen/option_table.py lists
 * them, and says how to add one. */
#pragma once

#include <sys/types.h>

#include "arch/simd.h"
#include "base/diag.h"

enum { MAX_DEVICES = 16, MAX_FAILURES = 16, MAX_NESTED_RUNS = 8, MAX_RECORD_PATH = 256 };

enum engine_choice { ENGINE_AUTO, ENGINE_INTERP, ENGINE_JIT };
enum torch_kernels { TORCH_KERNELS_AUTO, TORCH_KERNELS_CUDA, TORCH_KERNELS_CPU };
enum gpu_choice { GPU_NEVER, GPU_AUTO };
enum streams { STREAMS_SYNC, STREAMS_ASYNC, STREAMS_LATE };

/* A call that --fail makes fail. */
struct failure {
    char call[64];
    uint64_t number; /* which call of the function, counted from 1 */
};

enum check {
    CHECK_MEMORY = 1 << 0,
    CHECK_RACE = 1 << 1,
    CHECK_INIT = 1 << 2,
    CHECK_SYNC = 1 << 3,
    CHECK_LEAK = 1 << 4,
    CHECK_STREAM = 1 << 5,
    ALL_CHECKS = 2 * CHECK_STREAM - 1,
};

const char *check_name(enum check check);
/* Returns 0 if no check has that name. */
enum check check_named(const char *name, size_t length);

/* Identifies a run: one use of accel-run, with all the processes that it starts. The paths are
 * those of the run's record directories (see run_record.h). */
struct run_identity {
    pid_t first_process;
    uint64_t pid_namespace; /* of the first process; 0 if it is not known */
    const char *record;     /* NULL if it could not be made */
    const char *spare_record;
};

/* The passes over the IR that a kernel can run without. */
enum optional_pass { PASS_INLINE = 1, PASS_SIMPLIFY = 2, PASS_DEAD_CODE = 4 };

struct options {
    unsigned threads; /* 0: as many as the affinity mask and the cgroup quota allow */
    enum engine_choice engine;
    enum torch_kernels torch_kernels;
    unsigned devices; /* 0: the default */
    uint64_t memory;  /* bytes on each device; 0: the default */
    unsigned arch;    /* 80 for sm_80; 0: the lowest that the program needs, from 80 up */
    enum gpu_choice gpu;
    enum streams streams;
    struct failure failures[MAX_FAILURES];
    unsigned failure_count;
    uint64_t kernel_timeout;    /* in nanoseconds; 0: none */
    uint64_t nccl_timeout;      /* in nanoseconds; 0: the default */
    const char *nccl_interface; /* or NULL */
    bool pageable_access;       /* kernels and library routines may touch any host memory */
    bool unpatched, trace, stats, expect_kernels;
    unsigned checks;                           /* a set of `enum check` */
    unsigned disabled_quirks;                  /* see quirks.h */
    const char *report, *junit, *suppressions; /* paths, or NULL */

    /* For work on accel-run itself. */
    bool limits_simd;
    enum simd simd;
    bool dump_ir, validate_ir, perf_map;
    unsigned skip_passes; /* of enum optional_pass */
    const char *compiler; /* the path of the JIT's shared object, or NULL */

    /* From ACCEL_RUN, which accel-run sets. Runs can be nested, and the innermost comes first. */
    struct run_identity runs[MAX_NESTED_RUNS];
    unsigned run_count;
};

/* Returns the options. A variable with a wrong value is reported and ignored. A variable that the
 * program has removed from its environment still has the value that the process started with. */
const struct options *options(void);

/* Whether the text, such as "1" or "yes", turns a switch on. Async-signal-safe. */
bool options_switch_is_on(const char *text);

/* Parses the variables again, and fails at the first that has a wrong value. */
bool options_parse(struct options *options, struct diag *diag);
