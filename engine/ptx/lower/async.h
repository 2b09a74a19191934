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
