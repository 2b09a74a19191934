/* Lowers PTX's texture and surface instructions, which name their object by a handle. A surface
 * access becomes an ordinary load, store or atomic, at an address that OP_SURFACE works out. */
#include "engine/ir/texture.h"
#include "engine/ptx/lower/address.h"
#include "engine/texture.h"

struct geometry {
    unsigned dimensions;
    bool layered, cube;
};

/* The parts of an operand [object, {layer, x, y, z}]. Those that it leaves out are 0. */
struct texel_location {
    ir_value handle, layer, coordinates[3];
};

#define SURFACE_GEOMETRIES "1d 2d 3d a1d a2d"
#define TEXTURE_GEOMETRIES SURFACE_GEOMETRIES " cube acube"

static struct geometry take_geometry(struct statement *s, const char *choices)
{
    static const struct geometry geometries[] = {
        {1, false, false}, {2, false, false}, {3, false, false}, {1, true, false},
        {2, true, false},  {2, false, true},  {2, true, true},
    };
    return geometries[require_one_of(s, choices)];
}

static unsigned coordinate_count(struct geometry geometry)
{
    return geometry.dimensions + geometry.cube;
}

/* The first `count` elements of a vector that may be padded to four. */
static void read_padded(struct statement *s, const struct ptx_operand *operand, enum ptx_type type,
                        unsigned count, ir_value *values)
{
    ir_value all[4];
    unsigned length = operand_length(operand);
    if (length < count || length > COUNT_OF(all))
        reject(s, operand, "needs %u elements here", count);
    read_vector(s, operand, type, length, all);
    memcpy(values, all, count * sizeof *values);
}

static ir_value read_handle(struct statement *s, const struct ptx_operand *operand, unsigned items)
{
    if (operand->kind != OPERAND_ADDRESS || operand->count != items)
        reject(s, operand, items == 1 ? "needs [object] here" : "needs [object, coordinates] here");
    return read_operand(s, &operand->items[0], TYPE_U64);
}

static struct texel_location read_location(struct statement *s, const struct ptx_operand *operand,
                                           struct geometry geometry, enum ptx_type type)
{
    ir_value zero = ir_word(s->b, 0), handle = read_handle(s, operand, 2);
    ir_value all[4] = {zero, zero, zero, zero};
    read_padded(s, &operand->items[1], type, geometry.layered + coordinate_count(geometry),
                all + !geometry.layered);
    return (struct texel_location){handle, all[0], {all[1], all[2], all[3]}};
}

/* Emits an operation, and returns its results, which are all of one class. */
static const ir_value *emit_operation(struct ir_builder *b, enum ir_op op, int64_t imm,
                                      unsigned result_count, const ir_value *sources,
                                      size_t source_count)
{
    struct ir_insn insn = ir_make(b->fn, op, result_count, source_count);
    insn.imm = imm;
    memcpy(insn.src, sources, source_count * sizeof *sources);
    for (unsigned i = 0; i < result_count; i++)
        insn.dst[i] = ir_register(b->fn, ir_letter_class(ir_ops[op].dsts[0], false));
    return ir_append(b, insn)->dst;
}

/* Textures. */

static const struct ptx_operand *require_operand(const struct statement *s, unsigned index)
{
    if (index >= s->operand_count)
        require_operands(s, index + 1);
    return &s->operands[index];
}

static ir_value level_from_gradients(struct statement *s, union texture_fetch fetch,
                                     struct geometry geometry, const struct texel_location *at)
{
    ir_value sources[10] = {at->handle, at->coordinates[0], at->coordinates[1], at->coordinates[2]};
    for (size_t i = 4; i < COUNT_OF(sources); i++)
        sources[i] = ir_word(s->b, 0);
    read_padded(s, require_operand(s, 2), TYPE_F32, coordinate_count(geometry), sources + 4);
    read_padded(s, require_operand(s, 3), TYPE_F32, coordinate_count(geometry), sources + 7);
    return *emit_operation(s->b, OP_TEXTURE_LEVEL, fetch.imm, 1, sources, COUNT_OF(sources));
}

