/* Lowers tcgen05, the instructions of Blackwell's tensor memory. Each finishes before the next
 * instruction, so a commit arrives at once, and only the checker is told about waits. */
#include "engine/ir/tcgen05.h"

#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/async.h"
#include "engine/ptx/lower/fragments.h"

/* Reads an operand such as [taddr + 16]. */
static ir_value tmem_address(struct statement *s, unsigned index)
{
    const struct ptx_operand *operand = &s->operands[index];
    if (operand->kind != OPERAND_ADDRESS || operand->count != 1)
        reject(s, operand, "needs an address in tensor memory here");
    struct ptx_operand base = operand->items[0];
    base.offset = 0;
    return ir_emit_with(s->b, OP_ADD, read_operand(s, &base, TYPE_B32),
                        (uint32_t)operand->items[0].offset);
}

static union tmem_immediate take_group(struct statement *s)
{
    union tmem_immediate form = {.imm = 0};
    form.is_pair = require_one_of(s, "cta_group::1 cta_group::2");
    return form;
}

/* Returns the results, which are words. */
static const ir_value *emit(struct ir_builder *b, enum ir_op op, union tmem_immediate form,
                            unsigned result_count, const ir_value *sources, unsigned source_count)
{
    struct ir_insn insn = ir_make(b->fn, op, result_count, source_count);
    insn.imm = form.imm;
    memcpy(insn.src, sources, source_count * sizeof *sources);
    for (unsigned i = 0; i < result_count; i++)
        insn.dst[i] = ir_register(b->fn, CLASS_32);
    return ir_append(b, insn)->dst;
}

static void manage(struct statement *s)
{
    struct ir_builder *b = s->b;
    union tmem_immediate form = take_group(s);
    form.action = (uint8_t)require_one_of(s, "alloc dealloc relinquish_alloc_permit");
    bool has_operands = form.action != TMEM_RELINQUISH;
    require_type(s, 0, has_operands ? T(B32) : T(NONE));
    require_operands(s, has_operands ? 2 : 0);
    ir_value members = converge_warp(s);
    ir_value sources[] = {form.action == TMEM_FREE ? source(s, 0, TYPE_B32) : ir_word(b, 0),
                          has_operands ? source(s, 1, TYPE_U32) : ir_word(b, 0)};
    ir_value address = *emit(b, OP_TMEM_MANAGE, form, 1, sources, COUNT_OF(sources));
    if (form.action != TMEM_ALLOCATE)
        return;
    struct ir_insn store = make_access(b, OP_STORE, operand_address(s, s->operands, take_space(s)),
                                       (struct ir_access){.size = 4}, 0, 1);
    store.src[1] = address;
    ir_append(b, store);
    EMIT(b, OP_SYNCWARP, members);
}

/* `others` is the number of operands besides the offset of the shape that has one. Returns the
 * number of registers. */
static unsigned take_transfer(struct statement *s, union tmem_immediate *form, bool loads,
                              unsigned others)
{
    enum tmem_shape shape = require_one_of(s, "32x32b 16x64b 16x128b 16x256b 16x32bx2");
    unsigned count = 1U << require_one_of(s, "x1 x2 x4 x8 x16 x32 x64 x128");
    count *= shape == SHAPE_16X128 ? 2 : shape == SHAPE_16X256 ? 4 : 1;
    if (count > MAX_TMEM_REGISTERS)
        reject_invalid(s, NULL, "moves at most %d registers", MAX_TMEM_REGISTERS);
    require_operands(s, others + (shape == SHAPE_16X32_TWICE));
    form->transfer.shape = shape;
    form->transfer.packs = take(s, loads ? "pack::16b" : "unpack::16b");
    if (shape == SHAPE_16X32_TWICE)
        form->transfer.second_offset = (uint16_t)require_constant(s, loads ? others : 1, 1 << 16);
    converge_warp(s);
    return count;
}

static ir_value reduce(struct statement *s, const ir_value *values, unsigned count)
{
    struct ir_builder *b = s->b;
    bool is_max = require_one_of(s, "min max"), is_float = s->type == TYPE_F32;
    enum ir_op op = is_float || s->type == TYPE_S32 ? (is_max ? OP_MAX_S : OP_MIN_S)
                                                    : (is_max ? OP_MAX_U : OP_MIN_U);
    ir_value best = 0;
    for (unsigned i = 0; i < count; i++) {
        ir_value key = is_float ? key_of_float(s, values[i], is_max) : values[i];
        best = best ? EMIT(b, op, best, key) : key;
    }
    return is_float ? float_of_key(b, best) : best;
}

