/* Lowers PTX's loads, stores, atomics, fences and cache hints. */
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/async.h"
#include "engine/ptx/lower/calling_convention.h"

enum { MAX_ACCESS_ELEMENTS = 4 };

#define SCOPES "cta cluster gpu sys"
#define CACHE_HINTS                                                                          \
    "nc weak ca cg cs lu cv wb wt L2::cache_hint L2::64B L2::128B L2::256B L1::no_allocate " \
    "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "                   \
    "L2::evict_normal L2::evict_first L2::evict_last"

struct transfer {
    enum ptx_space space;
    enum ptx_type type; /* of one element */
    unsigned count;
    struct ir_access access;
};

/* The host keeps loads in order and stores in order, so acquire and release need no fence. */
static struct transfer take_transfer(struct statement *s)
{
    struct transfer t = {.space = take_space(s), .type = s->type, .count = take_vector_length(s)};
    if (t.type == TYPE_B128 && t.count == 1) {
        t.type = TYPE_B64;
        t.count = 2;
    }
    if (type_bits(t.type) > 64 || type_bits(t.type) * t.count > 256)
        reject(s, NULL, "the vector is too long");
    bool releases = take_one_of(s, "release acq_rel") >= 0;
    /* Accesses that bypass the L1 cache were how threads signalled before .relaxed, so the checker
     * treats them as volatile. */
    bool may_signal = s->f->linker->kernel->is_checked && take_one_of(s, "cg wt") >= 0;
    t.access = (struct ir_access){
        .size = (uint8_t)(type_bits(t.type) / 8),
        .is_signed = type_is_signed(t.type) && type_bits(t.type) < 32,
        .is_volatile = releases || may_signal || take_one_of(s, "volatile relaxed acquire") >= 0 ||
                       take(s, "cv"),
        .releases = releases,
    };
    ignore(s, SCOPES " mmio " CACHE_HINTS);
    return t;
}

/* A parameter that is accessed by name, within its bounds, need not be in memory. */
static const struct ptx_binding *direct_param(const struct statement *s,
                                              const struct ptx_operand *address,
                                              const struct transfer *t, uint32_t *offset)
{
    if (address->kind != OPERAND_ADDRESS || address->count != 1 || t->space != IN_PARAM)
        return NULL;
    const struct ptx_operand *name = &address->items[0];
    if (name->subscript ||
        (!operand_is_bound(name, BOUND_PARAM) && !operand_is_bound(name, BOUND_KERNEL_PARAM)))
        return NULL;
    const struct ptx_binding *param = name->binding;
    /* The size is rounded up, because nvcc's accesses may go past the end of a small structure. */
    uint64_t size = param->kind == BOUND_PARAM ? 4 * ptx_word_count(param)
                                               : align_up(param->size, PARAM_PADDING);
    if ((uint64_t)name->offset > size ||
        (uint64_t)name->offset + (uint64_t)t->count * t->access.size > size)
        reject(s, name, "the access goes outside '%.*s'", SLICE_ARG(name->name));
    *offset = (uint32_t)name->offset;
    bool fits_words = !param->in_frame && *offset % MIN(t->access.size, 4) == 0;
    return param->kind == BOUND_KERNEL_PARAM || fits_words ? param : NULL;
}

static ir_value load_param(struct ir_builder *b, const struct ptx_binding *param, uint32_t offset,
                           const struct transfer *t)
{
    if (param->kind == BOUND_PARAM)
        return ptx_load_from_param(b, param, offset, t->access.size);
    ir_value value = ir_emit_as(b, OP_PARAM, ptx_class(t->type), 0, param->offset + offset);
    ir_last(b)->access =
        (struct ir_access){.size = t->access.size, .is_signed = t->access.is_signed};
    return value;
}

static void emit_transfer(struct ir_builder *b, enum ir_op op, struct ptx_address place,
                          const struct transfer *t, ir_value *values)
{
    for (unsigned first = 0; first < t->count; first += MAX_ACCESS_ELEMENTS) {
        unsigned count = MIN(t->count, (unsigned)MAX_ACCESS_ELEMENTS);
        struct ir_insn insn = make_access(b, op, place, t->access, op == OP_LOAD ? count : 0,
                                          op == OP_LOAD ? 0 : count);
        if (op == OP_LOAD)
            memcpy(values + first, insn.dst, count * sizeof *values);
        else
            memcpy(insn.src + 1, values + first, count * sizeof *values);
        ir_append(b, insn);
        place.offset = (int64_t)((uint64_t)place.offset + (uint64_t)count * t->access.size);
    }
}

static void lower_ld(struct statement *s)
{
    struct transfer t = take_transfer(s);
    ir_value values[MAX_VECTOR];
    uint32_t offset;
    const struct ptx_binding *param = direct_param(s, &s->operands[1], &t, &offset);
    for (unsigned i = 0; param && i < t.count; i++)
        values[i] = load_param(s->b, param, offset + i * t.access.size, &t);
    if (!param)
        emit_transfer(s->b, OP_LOAD, operand_address(s, &s->operands[1], t.space), &t, values);
    write_vector(s, &s->operands[0], t.type, t.count, values);
}

