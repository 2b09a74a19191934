/* When a kernel is compiled. Each shape of block that it is launched with is a variant, which is
 * interpreted until it has taken long enough to be worth compiling, in the background. */
#pragma once

#include <stdatomic.h>

#include "engine/jit/native.h"

enum variant_state {
    VARIANT_COLD,
    VARIANT_WARM, /* it is not in the cache */
    VARIANT_QUEUED,
    VARIANT_SETTLED, /* it has code, or never will */
};

struct variant {
    struct kernel *kernel;
    struct specialisation specialisation;
    struct native *_Atomic native;     /* to use; NULL to interpret */
    struct variant *_Atomic successor; /* which takes over if its speculation keeps failing */
    _Atomic enum variant_state state;
    atomic_uint_fast64_t interpreted_nanoseconds, finished_blocks, stopped_blocks;
    atomic_uint_fast64_t fastest_block; /* in nanoseconds, interpreted; 0 before the first */

    struct native *owned;
    uint64_t cost;    /* of compiling, in nanoseconds, once it is warm */
    bool may_compile; /* what it is queued for */
    struct variant *next, *next_queued;
};

/* False if the kernel is not to be compiled. It is for the launching thread: in a constructor, that
 * holds the loader's lock, so it cannot wait for another thread to load the compiler. */
bool variants_prepare(struct kernel *kernel);

/* NULL if the launch is to be interpreted whatever it takes. Under --engine jit, waits for code. */
struct variant *variant_for_block(struct kernel *kernel, const struct block *block);

/* A worker has spent that long on `blocks`, and the launch has `blocks_left`. */
void variant_note_interpreted(struct variant *variant, uint64_t nanoseconds, uint64_t blocks,
                              uint64_t blocks_left);
void variant_note_compiled(struct variant *variant, uint64_t nanoseconds, uint64_t blocks);

/* Compiled code has handed a block over. Code that mostly does is given up. */
void variant_note_stop(struct variant *variant, enum site_kind why);

void variants_free(struct kernel *kernel);
