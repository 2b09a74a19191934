/* Tiered execution: decides when a kernel moves from the interpreter to compiled code. A kernel has
 * a variant for each block shape that it is launched with. A variant is interpreted until it has
 * taken long enough to be worth compiling, which a background thread then does. */
#pragma once

#include <stdatomic.h>

#include "engine/jit/native.h"

enum variant_state {
    VARIANT_COLD,
    VARIANT_WARM, /* the disk cache was searched, and has no code for it */
    VARIANT_QUEUED,
    VARIANT_FINAL, /* it has code, or never will */
};

/* What the background thread is to do for a variant. */
enum variant_job { JOB_LOOK_UP, JOB_MARK_HOT, JOB_COMPILE };

struct variant {
    struct kernel *kernel;
    struct specialisation specialisation;
    struct native_code *_Atomic native; /* the code in use; NULL to interpret */
    struct variant *_Atomic successor;  /* takes over if this variant keeps deoptimising */
    _Atomic enum variant_state state;
    atomic_uint_fast64_t interpreted_nanoseconds, finished_blocks, deoptimised_blocks;
    atomic_uint_fast64_t fastest_block; /* in nanoseconds, interpreted; 0 before the first */

    struct native_code *owned;
    uint64_t first_launched;
    uint64_t cost; /* of compiling, in nanoseconds, once it is warm */
    _Atomic enum variant_job job;
    struct variant *next, *next_queued;
};

/* Returns false if the kernel is not to be compiled. */
bool tiering_prepare(struct kernel *kernel);

/* Returns NULL if the launch must be interpreted however long it takes. Under --engine jit, this
 * waits until the code is compiled. */
struct variant *tiering_variant_for(struct kernel *kernel, const struct thread_block *block);

/* Reports that a worker spent `nanoseconds` on `blocks`, and that the launch has `blocks_left`. */
void tiering_note_interpreted(struct variant *variant, uint64_t nanoseconds, uint64_t blocks,
                              uint64_t blocks_left);
/* The same for blocks that have not finished, such as those that meet at a grid-wide barrier. */
void tiering_note_unfinished(struct variant *variant, uint64_t nanoseconds);
void tiering_note_compiled(struct variant *variant, uint64_t nanoseconds, uint64_t blocks);

/* Reports that compiled code deoptimised a block. Code that does so for most blocks is dropped. */
void tiering_note_deopt(struct variant *variant, enum safepoint_kind why);

void tiering_free_variants(struct kernel *kernel);
