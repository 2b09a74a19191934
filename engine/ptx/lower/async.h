/* Helpers that the lowerings of asynchronous copies, mbarriers and stores share. */
#pragma once

#include "base/run/options.h"
#include "engine/ptx/lower/statement.h"

#define COMPLETES_BYTES "mbarrier::complete_tx::bytes"

/* Emits an OP_ASYNC under --check=race. Sources that the event does not use are 0. */
void note_async(struct statement *s, enum ir_async event, ir_value address, ir_value amount,
                ir_value other);

static inline bool checks_races(const struct statement *s)
{
    return s->f->linker->module->callbacks.checks & CHECK_RACE;
}

/* Tells the mbarrier at a generic address that `bytes` have arrived. */
void complete_bytes(struct ir_builder *b, ir_value barrier, ir_value bytes);

/* Emits a copy into one block's shared memory, which signals that block's mbarrier. */
typedef void copy_emitter(struct statement *s, const void *copy, ir_value to, ir_value barrier);

/* Repeats a copy for each block of the cluster whose rank is a bit of `mask`. */
void multicast(struct statement *s, copy_emitter *emit, const void *copy, ir_value to,
               ir_value barrier, ir_value mask);

void lower_tensor_copy(struct statement *s);