/* st.async and red.async may have a third operand, an mbarrier that counts their bytes. */
static void finish_async(struct statement *s, const struct transfer *t)
{
    if (!take(s, "async") || s->operand_count < 3)
        return;
    ignore(s, COMPLETES_BYTES);
    ir_value barrier = generic_operand(s, &s->operands[2], t->space);
    complete_bytes(s->b, barrier, ir_word(s->b, t->count * t->access.size));
}

static bool has_sink(const struct ptx_operand *operand)
{
    for (uint32_t i = 0; operand->kind == OPERAND_VECTOR && i < operand->count; i++)
        if (operand->items[i].kind == OPERAND_SINK)
            return true;
    return false;
}

/* Where a vector has a sink, memory is left as it is. */
static void store_around_sinks(struct statement *s, struct transfer t)
{
    const struct ptx_operand *vector = &s->operands[1];
    if (vector->count != t.count)
        reject(s, vector, "needs %u elements here", t.count);
    struct ptx_address place = operand_address(s, &s->operands[0], t.space);
    t.count = 1;
    VEC_EACH (item, vector) {
        if (item->kind != OPERAND_SINK)
            emit_transfer(s->b, OP_STORE, place, &t, &(ir_value){read_operand(s, item, t.type)});
        place.offset = (int64_t)((uint64_t)place.offset + t.access.size);
    }
}

static void lower_st(struct statement *s)
{
    struct transfer t = take_transfer(s);
    t.access.is_signed = false;
    if (t.count * type_bits(t.type) == 256 && has_sink(&s->operands[1])) {
        store_around_sinks(s, t);
        return;
    }
    ir_value values[MAX_VECTOR];
    read_vector(s, &s->operands[1], t.type, t.count, values);
    uint32_t offset;
    const struct ptx_binding *param = direct_param(s, &s->operands[0], &t, &offset);
    if (t.space == IN_CONST || (param && param->kind == BOUND_KERNEL_PARAM))
        reject_invalid(s, &s->operands[0], "this memory is read-only");
    for (unsigned i = 0; param && i < t.count; i++)
        ptx_store_to_param(s->b, param, offset + i * t.access.size, t.access.size, values[i]);
    if (!param)
        emit_transfer(s->b, OP_STORE, operand_address(s, &s->operands[0], t.space), &t, values);
    finish_async(s, &t);
}

struct ir_access take_atomic(struct statement *s)
{
    static const struct {
        enum ir_atomic plain, if_signed, if_float;
        uint64_t types;
    } rows[] = {
        {ATOMIC_ADD, ATOMIC_ADD, ATOMIC_ADD_FLOAT, T_INT32 | T_INT64 | T_FLOAT | T_HALF},
        {ATOMIC_MIN_U, ATOMIC_MIN_S, ATOMIC_MIN_FLOAT, T_INT32 | T_INT64 | T_HALF},
        {ATOMIC_MAX_U, ATOMIC_MAX_S, ATOMIC_MAX_FLOAT, T_INT32 | T_INT64 | T_HALF},
        {.plain = ATOMIC_AND, .types = T(B32) | T(B64)},
        {.plain = ATOMIC_OR, .types = T(B32) | T(B64)},
        {.plain = ATOMIC_XOR, .types = T(B32) | T(B64)},
        {.plain = ATOMIC_INC, .types = T(U32)},
        {.plain = ATOMIC_DEC, .types = T(U32)},
        {.plain = ATOMIC_EXCHANGE, .types = T(B32) | T(B64) | T(B128)},
        {.plain = ATOMIC_COMPARE_SWAP, .types = T_BITS | T(B128)},
    };
    __auto_type row = &rows[require_one_of(s, "add min max and or xor inc dec exch cas")];
    require_type(s, 0, row->types);
    ignore(s, "noftz");
    return (struct ir_access){
        .size = (uint8_t)(MIN(type_bits(s->type), 64U) / 8),
        .atomic = type_is_float(s->type)    ? row->if_float
                  : type_is_signed(s->type) ? row->if_signed
                                            : row->plain,
        .is_bfloat = type_element(s->type) == TYPE_BF16,
    };
}

/* Vectors and packed halves are atomic only element by element. */
static ir_value atomic_elements(struct ir_builder *b, struct ptx_address *place,
                                const struct transfer *t, ir_value operand, ir_value replacement)
{
    ir_value old[2];
    struct ir_access access = t->access;
    access.size /= type_element_count(t->type);
    for (unsigned i = 0; i < type_element_count(t->type); i++) {
        ir_value element = unpack_element(b, operand, t->type, i);
        struct ir_insn insn = make_access(b, OP_ATOMIC, *place, access, 1, replacement ? 2 : 1);
        insn.src[1] = element;
        if (replacement)
            insn.src[2] = replacement;
        old[i] = ir_append(b, insn)->dst[0];
        place->offset = (int64_t)((uint64_t)place->offset + access.size);
    }
    return pack_elements(b, old, t->type);
}

