/* Emits a grid-wide barrier in IR. A grid's handle is the address of its workspace, which is null
 * unless the launch is cooperative. The barrier there is the one that <cooperative_groups.h> uses,
 * so a kernel may mix the two: the blocks' arrivals add up to a flip of its top bit. */
#include "engine/ptx/lower/grid_sync.h"

#include "engine/ptx/lower/address.h"

enum { SCOPE_GRID = 1, BARRIER_OFFSET = 4 };

static ir_value combine_axes(struct ir_builder *b, enum ir_op op, enum ir_special x)
{
    return EMIT(b, op, EMIT(b, op, ir_special(b, x), ir_special(b, x + 1)), ir_special(b, x + 2));
}

static ir_value is_first(struct ir_builder *b, enum ir_special x)
{
    return ir_emit_with(b, OP_EQ, combine_axes(b, OP_OR, x), 0);
}

/* Emits the part of the barrier that one thread of each block runs. */
static void arrive_and_wait(struct ir_builder *b, ir_value handle)
{
    const uint32_t top_bit = 1U << 31;
    const struct ptx_address barrier = {SPACE_GLOBAL, handle, .offset = BARRIER_OFFSET};
    ir_value remainder =
        EMIT(b, OP_SUB, ir_word(b, top_bit + 1), combine_axes(b, OP_MUL, SPECIAL_NCTAID_X));
    ir_value amount = ir_select(b, is_first(b, SPECIAL_CTAID_X), remainder, ir_word(b, 1));
    EMIT(b, OP_FENCE, 0);
    struct ir_insn add = make_access(b, OP_ATOMIC, barrier,
                                     (struct ir_access){.size = 4, .atomic = ATOMIC_ADD}, 1, 1);
    add.src[1] = amount;
    ir_value before = ir_append(b, add)->dst[0];

    uint32_t waiting = ir_add_block(b->fn), opened = ir_add_block(b->fn);
    ir_jump(b, waiting);
    b->block = waiting;
    struct ir_access poll = {.size = 4, .is_volatile = true};
    ir_value now = ir_append(b, make_access(b, OP_LOAD, barrier, poll, 1, 0))->dst[0];
    ir_branch(b, ir_emit_with(b, OP_LT_U, EMIT(b, OP_XOR, now, before), top_bit), waiting, opened);
    b->block = opened;
    EMIT(b, OP_FENCE, 0);
}

static void synchronise(struct ir_builder *b, ir_value handle)
{
    uint32_t leader = ir_add_block(b->fn), everyone = ir_add_block(b->fn);
    EMIT(b, OP_BARRIER, ir_word(b, 0), ir_word(b, 0));
    ir_branch(b, is_first(b, SPECIAL_TID_X), leader, everyone);
    b->block = leader;
    arrive_and_wait(b, handle);
    ir_jump(b, everyone);
    b->block = everyone;
    EMIT(b, OP_BARRIER, ir_word(b, 0), ir_word(b, 0));
}

bool lower_grid_call(struct ir_builder *b, const char *name, const struct ir_insn *call)
{
    if (call->src_count == 1 && call->dst_count == 2 &&
        strcmp(name, "cudaCGGetIntrinsicHandle") == 0) {
        ir_value is_grid = ir_emit_with(b, OP_EQ, call->src[0], SCOPE_GRID);
        for (unsigned i = 0; i < 2; i++) {
            ir_value half = ir_special(b, i ? SPECIAL_ENVREG_1 : SPECIAL_ENVREG_2);
            ir_move(b, call->dst[i], ir_select(b, is_grid, half, ir_word(b, 0)));
        }
        return true;
    }
    if (call->src_count != 3 || call->dst_count != 1 ||
        (strcmp(name, "cudaCGSynchronize") != 0 && strcmp(name, "cudaCGSynchronizeGrid") != 0))
        return false;
    synchronise(b, EMIT(b, OP_PACK, call->src[0], call->src[1]));
    ir_move(b, call->dst[0], ir_word(b, 0));
    return true;
}