static void load(struct statement *s)
{
    union tmem_immediate form = {.imm = 0};
    bool reduces = take(s, "red");
    require_type(s, 0, reduces ? T_INT32 | T(F32) : T(B32));
    unsigned count = take_transfer(s, &form, true, 2 + reduces);
    ir_value address = tmem_address(s, 1 + reduces);
    const ir_value *values = emit(s->b, OP_TMEM_LOAD, form, count, &address, 1);
    write_vector(s, &s->operands[0], TYPE_B32, count, values);
    if (reduces)
        write_operand(s, &s->operands[1], reduce(s, values, count), TYPE_B32);
}

static void store(struct statement *s)
{
    union tmem_immediate form = {.imm = 0};
    require_type(s, 0, T(B32));
    unsigned count = take_transfer(s, &form, false, 2);
    ir_value sources[1 + MAX_TMEM_REGISTERS] = {tmem_address(s, 0)};
    read_vector(s, &s->operands[s->operand_count - 1], TYPE_B32, count, sources + 1);
    emit(s->b, OP_TMEM_STORE, form, 0, sources, 1 + count);
}

static void copy(struct statement *s)
{
    enum { WIDE, NARROW, HALF, QUARTER };
    union tmem_immediate form = take_group(s);
    refuse_modifiers(s, "4x256b b4x16_p64");
    require_operands(s, 2);
    int shape = require_one_of(s, "128x256b 128x128b 64x128b 32x128b");
    form.copy.columns = shape == WIDE ? 8 : 4;
    if (shape == HALF)
        form.copy.spread =
            (uint8_t)(SPREAD_0101 + require_one_of(s, "warpx2::02_13 warpx2::01_23"));
    else if (shape == QUARTER)
        form.copy.spread = (uint8_t)(SPREAD_0000 + require_one_of(s, "warpx4"));
    if (take(s, "b8x16") && take(s, "b6x16_p32"))
        form.copy.packed_bits = 6;
    ir_value sources[] = {tmem_address(s, 0), source(s, 1, TYPE_B64)};
    emit(s->b, OP_TMEM_COPY, form, 0, sources, COUNT_OF(sources));
}

/* A collector only lets the hardware keep an operand that cannot have changed. */
static void ignore_collectors(struct statement *s)
{
#define USES_OF(buffer)                                                         \
    "collector::" buffer "::fill collector::" buffer "::use collector::" buffer \
    "::lastuse collector::" buffer "::discard"
    ignore(s, take(s, "ws") ? USES_OF("b0") " " USES_OF("b1") " " USES_OF("b2") " " USES_OF("b3")
                            : USES_OF("a"));
#undef USES_OF
}