static ir_value read_offsets(struct statement *s, const struct ptx_operand *operand,
                             struct geometry geometry)
{
    struct ir_builder *b = s->b;
    ir_value offsets[3], packed = ir_word(b, 0);
    read_padded(s, operand, TYPE_S32, geometry.dimensions, offsets);
    for (unsigned axis = 0; axis < geometry.dimensions; axis++) {
        ir_value byte = ir_emit_with(b, OP_AND, offsets[axis], 0xff);
        packed = EMIT(b, OP_OR, packed, EMIT(b, OP_SHL, byte, ir_word(b, 8 * axis)));
    }
    return packed;
}

static void write_channels(struct statement *s, const ir_value *channels)
{
    unsigned per_register = type_element_count(s->type), count = MAX_CHANNELS / per_register;
    require_one_of(s, per_register == 2 ? "v2" : "v4");
    ir_value elements[MAX_CHANNELS], values[MAX_CHANNELS];
    for (unsigned i = 0; i < MAX_CHANNELS; i++)
        elements[i] = type_element(s->type) == TYPE_F16 ? EMIT(s->b, OP_F16_FROM_F32, channels[i])
                                                        : channels[i];
    for (size_t i = 0; i < count; i++)
        values[i] = pack_elements(s->b, elements + i * per_register, s->type);
    write_vector(s, &s->operands[0], s->type, count, values);
    second_result(s, ir_truth(s->b, true)); /* no texture is sparse */
}

/* Numbered by how many operands give the level. */
enum level_mode { LEVEL_BASE, LEVEL_EXPLICIT, LEVEL_GRADIENTS };

static void lower_fetch(struct statement *s, union texture_fetch fetch, enum level_mode mode,
                        enum ptx_type coordinate_type)
{
    struct geometry geometry = take_geometry(s, TEXTURE_GEOMETRIES);
    if (fetch.gathers && geometry.dimensions != 2)
        reject(s, NULL, "needs a geometry of two dimensions");
    if (geometry.cube)
        require_type(s, 1, T(F32));
    ignore(s, "uni");
    unsigned operands = 2 + mode;
    fetch.dimensions = (uint8_t)geometry.dimensions;
    fetch.cube = geometry.cube;
    fetch.layered = geometry.layered;
    fetch.integer_coordinates = coordinate_type == TYPE_S32;
    fetch.picks_level = mode != LEVEL_BASE;
    fetch.has_offsets = s->operand_count > operands && !geometry.cube &&
                        s->operands[operands].kind == OPERAND_VECTOR;
    if (s->operand_count > operands + fetch.has_offsets)
        reject(s, &s->operands[s->operand_count - 1], "depth comparison is not supported");

    struct texel_location at = read_location(s, &s->operands[1], geometry, coordinate_type);
    ir_value level = mode == LEVEL_GRADIENTS  ? level_from_gradients(s, fetch, geometry, &at)
                     : mode == LEVEL_EXPLICIT ? source(s, 2, coordinate_type)
                                              : ir_word(s->b, 0);
    if (mode == LEVEL_EXPLICIT && fetch.integer_coordinates)
        level = ir_emit_as(s->b, OP_F_FROM_S32, CLASS_32, level, 0);
    ir_value offsets =
        fetch.has_offsets ? read_offsets(s, &s->operands[operands], geometry) : ir_word(s->b, 0);
    ir_value sources[FETCH_SOURCES] = {
        at.handle, at.coordinates[0], at.coordinates[1], at.coordinates[2], at.layer,
        level,     offsets,
    };
    write_channels(
        s, emit_operation(s->b, OP_TEXTURE, fetch.imm, MAX_CHANNELS, sources, FETCH_SOURCES));
}

static void lower_tex(struct statement *s)
{
    int mode = take_one_of(s, "base level grad");
    lower_fetch(s, (union texture_fetch){0}, MAX(mode, LEVEL_BASE),
                require_type(s, 1, T(S32) | T(F32)));
}

static void lower_tld4(struct statement *s)
{
    union texture_fetch fetch = {0};
    fetch.gathers = true;
    fetch.channel = (uint8_t)require_one_of(s, "r g b a");
    lower_fetch(s, fetch, LEVEL_BASE, require_type(s, 1, T(F32)));
}

/* Queries. The names are in the order of enum texture_attribute. */

#define SIZES "width height depth"
#define SHARED_ATTRIBUTES SIZES " channel_data_type channel_order array_size"

