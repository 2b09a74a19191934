/* Lowers PTX's mbarrier instructions, which work on barrier objects in shared memory. */
#include "engine/ir/mbarrier.h"
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/async.h"

#define COUNT_MASK ((1U << MBARRIER_COUNT_BITS) - 1)

void complete_bytes(struct ir_builder *b, ir_value barrier, ir_value bytes)
{
    ir_value none = ir_word(b, 0);
    EMIT(b, OP_MBARRIER, barrier, none, none, EMIT(b, OP_SUB, none, bytes));
}

static void initialise(struct statement *s, enum ptx_space space)
{
    struct ir_builder *b = s->b;
    require_operands(s, 2);
    struct ptx_address place = operand_address(s, &s->operands[0], space);
    ir_value count = EMIT(b, OP_ZEXT, ir_emit_with(b, OP_AND, source(s, 1, TYPE_U32), COUNT_MASK));
    struct ir_insn store = make_access(b, OP_STORE, place, (struct ir_access){.size = 8}, 0, 1);
    store.src[1] =
        ir_emit_with(b, OP_MUL, count, (union mbarrier){.pending = 1, .expected = 1}.bits);
    ir_append(b, store);
}

static void arrive(struct statement *s, enum ptx_space space, bool drops)
{
    struct ir_builder *b = s->b;
    bool expects = take(s, "expect_tx");
    require_operands(s, expects || take(s, "noComplete") || s->operand_count > 2 ? 3 : 2);
    ir_value barrier = generic_operand(s, &s->operands[1], space), none = ir_word(b, 0);
    ir_value count = s->operand_count == 3 && !expects ? source(s, 2, TYPE_U32) : ir_word(b, 1);
    ir_value bytes = expects ? source(s, 2, TYPE_U32) : none;
    result(s, EMIT(b, OP_MBARRIER, barrier, count, drops ? count : none, bytes), TYPE_B64);
}

static void count_bytes(struct statement *s, enum ptx_space space, bool expects)
{
    struct ir_builder *b = s->b;
    require_operands(s, 2);
    ir_value barrier = generic_operand(s, &s->operands[0], space), bytes = source(s, 1, TYPE_U32);
    complete_bytes(b, barrier, expects ? EMIT(b, OP_SUB, ir_word(b, 0), bytes) : bytes);
}

static ir_value phase_of(struct ir_builder *b, ir_value state)
{
    return EMIT(b, OP_LOW, ir_emit_with(b, OP_SHR_U, state, MBARRIER_PHASE_BIT));
}

/* The load is volatile, so that a loop around it gives other threads their turn. */
static void test_phase(struct statement *s, enum ptx_space space)
{
    struct ir_builder *b = s->b;
    ir_value awaited = take(s, "parity") ? ir_emit_with(b, OP_AND, source(s, 2, TYPE_U32), 1)
                                         : phase_of(b, source(s, 2, TYPE_B64));
    struct ir_insn load = make_access(
        b, OP_LOAD, operand_address(s, &s->operands[1], space),
        (struct ir_access){.size = 8, .is_volatile = true, .tests_mbarrier = true}, 1, 0);
    ir_value passed = EMIT(b, OP_NE, phase_of(b, ir_append(b, load)->dst[0]), awaited);
    if (checks_races(s))
        note_async(s, ASYNC_TEST, generic_operand(s, &s->operands[1], space),
                   ir_select(b, passed, ir_word(b, 1), ir_word(b, 0)), 0);
    result(s, passed, TYPE_PRED);
}

static void lower_mbarrier(struct statement *s)
{
    enum { INIT, INVALIDATE, ARRIVE, DROP, EXPECT, COMPLETE, TEST, TRY, PENDING };
    int action = require_one_of(s, "init inval arrive arrive_drop expect_tx complete_tx test_wait "
                                   "try_wait pending_count");
    enum ptx_space space = take_space(s);
    ignore(s, "release acquire relaxed cta cluster");
    switch (action) {
    case INIT: initialise(s, space); break;
    case INVALIDATE: operand_address(s, &s->operands[0], space); break;
    case ARRIVE:
    case DROP: arrive(s, space, action == DROP); break;
    case EXPECT:
    case COMPLETE: count_bytes(s, space, action == EXPECT); break;
    case TEST:
    case TRY: test_phase(s, space); break;
    default:
        result(s,
               ir_emit_with(s->b, OP_AND, EMIT(s->b, OP_LOW, source(s, 1, TYPE_B64)), COUNT_MASK),
               TYPE_U32);
    }
}

const struct mnemonic mbarrier_mnemonics[] = {
    {"mbarrier", lower_mbarrier, T(B64), .operands = 1, .optional_operands = 3},
    {0},
};