static union tmem_immediate take_product_form(struct statement *s)
{
    union tmem_immediate form = take_group(s);
    refuse_modifiers(s, "ashift");
    ignore_collectors(s);
    form.mma.kind = (uint8_t)require_one_of(
        s, "kind::f16 kind::tf32 kind::f8f6f4 kind::i8 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
    form.mma.is_sparse = take(s, "sp");
    form.mma.is_weight_stationary = take(s, "ws");
    form.mma.has_a_in_tmem = s->operands[1].kind == OPERAND_ADDRESS;
    if (form.mma.kind >= TMEM_MXF8F6F4)
        form.mma.scale_count = (uint8_t)take_scale_count(s);
    if (form.mma.is_weight_stationary && (form.is_pair || form.mma.scale_count))
        reject_invalid(s, NULL, ".ws is for one block, with no block scales");
    return form;
}

static void multiply(struct statement *s)
{
    struct ir_builder *b = s->b;
    union tmem_immediate form = take_product_form(s);
    unsigned next = 3, after_metadata = next + form.mma.is_sparse;
    bool disables = !form.mma.scale_count && !form.mma.is_weight_stationary &&
                    s->operands[after_metadata + 1].kind == OPERAND_VECTOR;
    unsigned needed = after_metadata + 2 + disables + (form.mma.scale_count ? 2 : 0);
    bool has_last =
        s->operand_count > needed && (form.mma.is_weight_stationary || form.mma.kind <= TMEM_TF32);
    require_operands(s, needed + has_last);

    ir_value sources[TMEM_MMA_SOURCES];
    for (unsigned i = 0; i < TMEM_MMA_SOURCES; i++)
        sources[i] = i <= TMEM_ZERO_COLUMNS ? ir_long(b, 0) : ir_word(b, 0);
    sources[TMEM_D] = tmem_address(s, 0);
    if (form.mma.has_a_in_tmem)
        sources[TMEM_A] = tmem_address(s, 1);
    else
        sources[TMEM_A_DESCRIPTOR] = source(s, 1, TYPE_B64);
    sources[TMEM_B_DESCRIPTOR] = source(s, 2, TYPE_B64);
    if (form.mma.is_sparse)
        sources[TMEM_METADATA] = tmem_address(s, next++);
    sources[TMEM_INSTRUCTION] = source(s, next++, TYPE_B32);
    if (disables)
        read_vector(s, &s->operands[next++], TYPE_B32, TMEM_QUARTERS << form.is_pair,
                    sources + TMEM_DISABLED_LANES);
    for (unsigned i = TMEM_A_SCALES; form.mma.scale_count && i <= TMEM_B_SCALES; i++)
        sources[i] = tmem_address(s, next++);
    sources[TMEM_ACCUMULATES] = source(s, next++, TYPE_PRED);
    if (has_last && form.mma.is_weight_stationary)
        sources[TMEM_ZERO_COLUMNS] = source(s, next, TYPE_B64);
    else if (has_last)
        form.mma.d_shift = (uint8_t)require_constant(s, next, 16);
    emit(b, OP_TMEM_MMA, form, 0, sources, TMEM_MMA_SOURCES);
}

static void arrive(struct statement *s, UNUSED const void *copy, UNUSED ir_value to,
                   ir_value barrier)
{
    ir_value none = ir_word(s->b, 0);
    note_async(s, ASYNC_TMEM_COMMIT, barrier, 0, 0);
    EMIT(s->b, OP_MBARRIER, barrier, ir_word(s->b, 1), none, none);
}

static void commit(struct statement *s)
{
    struct ir_builder *b = s->b;
    bool multicasts = take(s, "multicast::cluster"), is_shared = take(s, "shared::cluster");
    take_group(s);
    require_one_of(s, "mbarrier::arrive::one");
    require_type(s, 0, T(B64));
    require_operands(s, 1 + multicasts);
    ir_value barrier = generic_operand(s, s->operands, is_shared ? IN_CLUSTER : IN_NONE);
    /* A GPU needs only the low half of a generic address, so compilers also pass a shared one. */
    if (!is_shared)
        barrier = ir_select(b, ir_emit_with(b, OP_LT_U, barrier, 1ULL << 32),
                            generic_address(s, barrier, IN_CLUSTER), barrier);
    if (multicasts)
        multicast(s, arrive, NULL, barrier, barrier, source(s, 1, TYPE_B16));
    else
        arrive(s, NULL, 0, barrier);
}

static void wait_or_fence(struct statement *s)
{
    enum { LOADS, STORES };
    int what = require_one_of(s, "wait::ld wait::st fence::before_thread_sync "
                                 "fence::after_thread_sync");
    require_operands(s, 0);
    if (what <= STORES)
        converge_warp(s);
    if (what == STORES)
        note_async(s, ASYNC_TMEM_WAIT_STORES, 0, 0, 0);
}

static void lower_tcgen05(struct statement *s)
{
    static void (*const actions[])(struct statement *) = {
        wait_or_fence, manage, manage, manage, load, store, copy, multiply, commit,
    };
    s->f->linker->kernel->uses_tensor_memory = true;
    refuse_modifiers(s, "shift");
    actions[1 + take_one_of(s, "alloc dealloc relinquish_alloc_permit ld st cp mma commit")](s);
}

const struct mnemonic tcgen05_mnemonics[] = {
    {"tcgen05", lower_tcgen05, T(NONE) | T(B32) | T(B64) | T_INT32 | T(F32),
     .optional_operands = 8},
    {0},
};
