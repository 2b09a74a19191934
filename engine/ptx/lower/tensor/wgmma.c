/* Lowers wgmma and setmaxnreg, the instructions of a warpgroup. Each warp computes its rows of a
 * product at once, so there is nothing left to wait for. */
#include "engine/ir/wgmma.h"

#include "engine/ptx/lower/async.h"
#include "engine/ptx/lower/fragments.h"

/* Takes a modifier such as m64n128k16, and returns the number of columns. */
static unsigned take_columns(struct statement *s, unsigned k, bool is_integer)
{
    for (unsigned n = TILE_LINES; n <= MAX_WGMMA_TILES * TILE_LINES;
         n += is_integer && n >= 32 ? 16 : 8) {
        char shape[sizeof "m64n4294967295k4294967295"];
        snprintf(shape, sizeof shape, "m64n%uk%u", n, k);
        if (take(s, shape))
            return n;
    }
    reject_invalid(s, NULL, "these types have no such shape");
}

static bool is_negative_scale(const struct statement *s, unsigned index)
{
    const struct ptx_operand *operand = &s->operands[index];
    int64_t scale = (int64_t)operand->constant.bits;
    if (operand->kind != OPERAND_CONSTANT || operand->constant.kind != TOKEN_INTEGER ||
        (scale != 1 && scale != -1))
        reject_invalid(s, operand, "needs 1 or -1 here");
    return scale < 0;
}

/* Reads the operands after B into the instruction. */
static void read_options(struct statement *s, union wgmma_immediate *wgmma, ir_value *sources)
{
    bool scales = s->type != TYPE_S32, transposes = type_bits(s->types[1]) == 16;
    require_operands(s, 4 + 2 * wgmma->is_sparse + 2 * scales +
                            transposes * (2 - wgmma->has_a_in_registers));
    unsigned next = 3;
    if (wgmma->is_sparse) {
        sources[WGMMA_METADATA] = source(s, next++, TYPE_B32);
        wgmma->selector = (uint8_t)require_constant(s, next++, type_bits(s->types[1]) > 8 ? 2 : 1);
    }
    sources[WGMMA_ACCUMULATES] = source(s, next++, TYPE_PRED);
    for (unsigned i = 0; scales && i < 2; i++)
        wgmma->negates ^= is_negative_scale(s, next++);
    if (transposes && !wgmma->has_a_in_registers)
        wgmma->transposes_a = require_constant(s, next++, 2);
    if (transposes)
        wgmma->transposes_b = require_constant(s, next, 2);
}

static void multiply(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_type d = require_type(s, 0, T(F16) | T(F32) | T(S32));
    enum ptx_type a = require_type(s, 1, T(F16) | T(BF16) | T(TF32) | T_FP8 | T_INT8 | T(B1));
    struct mma_product product = take_types(s, (enum ptx_type[]){d, a, s->types[2], d});
    if (product.immediate.a == MULTIPLY_XOR)
        reject_invalid(s, NULL, "has no .xor");
    union wgmma_immediate wgmma = {.imm = 0};
    wgmma.a = product.immediate.a;
    wgmma.b = product.immediate.b;
    wgmma.per_register = product.immediate.per_register;
    wgmma.saturates = product.immediate.saturates;
    wgmma.is_sparse = a != TYPE_B1 && take(s, "sp");
    wgmma.has_a_in_registers = operand_length(&s->operands[1]) > 1;

    unsigned count = take_columns(s, 8U * wgmma.per_register << wgmma.is_sparse, d == TYPE_S32) / 2;
    struct ir_insn insn = ir_make(b->fn, OP_WGMMA, count, WGMMA_FIRST_C + count);
    for (unsigned i = 0; i < WGMMA_FIRST_C; i++)
        insn.src[i] = i <= WGMMA_B_DESCRIPTOR ? ir_long(b, 0) : ir_word(b, 0);
    read_options(s, &wgmma, insn.src);
    if (wgmma.has_a_in_registers)
        read_vector(s, &s->operands[1], TYPE_B32, WGMMA_A_REGISTERS, insn.src + WGMMA_FIRST_A);
    else
        insn.src[WGMMA_A_DESCRIPTOR] = source(s, 1, TYPE_B64);
    insn.src[WGMMA_B_DESCRIPTOR] = source(s, 2, TYPE_B64);
    read_accumulators(s, 0, d, count, insn.src + WGMMA_FIRST_C);
    for (unsigned i = 0; i < count; i++)
        insn.dst[i] = ir_register(b->fn, CLASS_32);
    insn.imm = wgmma.imm;
    ir_append(b, insn);
    write_accumulators(s, d, count, insn.dst);
}

/* Once any thread has waited for a group, kernels take it that the whole warpgroup has finished
 * with the group's shared memory. So the four warps meet when they commit it. */
static void commit(struct ir_builder *b)
{
    ir_value warpgroup = ir_emit_with(b, OP_DIV_U, ir_special(b, SPECIAL_WARP), WARPGROUP_WARPS);
    EMIT(b, OP_BARRIER, ir_emit_with(b, OP_ADD, warpgroup, NAMED_BARRIERS),
         ir_word(b, WARPGROUP_WARPS * WARP_SIZE));
    ir_last(b)->imm = BARRIER_OF_WARPGROUP;
}

static void lower_wgmma(struct statement *s)
{
    enum { MULTIPLY, FENCE, COMMIT, WAIT };
    int action = require_one_of(s, "mma_async fence commit_group wait_group");
    s->f->linker->kernel->uses_wgmma = true;
    converge_warp(s);
    if (action == MULTIPLY) {
        multiply(s);
        return;
    }
    require_type(s, 0, T(NONE));
    require_operands(s, action == WAIT);
    if (action == COMMIT) {
        note_async(s, ASYNC_WGMMA_COMMIT, 0, 0, 0);
        commit(s->b);
    } else if (action == WAIT) {
        note_async(s, ASYNC_WGMMA_WAIT, 0, ir_word(s->b, require_constant(s, 0, INT32_MAX)), 0);
    }
}

/* Registers are never short here, so the request is only checked. */
static void lower_setmaxnreg(struct statement *s)
{
    require_one_of(s, "inc dec");
    converge_warp(s);
    uint32_t count = require_constant(s, 0, UINT32_MAX);
    if (count < 24 || count > 256 || count % 8)
        reject_invalid(s, &s->operands[0], "needs a multiple of 8 from 24 to 256");
}

/* clang-format off */
const struct mnemonic warpgroup_mnemonics[] = {
    {"wgmma",      lower_wgmma,      T(NONE) | T_ACCUMULATOR, .optional_operands = 10, .extra_types = 2},
    {"setmaxnreg", lower_setmaxnreg, T(U32),                  .operands = 1},
    {0},
};
/* clang-format on */
