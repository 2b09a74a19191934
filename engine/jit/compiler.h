/* Between the core and the module that holds LLVM, and between both and the code that it makes. */
#pragma once

#include "base/run/options.h"
#include "engine/interp/block.h"
#include "engine/jit/plan.h"

enum { TRACKED_STREAMS = 32 };

/* Compiled code leaves rare instructions to the interpreter's handlers. It puts their operands in
 * these rows, results first, and runs a step on `warp`. */
struct workspace {
    struct warp warp; /* it has a step for each instruction, and the running warp's index */
    struct register_file unused_file;
    uint32_t votes;   /* counted at the barrier that was last passed */
    uint32_t holding; /* the barrier stays shut this round, as some warps are still in a loop */
    uint64_t last_addresses[MAX_WARPS][TRACKED_STREAMS]; /* only guides for prefetching */
    _Alignas(64) char rows[MAX_LISTED_OPERANDS][ROW_BYTES_64];
    _Alignas(64) char records[];
};

enum outcome {
    OUTCOME_FINISHED,
    OUTCOME_STOPPED,    /* at the site in the running warp's record */
    OUTCOME_MISALIGNED, /* some access was */
};

/* `records` is the workspace's. The code holds no address, so it can be kept on disk. */
typedef enum outcome compiled_block(struct workspace *workspace, const struct block *block,
                                    char *records);

struct object_code {
    void *bytes; /* from malloc */
    size_t size;
};

struct loaded_code {
    compiled_block *run;
    void *handle;
};

/* Any thread may call `start`, which must come first. It is the only one that takes the dynamic
 * loader's lock. The rest are for one thread at a time. */
struct compiler {
    bool (*start)(struct diag *diag);
    bool (*compile)(const struct plan *plan, enum simd simd, bool dump, struct object_code *object,
                    struct diag *diag);
    bool (*load)(const struct object_code *object, struct loaded_code *loaded, struct diag *diag);
    void (*unload)(const struct loaded_code *loaded);
};

#define COMPILER_MODULE "libaccel-jit.so"
#define COMPILER_SYMBOL "accel_compiler"
