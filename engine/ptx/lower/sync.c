/* Lowers PTX's barriers and warp collectives: bar, shfl, vote, match, redux and elect. */
#include "engine/ptx/lower/cluster.h"

static ir_value active_lanes(struct ir_builder *b)
{
    return EMIT(b, OP_ACTIVEMASK, 0);
}

/* Reads the member mask, which is the last operand. The old forms without .sync have none, and
 * their members are the active lanes. */
static ir_value members(struct statement *s, unsigned other_operands)
{
    bool syncs = take(s, "sync");
    require_operands(s, other_operands + syncs);
    return syncs ? source(s, other_operands, TYPE_B32) : active_lanes(s->b);
}

static void reduce_at_barrier(struct statement *s, enum ir_barrier kind)
{
    enum { POPC, AND, OR };
    struct ir_builder *b = s->b;
    int how = require_one_of(s, "popc and or");
    require_type(s, 0, how == POPC ? T(U32) : T(PRED));
    ir_value number = source(s, 1, TYPE_U32);
    ir_value threads = s->operand_count == 4 ? source(s, 2, TYPE_U32) : ir_word(b, 0);
    ir_value vote = source(s, MAX(s->operand_count, 3U) - 1, TYPE_PRED);
    ir_value count =
        EMIT(b, OP_BARRIER_COUNT, number, threads, how == AND ? ir_not(b, vote) : vote);
    ir_last(b)->imm = kind;
    result(s, how == POPC ? count : ir_emit_with(b, how == AND ? OP_EQ : OP_NE, count, 0), s->type);
}

static void lower_barrier(struct statement *s)
{
    bool is_aligned = take(s, "aligned") || strcmp(s->mnemonic->name, "bar") == 0;
    enum ir_barrier kind = is_aligned ? BARRIER_ALIGNED : BARRIER_UNALIGNED;
    ignore(s, "cta");
    if (take(s, "red")) {
        reduce_at_barrier(s, kind);
        return;
    }
    require_type(s, 0, T(NONE));
    if (take(s, "cluster")) {
        lower_cluster_barrier(s);
        return;
    }
    if (take(s, "warp")) {
        EMIT(s->b, OP_SYNCWARP, members(s, 0));
        return;
    }
    bool only_arrives = require_one_of(s, "sync arrive");
    bool counts = only_arrives || s->operand_count > 1;
    require_operands(s, 1 + counts);
    ir_value number = source(s, 0, TYPE_U32);
    EMIT(s->b, only_arrives ? OP_BARRIER_ARRIVE : OP_BARRIER, number,
         counts ? source(s, 1, TYPE_U32) : ir_word(s->b, 0));
    ir_last(s->b)->imm = kind;
}

static void lower_shfl(struct statement *s)
{
    enum { UP, DOWN, BUTTERFLY, INDEX };
    static const enum ir_op steps[] = {OP_SUB, OP_ADD, OP_XOR};
    struct ir_builder *b = s->b;
    int mode = require_one_of(s, "up down bfly idx");
    ir_value lane = ir_special(b, SPECIAL_LANE), control = source(s, 3, TYPE_B32);
    ir_value operand = ir_emit_with(b, OP_AND, source(s, 2, TYPE_B32), 31);
    ir_value segment_bits = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_SHR_U, control, 8), 31);
    ir_value inner_bits = ir_emit_with(b, OP_XOR, segment_bits, 31);
    ir_value segment = EMIT(b, OP_AND, lane, segment_bits);
    ir_value edge = EMIT(b, OP_OR, segment, EMIT(b, OP_AND, control, inner_bits));

    ir_value from = mode == INDEX ? EMIT(b, OP_OR, segment, EMIT(b, OP_AND, operand, inner_bits))
                                  : EMIT(b, steps[mode], lane, operand);
    ir_value in_range = mode == UP ? EMIT(b, OP_LE_S, edge, from) : EMIT(b, OP_LE_S, from, edge);
    from = ir_select(b, in_range, from, lane);
    ir_value mask = members(s, 4), value = source(s, 1, TYPE_B32);
    second_result(s, in_range);
    result(s, EMIT(b, OP_SHUFFLE, mask, value, from), TYPE_B32);
}

static ir_value nobody(struct ir_builder *b, ir_value mask, ir_value vote)
{
    return ir_emit_with(b, OP_EQ, EMIT(b, OP_BALLOT, mask, vote), 0);
}