static ir_value query(struct ir_builder *b, enum texture_attribute attribute, bool of_surface,
                      ir_value handle, ir_value level)
{
    union texture_query query = {0};
    query.attribute = attribute;
    query.of_surface = of_surface;
    return *emit_operation(b, OP_TEXTURE_QUERY, query.imm, 1, (ir_value[]){handle, level}, 2);
}

static void lower_txq(struct statement *s)
{
    bool has_level = take(s, "level");
    require_operands(s, 2 + has_level);
    enum texture_attribute attribute =
        require_one_of(s, has_level ? SIZES
                                    : SHARED_ATTRIBUTES
                              " normalized_coords num_mipmap_levels num_samples filter_mode"
                              " addr_mode_0 addr_mode_1 addr_mode_2");
    ir_value level = has_level ? source(s, 2, TYPE_S32) : ir_word(s->b, 0);
    result(s, query(s->b, attribute, false, read_handle(s, &s->operands[1], 1), level), TYPE_B32);
}

static void lower_suq(struct statement *s)
{
    enum texture_attribute attribute =
        take(s, "memory_layout") ? ATTRIBUTE_IS_LINEAR : require_one_of(s, SHARED_ATTRIBUTES);
    ir_value handle = read_handle(s, &s->operands[1], 1);
    result(s, query(s->b, attribute, true, handle, ir_word(s->b, 0)), TYPE_B32);
}

/* Surfaces. */

struct surface_place {
    ir_value handle;
    struct ptx_address place;
    uint32_t after; /* the block for lanes that skip the access, or 0 if none can */
};

/* Computes the address of a surface access. The code emitted from here until leave_surface() is
 * skipped if .zero drops the access. */
static struct surface_place enter_surface(struct statement *s, const struct ptx_operand *operand,
                                          unsigned bytes, bool x_in_bytes)
{
    struct ir_builder *b = s->b;
    struct geometry geometry = take_geometry(s, SURFACE_GEOMETRIES);
    struct texel_location at = read_location(s, operand, geometry, TYPE_S32);
    int bounds = take_one_of(s, "trap clamp zero");
    ignore(s, "ca cg cs cv wb wt");
    union surface_access access = {0};
    access.bytes = (uint8_t)bytes;
    access.bounds = (uint8_t)MAX(bounds, BOUNDS_TRAP);
    access.x_in_bytes = x_in_bytes;

    ir_value slice = geometry.layered ? at.layer : at.coordinates[2];
    ir_value sources[] = {at.handle, at.coordinates[0], at.coordinates[1], slice};
    ir_value address = *emit_operation(b, OP_SURFACE, access.imm, 1, sources, COUNT_OF(sources));
    struct surface_place surface = {at.handle, {SPACE_GLOBAL, address, .offset = 0}, 0};
    if (access.bounds == BOUNDS_ZERO) {
        uint32_t inside = ir_add_block(b->fn);
        surface.after = ir_add_block(b->fn);
        ir_branch(b, ir_emit_with(b, OP_NE, address, 0), inside, surface.after);
        b->block = inside;
    }
    return surface;
}

static void leave_surface(struct ir_builder *b, const struct surface_place *surface)
{
    if (surface->after) {
        ir_jump(b, surface->after);
        b->block = surface->after;
    }
}

static struct ir_access element_access(const struct statement *s)
{
    return (struct ir_access){.size = (uint8_t)(type_bits(s->type) / 8)};
}

static unsigned take_element_count(struct statement *s)
{
    unsigned count = take_vector_length(s);
    if (count > MAX_CHANNELS || count * type_bits(s->type) > 128)
        reject(s, NULL, "the vector is too long");
    return count;
}

static void lower_suld(struct statement *s)
{
    require_one_of(s, "b");
    struct ir_access access = element_access(s);
    unsigned count = take_element_count(s);
    ir_value values[MAX_CHANNELS];
    for (unsigned i = 0; i < count; i++) {
        values[i] = ir_register(s->b->fn, ptx_class(s->type));
        ir_move(s->b, values[i], ir_int_like(s->b, values[i], 0));
    }
    struct surface_place surface = enter_surface(s, &s->operands[1], count * access.size, true);
    const ir_value *loaded =
        ir_append(s->b, make_access(s->b, OP_LOAD, surface.place, access, count, 0))->dst;
    for (unsigned i = 0; i < count; i++)
        ir_move(s->b, values[i], loaded[i]);
    leave_surface(s->b, &surface);
    write_vector(s, &s->operands[0], s->type, count, values);
}