static void lower_atomic(struct statement *s)
{
    bool gives_old = s->mnemonic->operands == 3;
    const struct ptx_operand *operands = &s->operands[gives_old];
    struct transfer t = take_transfer(s);
    bool releases = t.access.releases;
    t.access = take_atomic(s);
    t.access.releases = releases;
    bool compares = t.access.atomic == ATOMIC_COMPARE_SWAP;
    if (compares)
        require_operands(s, 4);

    struct ptx_address place = operand_address(s, &operands[0], t.space);
    ir_value values[MAX_VECTOR], replacements[MAX_VECTOR] = {0}, old[MAX_VECTOR];
    read_vector(s, &operands[1], t.type, t.count, values);
    if (compares)
        read_vector(s, &operands[2], t.type, t.count, replacements);
    if (s->type == TYPE_B128) {
        struct ir_insn insn = make_access(s->b, OP_ATOMIC, place, t.access, 2, compares ? 4 : 2);
        memcpy(insn.src + 1, (ir_value[]){values[0], values[1], replacements[0], replacements[1]},
               (insn.src_count - 1U) * sizeof *values);
        memcpy(old, ir_append(s->b, insn)->dst, 2 * sizeof *old);
    } else {
        for (unsigned i = 0; i < t.count; i++)
            old[i] = atomic_elements(s->b, &place, &t, values[i], replacements[i]);
    }
    if (gives_old)
        write_vector(s, &s->operands[0], t.type, t.count, old);
    else
        finish_async(s, &t);
}

/* The device has no multicast objects, so an address stands for one location. */
static void lower_multimem(struct statement *s)
{
    static void (*const lowerings[])(struct statement *) = {lower_ld, lower_st, lower_atomic};
    int action = require_one_of(s, "ld_reduce st red");
    if (lowerings[action] == lower_ld) {
        require_one_of(s, "add min max and or xor");
        ignore(s, "acc::f32");
    }
    lowerings[action](s);
}

static void lower_fence(struct statement *s)
{
    bool crosses_blocks = take_one_of(s, "gl gpu sys cluster") >= 0;
    bool is_for_block = take(s, "cta");
    if (!crosses_blocks && !is_for_block && !take(s, "proxy")) /* all proxies see the same here */
        reject(s, NULL, "needs a scope");
    ignore(s, "sc acq_rel acquire release proxy alias async global shared::cta shared::cluster "
              "mbarrier_init async::generic tensormap::generic sync_restrict::shared::cta "
              "sync_restrict::shared::cluster");
    if (!take(s, "tensormap::generic"))
        require_operands(s, 0);
    if (take_one_of(s, "async async::generic") >= 0)
        note_async(s, ASYNC_PROXY_FENCE, 0, 0, 0);
    if (crosses_blocks || is_for_block)
        EMIT(s->b, crosses_blocks ? OP_FENCE : OP_BLOCK_FENCE, 0);
}

/* Prefetches and other cache hints emit nothing. */
static void lower_cache_hint(struct statement *s)
{
    take_space(s);
    ignore(s, "L1 L2 tensormap " CACHE_HINTS);
}

static void lower_createpolicy(struct statement *s)
{
    ignore(s, "fractional range cvt global L2 L2::evict_unchanged " CACHE_HINTS);
    result(s, ir_long(s->b, 0), TYPE_B64);
}

#define T_TRANSFERABLE (T_BYTE | T_BITS | T(B128) | T_INTEGER | T_FLOAT | T_HALF)

/* clang-format off */
const struct mnemonic memory_mnemonics[] = {
    {"ld",            lower_ld,           T_TRANSFERABLE, .operands = 2, .optional_operands = 1, .relaxed = true},
    {"ldu",           lower_ld,           T_TRANSFERABLE, .operands = 2, .relaxed = true},
    {"st",            lower_st,           T_TRANSFERABLE, .operands = 2, .optional_operands = 1, .relaxed = true},
    {"atom",          lower_atomic,       T_TRANSFERABLE, .operands = 3, .optional_operands = 1},
    {"red",           lower_atomic,       T_TRANSFERABLE, .operands = 2, .optional_operands = 1},
    {"multimem",      lower_multimem,     T_TRANSFERABLE, .operands = 2},
    {"membar",        lower_fence,        T(NONE),        .operands = 0},
    {"fence",         lower_fence,        T(NONE),        .operands = 0, .optional_operands = 2},
    {"prefetch",      lower_cache_hint,   T(NONE),        .operands = 1, .pure = true},
    {"prefetchu",     lower_cache_hint,   T(NONE),        .operands = 1, .pure = true},
    {"applypriority", lower_cache_hint,   T(NONE),        .operands = 2, .pure = true},
    {"discard",       lower_cache_hint,   T(NONE),        .operands = 2, .pure = true},
    {"createpolicy",  lower_createpolicy, T(B64),         .operands = 1, .optional_operands = 3, .pure = true},
    {0},
};
/* clang-format on */