static void lower_vote(struct statement *s)
{
    enum { BALLOT, ANY, ALL, UNIFORM };
    struct ir_builder *b = s->b;
    int mode = require_one_of(s, "ballot any all uni");
    require_type(s, 0, mode == BALLOT ? T(B32) : T(PRED));
    ir_value mask = members(s, 2), vote = source(s, 1, TYPE_PRED), value;
    if (mode == BALLOT)
        value = EMIT(b, OP_BALLOT, mask, vote);
    else if (mode == ANY)
        value = ir_not(b, nobody(b, mask, vote));
    else
        value = nobody(b, mask, ir_not(b, vote));
    if (mode == UNIFORM)
        value = EMIT(b, OP_POR, value, nobody(b, mask, vote));
    result(s, value, s->type);
}

static void lower_match(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value mask = members(s, 2);
    ir_value alike = EMIT(b, OP_MATCH, mask, source(s, 1, s->type));
    if (require_one_of(s, "any all")) {
        ir_value all_alike = EMIT(b, OP_EQ, alike, EMIT(b, OP_BALLOT, mask, ir_truth(b, true)));
        second_result(s, all_alike);
        alike = ir_select(b, all_alike, alike, ir_word(b, 0));
    }
    result(s, alike, TYPE_B32);
}

/* Flips the magnitudes of negative numbers, which is its own inverse. */
static ir_value in_signed_order(struct ir_builder *b, ir_value bits)
{
    ir_value flips = ir_emit_with(b, OP_SHR_U, ir_emit_with(b, OP_SHR_S, bits, 31), 1);
    return EMIT(b, OP_XOR, bits, flips);
}

ir_value key_of_float(struct statement *s, ir_value value, bool is_for_max)
{
    struct ir_builder *b = s->b;
    ir_value key =
        take(s, "abs") ? ir_emit_with(b, OP_AND, value, INT32_MAX) : in_signed_order(b, value);
    return ir_select(b, EMIT(b, OP_FORD, value, value), key,
                     ir_word(b, take(s, "NaN") == is_for_max ? INT32_MAX : (uint32_t)INT32_MIN));
}

ir_value float_of_key(struct ir_builder *b, ir_value key)
{
    return ir_select(b, ir_emit_with(b, OP_EQ, key, (uint32_t)INT32_MIN), ir_word(b, INT32_MAX),
                     in_signed_order(b, key));
}

static void lower_float_redux(struct statement *s)
{
    bool is_max = require_one_of(s, "min max");
    ir_value mask = members(s, 2);
    ir_value key = EMIT(s->b, OP_REDUX, mask, key_of_float(s, source(s, 1, TYPE_F32), is_max));
    ir_last(s->b)->imm = is_max ? OP_MAX_S : OP_MIN_S;
    result(s, float_of_key(s->b, key), TYPE_F32);
}

static void lower_redux(struct statement *s)
{
    static const enum ir_op ops[][2] = {{OP_ADD, OP_ADD},     {OP_MIN_U, OP_MIN_S},
                                        {OP_MAX_U, OP_MAX_S}, {OP_AND, OP_AND},
                                        {OP_OR, OP_OR},       {OP_XOR, OP_XOR}};
    enum ir_op op = ops[require_one_of(s, "add min max and or xor")][type_is_signed(s->type)];
    ir_value mask = members(s, 2);
    ir_value value = EMIT(s->b, OP_REDUX, mask, source(s, 1, s->type));
    ir_last(s->b)->imm = op;
    result(s, value, s->type);
}

static void lower_activemask(struct statement *s)
{
    result(s, active_lanes(s->b), TYPE_B32);
}

static void lower_elect(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value present = EMIT(b, OP_BALLOT, members(s, 1), ir_truth(b, true));
    ir_value leader = EMIT(b, OP_CLZ, EMIT(b, OP_BREV, present));
    second_result(s, EMIT(b, OP_EQ, leader, ir_special(b, SPECIAL_LANE)));
    result(s, leader, TYPE_B32);
}

#define T_BARRIER (T(NONE) | T(U32) | T(PRED))

/* clang-format off */
const struct mnemonic sync_mnemonics[] = {
    {"bar",        lower_barrier,    T_BARRIER,         .operands = 1, .optional_operands = 3},
    {"barrier",    lower_barrier,    T_BARRIER,         .operands = 0, .optional_operands = 4},
    {"shfl",       lower_shfl,       T(B32),            .operands = 4, .optional_operands = 1},
    {"vote",       lower_vote,       T(PRED) | T(B32),  .operands = 2, .optional_operands = 1},
    {"match",      lower_match,      T(B32) | T(B64),   .operands = 3},
    {"redux",      lower_redux,      T_INT32 | T(B32),  .operands = 3},
    {"redux",      lower_float_redux, T(F32),           .operands = 3},
    {"activemask", lower_activemask, T(B32),            .operands = 1},
    {"elect",      lower_elect,      T(NONE),           .operands = 2},
    {0},
};
/* clang-format on */