static void lower_sust(struct statement *s)
{
    bool formatted = require_one_of(s, "b p");
    struct ir_access access = element_access(s);
    unsigned count = take_element_count(s);
    ir_value zero = ir_word(s->b, 0), values[MAX_CHANNELS] = {zero, zero, zero, zero};
    read_vector(s, &s->operands[1], s->type, count, values);
    struct surface_place surface =
        enter_surface(s, &s->operands[0], formatted ? 0 : count * access.size, !formatted);
    if (formatted) {
        require_type(s, 0, T(B32));
        ir_value sources[2 + MAX_CHANNELS] = {surface.handle, surface.place.base};
        memcpy(sources + 2, values, sizeof values);
        emit_operation(s->b, OP_STORE_TEXEL, 0, 0, sources, COUNT_OF(sources));
    } else {
        struct ir_insn store = make_access(s->b, OP_STORE, surface.place, access, 0, count);
        memcpy(store.src + 1, values, count * sizeof *values);
        ir_append(s->b, store);
    }
    leave_surface(s->b, &surface);
}

static void emit_reduction(struct statement *s, struct ptx_address place, enum ir_atomic atomic,
                           ir_value value)
{
    struct ir_access access = element_access(s);
    access.atomic = atomic;
    struct ir_insn insn = make_access(s->b, OP_ATOMIC, place, access, 0, 1);
    insn.src[1] = value;
    ir_append(s->b, insn);
}

static void lower_sured(struct statement *s)
{
    static const enum ir_atomic atomics[][2] = {
        {ATOMIC_ADD, ATOMIC_ADD}, {ATOMIC_MIN_U, ATOMIC_MIN_S}, {ATOMIC_MAX_U, ATOMIC_MAX_S},
        {ATOMIC_AND, ATOMIC_AND}, {ATOMIC_OR, ATOMIC_OR},
    };
    struct ir_builder *b = s->b;
    bool formatted = require_one_of(s, "b p");
    const enum ir_atomic *by_sign = atomics[require_one_of(s, "add min max and or")];
    ir_value value = source(s, 1, s->type);
    struct surface_place surface =
        enter_surface(s, &s->operands[0], type_bits(s->type) / 8, !formatted);
    bool is_signed = type_is_signed(s->type);
    if (formatted && by_sign[false] != by_sign[true]) { /* the surface's format decides the sign */
        uint32_t if_signed = ir_add_block(b->fn), if_unsigned = ir_add_block(b->fn);
        surface.after = surface.after ? surface.after : ir_add_block(b->fn);
        ir_value sign = query(b, ATTRIBUTE_IS_SIGNED, true, surface.handle, ir_word(b, 0));
        ir_branch(b, ir_emit_with(b, OP_NE, sign, 0), if_signed, if_unsigned);
        b->block = if_signed;
        emit_reduction(s, surface.place, by_sign[true], value);
        ir_jump(b, surface.after);
        b->block = if_unsigned;
        is_signed = false;
    }
    emit_reduction(s, surface.place, by_sign[is_signed], value);
    leave_surface(b, &surface);
}

/* clang-format off */
const struct mnemonic texture_mnemonics[] = {
    {"tex",   lower_tex,   T_INT32 | T(F32) | T(F16) | T(F16X2), .operands = 2, .optional_operands = 4, .extra_types = 1},
    {"tld4",  lower_tld4,  T_INT32 | T(F32),                     .operands = 2, .optional_operands = 2, .extra_types = 1},
    {"txq",   lower_txq,   T(B32),                               .operands = 2, .optional_operands = 1},
    {"suq",   lower_suq,   T(B32),                               .operands = 2},
    {"suld",  lower_suld,  T(B8) | T_BITS,                       .operands = 2, .relaxed = true},
    {"sust",  lower_sust,  T(B8) | T_BITS,                       .operands = 2, .relaxed = true},
    {"sured", lower_sured, T_INT32 | T_INT64 | T(B32) | T(B64),  .operands = 2, .relaxed = true},
    {0},
};
/* clang-format on */
