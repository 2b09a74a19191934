/* Lowers the instructions that change a tensor map, to ordinary loads and stores. A bad value is
 * stored too, and the copy that uses the map then faults. */
#include "engine/tensor_map.h"

#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/fragments.h"

static void store_at(struct ir_builder *b, struct ptx_address place, unsigned size, ir_value value)
{
    struct ir_insn store =
        make_access(b, OP_STORE, place, (struct ir_access){.size = (uint8_t)size}, 0, 1);
    store.src[1] = value;
    ir_append(b, store);
}

static void replace_field(struct statement *s)
{
#define MEMBER(name) offsetof(struct tensor_map, name), sizeof((struct tensor_map){0}.name)
    static const struct {
        unsigned offset, size;
        unsigned axes;    /* 0 if there is only one such field */
        unsigned choices; /* 0 unless the value is a constant below this */
    } fields[] = {
        {MEMBER(address), .axes = 0},
        {MEMBER(last_axis), .axes = 0},
        {MEMBER(box[0]), .axes = MAX_TENSOR_RANK},
        {MEMBER(last_indices[0]), .axes = MAX_TENSOR_RANK},
        {MEMBER(strides[0]), .axes = MAX_TENSOR_RANK - 1},
        {MEMBER(steps[0]), .axes = MAX_TENSOR_RANK},
        {MEMBER(element), .choices = TENSOR_ELEMENT_COUNT},
        {MEMBER(interleave), .choices = INTERLEAVE_COUNT},
        {MEMBER(swizzle), .choices = SWIZZLE_COUNT},
        {MEMBER(swizzle_unit), .choices = SWIZZLE_UNIT_COUNT},
        {MEMBER(fills_with_nan), .choices = 2},
    };
#undef MEMBER
    struct ir_builder *b = s->b;
    require_one_of(s, "tile");
    require_one_of(s, "b1024");
    __auto_type field = &fields[require_one_of(
        s, "global_address rank box_dim global_dim global_stride element_stride elemtype "
           "interleave_layout swizzle_mode swizzle_atomicity fill_mode")];
    require_type(s, 0, field->size == 8 ? T(B64) : T(B32));
    require_operands(s, field->axes ? 3 : 2);

    ir_value value = field->choices ? ir_word(b, require_constant(s, 1, field->choices))
                                    : source(s, s->operand_count - 1, s->type);
    if (take(s, "global_dim"))
        value = ir_emit_with(b, OP_SUB, value, 1);
    if (field->size == 1)
        value = ir_emit_with(b, OP_MIN_U, value, UINT8_MAX);
    static const enum ptx_space spaces[] = {IN_NONE, IN_GLOBAL, IN_SHARED, IN_SHARED};
    struct ptx_address place = operand_address(
        s, &s->operands[0], spaces[1 + take_one_of(s, "global shared::cta shared")]);
    unsigned axis = field->axes ? require_constant(s, 1, MAX_TENSOR_RANK) : 0;
    place.offset += field->offset + axis * field->size;
    /* There is no stride after the last axis, but CUTLASS replaces one. */
    if (!field->axes || axis < field->axes)
        store_at(b, place, field->size, value);
}

/* Each lane copies one word of the map. */
static void copy_and_fence(struct statement *s)
{
    _Static_assert(TENSOR_MAP_BYTES == WARP_SIZE * sizeof(uint32_t), "a word for each lane");
    struct ir_builder *b = s->b;
    require_type(s, 0, T(NONE));
    require_next_of(s, "global");
    require_next_of(s, "shared::cta shared");
    require_one_of(s, "tensormap::generic");
    require_one_of(s, "release");
    require_one_of(s, "cta cluster gpu sys");
    require_operands(s, 3);
    if (require_constant(s, 2, UINT32_MAX) != TENSOR_MAP_BYTES)
        reject_invalid(s, &s->operands[2], "copies 128 bytes");

    ir_value members = converge_warp(s);
    ir_value offset = ir_emit_with(b, OP_MUL, ir_special(b, SPECIAL_LANE), sizeof(uint32_t));
    struct ptx_address to = operand_address(s, &s->operands[0], IN_GLOBAL);
    struct ptx_address from = operand_address(s, &s->operands[1], IN_SHARED);
    to.base = EMIT(b, OP_ADD, to.base, EMIT(b, OP_ZEXT, offset));
    from.base = EMIT(b, OP_ADD, from.base, offset);
    struct ir_insn load = make_access(b, OP_LOAD, from, (struct ir_access){.size = 4}, 1, 0);
    store_at(b, to, 4, ir_append(b, load)->dst[0]);
    EMIT(b, OP_SYNCWARP, members);
    EMIT(b, OP_FENCE, 0);
}

static void lower_tensormap(struct statement *s)
{
    (require_one_of(s, "replace cp_fenceproxy") ? copy_and_fence : replace_field)(s);
}

const struct mnemonic tensor_map_mnemonics[] = {
    {"tensormap", lower_tensormap, T(NONE) | T(B32) | T(B64), .operands = 2,
     .optional_operands = 1},
    {0},
};
