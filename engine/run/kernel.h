/* The private structures behind engine.h's `struct program` and `struct kernel`. */
#pragma once

#include <stdatomic.h>

#include "engine/ptx/module.h"
#include "engine/run/tiering.h"

struct program {
    struct ptx_module module;
};

struct kernel {
    atomic_uint references; /* the JIT's thread may outlast the program */
    struct program *program;
    struct kernel_info info;
    struct ir_kernel ir;
    struct interp_code *code;

    atomic_uint_fast64_t warp_nanoseconds; /* what one warp took in the last launch; 0 if unknown */
    atomic_uint_fast64_t interpreted_blocks, compiled_blocks;
    struct variant *_Atomic variants;
    char *_Atomic declined;
};

void kernel_release(struct kernel *kernel);

/* Completes `block->fault` after a jump to the block's fault guard. */
void locate_fault(struct thread_block *block);

/* Formats `block->fault` for the user. */
void describe_fault(const struct kernel *kernel, const struct thread_block *block,
                    struct fault *fault);
