/* The handler for copies through a tensor map. A box is a list of rows, each of which runs along
 * the tensor's innermost axis, and rows are moved in pieces of 16 bytes. */
#include "engine/interp/tensor_copy.h"

#include "engine/interp/handlers.h"
#include "engine/interp/replay.h"

enum { SHARED_ALIGNMENT = 128, SWIZZLE_LINE_BYTES = 128, LISTED_ROWS = 4 };

static _Noreturn void refuse(const struct tensor_copy *copy, const char *broken_rule)
{
    warp_fault_for(copy->warp, copy->step, copy->lane, FAULT_ILLEGAL_INSTRUCTION, broken_rule);
}

/* The host address of up to 64 aligned bytes of global memory. */
static inline char *global_bytes(const struct tensor_copy *copy, uint64_t address, bool writes)
{
    const struct thread_block *block = copy->warp->block;
    if (UNLIKELY(block->address_map.may_access))
        address_check(copy->warp, copy->step, copy->lane, address, writes);
    char *bytes =
        address_translate(address_translation_for(&block->address_map, ACCEPTS_GLOBAL), address);
    return UNLIKELY(block->replay) ? replay_redirect(block, bytes, writes) : bytes;
}

/* Geometry. */

/* The bits between neighbours on the tensor's innermost axis. With an interleave, those are whole
 * slices of channels. */
static unsigned innermost_bits(const struct tensor_map *map)
{
    return map->interleave ? 64U << map->interleave : tensor_element_bits(map->element);
}

static unsigned first_pixel_axis(const struct tensor_map *map)
{
    return !map->interleave;
}

static uint32_t steps_in_box(const struct tensor_map *map, unsigned axis)
{
    return (map->box[axis] + map->steps[axis] - 1) / map->steps[axis];
}

static void measure(struct tensor_copy *copy)
{
    const struct tensor_map *map = &copy->map;
    copy->rows = map->is_im2col ? map->pixels : copy->form.lists_rows ? LISTED_ROWS : 1;
    for (unsigned axis = 1; !map->is_im2col && axis <= map->last_axis; axis++)
        copy->rows = MIN(copy->rows * steps_in_box(map, axis), (uint32_t)MAX_SHARED_BYTES);
    copy->row_bytes = map->interleave
                          ? innermost_bits(map) / 8 * (map->is_im2col ? 1 : steps_in_box(map, 0))
                          : tensor_shared_bits(map) * map->box[0] / 8;
    copy->piece_bytes =
        TENSOR_PIECE_BYTES * tensor_element_bits(map->element) / tensor_shared_bits(map);
    copy->pitch = map->swizzle && !map->interleave ? swizzle_width(map->swizzle) : copy->row_bytes;
}

static int64_t last_pixel(const struct tensor_map *map, unsigned i)
{
    return (int64_t)map->last_indices[first_pixel_axis(map) + i] + map->upper_corner[i];
}

static void advance_in_tile(const struct tensor_copy *copy, int64_t *position)
{
    const struct tensor_map *map = &copy->map;
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        position[axis] += map->steps[axis];
        if (position[axis] < copy->start[axis] + map->box[axis])
            return;
        position[axis] = copy->start[axis];
    }
}

/* Pixels are taken from between the corners, and then from the next image. */
static void advance_pixel(const struct tensor_copy *copy, int64_t *position)
{
    const struct tensor_map *map = &copy->map;
    for (unsigned i = 0; i + 1 < map->last_axis; i++) {
        unsigned axis = first_pixel_axis(map) + i;
        position[axis] += map->steps[axis];
        if (position[axis] - copy->offsets[i] <= last_pixel(map, i))
            return;
        position[axis] = map->lower_corner[i] + copy->offsets[i];
    }
    position[map->last_axis]++;
}

static inline __attribute__((always_inline)) void walk_row(const struct tensor_copy *copy,
                                                           const int64_t *position, uint64_t shared,
                                                           tensor_piece_visitor *visit,
                                                           void *context)
{
    const struct tensor_map *map = &copy->map;
    const int64_t bits = innermost_bits(map);
    const uint64_t kept = map->swizzle_unit == UNIT_64 ? 64 : map->swizzle_unit ? 32 : 16;
    const uint64_t swizzled_bits = swizzle_width(map->swizzle) - TENSOR_PIECE_BYTES;
    uint64_t global = map->address,
             length = ((uint64_t)map->last_indices[0] + 1) * (uint64_t)bits / 8;
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        global += (uint64_t)position[axis] * map->strides[axis - 1];
        if ((uint64_t)position[axis] > map->last_indices[axis])
            length = 0;
    }
    const uint64_t skipped_slices = map->interleave ? map->steps[0] - 1U : 0;
    const uint32_t piece_bytes = copy->piece_bytes, row_bytes = copy->row_bytes;
    uint64_t next = (uint64_t)(position[0] * bits / 8);
    for (uint32_t done = 0; done < row_bytes; done += TENSOR_PIECE_BYTES, next += piece_bytes) {
        uint64_t offset = next + (done & (uint64_t)(-bits / 8)) * skipped_slices;
        uint64_t plain = shared + done, line = plain / SWIZZLE_LINE_BYTES;
        visit(context, (struct tensor_piece){
                           global + offset, plain ^ (line * kept & swizzled_bits),
                           offset < length ? (unsigned)MIN(length - offset, piece_bytes) : 0});
    }
}

static inline __attribute__((always_inline)) void walk(const struct tensor_copy *copy,
                                                       tensor_piece_visitor *visit, void *context)
{
    const struct tensor_map *map = &copy->map;
    int64_t position[MAX_TENSOR_RANK];
    memcpy(position, copy->start, sizeof position);
    for (unsigned i = 0; map->is_im2col && i + 1 < map->last_axis; i++)
        position[first_pixel_axis(map) + i] += copy->offsets[i];
    for (uint64_t row = 0; row < copy->rows; row++) {
        if (copy->form.lists_rows)
            position[1] = copy->start[1 + row];
        walk_row(copy, position, copy->shared + row * copy->pitch, visit, context);
        (map->is_im2col ? advance_pixel : advance_in_tile)(copy, position);
    }
}

void tensor_copy_walk(const struct tensor_copy *copy, tensor_piece_visitor *visit, void *context)
{
    walk(copy, visit, context);
}

/* Validity. */

/* Returns false if the elements have no such reduction. */
static bool find_reduction(const struct tensor_copy *copy, struct ir_access *access)
{
#define E(name) (1U << TENSOR_##name)
    enum { WORDS = E(U32) | E(S32), LONGS = E(U64) | E(S64), HALVES = E(F16) | E(BF16) };
    static const struct {
        enum ir_atomic plain, if_signed, if_float;
        unsigned elements;
    } rows[] = {
        [REDUCE_ADD] = {ATOMIC_ADD, ATOMIC_ADD, ATOMIC_ADD_FLOAT,
                        WORDS | E(U64) | (E(B4) - E(F16))},
        [REDUCE_MIN] = {ATOMIC_MIN_U, ATOMIC_MIN_S, ATOMIC_MIN_FLOAT, WORDS | LONGS | HALVES},
        [REDUCE_MAX] = {ATOMIC_MAX_U, ATOMIC_MAX_S, ATOMIC_MAX_FLOAT, WORDS | LONGS | HALVES},
        [REDUCE_INC] = {ATOMIC_INC, .elements = E(U32)},
        [REDUCE_DEC] = {ATOMIC_DEC, .elements = E(U32)},
        [REDUCE_AND] = {ATOMIC_AND, ATOMIC_AND, .elements = WORDS | LONGS},
        [REDUCE_OR] = {ATOMIC_OR, ATOMIC_OR, .elements = WORDS | LONGS},
        [REDUCE_XOR] = {ATOMIC_XOR, ATOMIC_XOR, .elements = WORDS | LONGS},
    };
#undef E
    __auto_type row = &rows[copy->form.reduction];
    enum tensor_element element = copy->map.element;
    *access = (struct ir_access){
        .size = (uint8_t)(tensor_element_bits(element) / 8),
        .atomic = element >= TENSOR_F16                            ? row->if_float
                  : element == TENSOR_S32 || element == TENSOR_S64 ? row->if_signed
                                                                   : row->plain,
        .is_bfloat = element == TENSOR_BF16,
        .keeps_subnormals = element != TENSOR_F32_FTZ && element != TENSOR_TF32_FTZ,
    };
    return row->elements >> element & 1;
}

static const char *im2col_problem(const struct tensor_copy *copy)
{
    const struct tensor_map *map = &copy->map;
    for (unsigned i = 0; i + 1 < map->last_axis; i++) {
        int64_t start = copy->start[first_pixel_axis(map) + i];
        if (start < map->lower_corner[i] || start > last_pixel(map, i))
            return "an im2col copy must start between the tensor map's corners";
        if (copy->offsets[i] >> pixel_axis_bits(copy->form.rank))
            return "an offset of the im2col copy is too large for this many dimensions";
        if (copy->form.stores && (map->lower_corner[i] < 0 || map->upper_corner[i] > 0))
            return "an im2col store needs the tensor map's corners to lie within the tensor";
    }
    return NULL;
}

static const char *copy_problem(const struct tensor_copy *copy)
{
    const struct tensor_map *map = &copy->map;
    if (copy->form.rank != map->last_axis + 1)
        return "the copy and its tensor map differ in their number of dimensions";
    if (copy->form.is_im2col != map->is_im2col)
        return "only one of the copy and its tensor map is for im2col";
    if (copy->form.lists_rows && map->box[1] != 1)
        return "gather4 and scatter4 need a tensor map whose box is one row";
    if (map->swizzle_unit && map->swizzle != SWIZZLE_128)
        return "only the swizzle of 128 bytes has units of more than 16";
    if (map->swizzle_unit == UNIT_32_FLIPPED)
        return "a swizzle that flips 8 bytes is not supported";
    if (tensor_is_padded(map) && (map->interleave || copy->start[0] % 128))
        return "a copy of padded elements must start at a multiple of 128, with no interleave";
    if (map->element == TENSOR_B4_PADDED && copy->form.stores)
        return "padded 4-bit elements can only be loaded";
    if (copy->start[0] * innermost_bits(map) % (8L * TENSOR_PIECE_BYTES))
        return "a tensor copy's innermost coordinate must come to a multiple of 16 bytes";
    for (unsigned axis = 0; copy->form.stores && axis < MAX_TENSOR_RANK; axis++)
        if (copy->start[axis] < 0)
            return "a store to a tensor cannot start at a negative coordinate";
    if (copy->form.reduces && !find_reduction(copy, &(struct ir_access){0}))
        return "the tensor's type of element has no such reduction";
    return map->is_im2col ? im2col_problem(copy) : NULL;
}

static uint32_t word_operand(const struct tensor_copy *copy, unsigned index)
{
    return (uint32_t)lane_get(listed_row(copy->warp, copy->step, index), false, copy->lane);
}

static bool have_same_operands(const struct warp *warp, const struct step *step, unsigned lane,
                               unsigned other)
{
    for (unsigned i = TENSOR_COPY_MAP; i < TENSOR_COPY_OFFSETS; i++) {
        const void *row = listed_row(warp, step, i);
        bool wide = i < TENSOR_COPY_COORDINATES;
        if (lane_get(row, wide, lane) != lane_get(row, wide, other))
            return false;
    }
    return true;
}

uint32_t tensor_copy_lanes(const struct warp *warp, const struct step *step)
{
    union tensor_copy_immediate form = {.imm = step->insn->imm};
    uint32_t lanes = warp->active;
    EACH_BIT (lane, form.stores && !form.reduces ? warp->active & warp->active << 1 : 0)
        if (have_same_operands(warp, step, lane, lane - 1))
            lanes &= ~(1U << lane);
    return lanes;
}

void tensor_copy_begin(struct tensor_copy *copy, struct warp *warp, const struct step *step,
                       unsigned lane)
{
    *copy = (struct tensor_copy){warp, step, lane, .form.imm = step->insn->imm};
    uint64_t map = lane_get(listed_row(warp, step, TENSOR_COPY_MAP), true, lane);
    copy->shared = lane_get(listed_row(warp, step, TENSOR_COPY_SHARED), true, lane);
    begin_lane_access(warp, step, lane, (void *)map, TENSOR_MAP_ALIGNMENT);
    begin_lane_access(warp, step, lane, (void *)copy->shared, SHARED_ALIGNMENT);
    for (unsigned done = 0; done < TENSOR_MAP_BYTES; done += TENSOR_MAP_ALIGNMENT)
        memcpy((char *)&copy->map + done, global_bytes(copy, map + done, false),
               TENSOR_MAP_ALIGNMENT);
    for (unsigned axis = 0; axis < MAX_TENSOR_RANK; axis++)
        copy->start[axis] = (int32_t)word_operand(copy, TENSOR_COPY_COORDINATES + axis);
    for (unsigned i = 0; i < MAX_PIXEL_AXES; i++)
        copy->offsets[i] = (uint16_t)word_operand(copy, TENSOR_COPY_OFFSETS + i);
    const char *problem = tensor_map_problem(&copy->map) ?: copy_problem(copy);
    if (problem)
        refuse(copy, problem);
    measure(copy);
}

/* Moving the pieces. */

static void round_to_tf32(uint32_t *words, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        words[i] = words[i] << 1 > 0xffU << 24
                       ? 0x7fffe000
                       : (words[i] + 0xfff + (words[i] >> 13 & 1)) >> 13 << 13;
}

static inline void load_piece(void *context, struct tensor_piece piece)
{
    const struct tensor_copy *copy = context;
    char *to = (char *)piece.shared;
    if (LIKELY(piece.inside == TENSOR_PIECE_BYTES)) {
        memcpy(to, global_bytes(copy, piece.global, false), TENSOR_PIECE_BYTES);
    } else {
        for (unsigned i = 0; i < TENSOR_PIECE_BYTES / sizeof(uint16_t); i++)
            ((uint16_t *)to)[i] = copy->map.fills_with_nan ? OUT_OF_BOUNDS_NAN : 0;
        for (unsigned i = 0; i < piece.inside; i++)
            to[i] = *global_bytes(copy, piece.global + i, false);
    }
    if (UNLIKELY(copy->map.element == TENSOR_TF32 || copy->map.element == TENSOR_TF32_FTZ))
        round_to_tf32((uint32_t *)to, piece.inside / sizeof(uint32_t));
}

static inline void store_piece(void *context, struct tensor_piece piece)
{
    const struct tensor_copy *copy = context;
    const uint8_t *from = (const uint8_t *)piece.shared;
    if (LIKELY(piece.inside == TENSOR_PIECE_BYTES)) {
        memcpy(global_bytes(copy, piece.global, true), from, TENSOR_PIECE_BYTES);
        return;
    }
    /* Elements of 6 bits are stored from a byte each, though they are loaded packed. */
    const unsigned bits = copy->map.element == TENSOR_B6_PADDED ? 6 : 8, mask = (1U << bits) - 1;
    for (unsigned i = 0; i < piece.inside; i++) {
        unsigned first = 8 * i / bits, last = (8 * i + 7) / bits;
        *global_bytes(copy, piece.global + i, true) =
            (char)(((from[first] & mask) | (from[last] & mask) << bits) >> 8 * i % bits);
    }
}

static void reduce_piece(void *context, struct tensor_piece piece)
{
    struct ir_access access;
    find_reduction(context, &access);
    for (unsigned done = 0; done < piece.inside; done += access.size) {
        uint64_t operand = 0;
        memcpy(&operand, (char *)piece.shared + done, access.size);
        atomic_update(access, global_bytes(context, piece.global + done, true), operand);
    }
}

const struct step *run_tensor_copy(struct warp *warp, const struct step *step)
{
    uint32_t lanes = tensor_copy_lanes(warp, step);
    EACH_BIT (lane, warp->active & ~lanes)
        lane_set(listed_row(warp, step, TENSOR_COPY_EXTENT), false, lane, 0);
    EACH_BIT (lane, lanes) {
        struct tensor_copy copy;
        tensor_copy_begin(&copy, warp, step, lane);
        if (copy.form.reduces)
            tensor_copy_walk(&copy, reduce_piece, &copy);
        else if (copy.form.stores)
            walk(&copy, store_piece, &copy);
        else
            walk(&copy, load_piece, &copy);
        lane_set(listed_row(warp, step, TENSOR_COPY_BYTES), false, lane,
                 (uint64_t)copy.rows * copy.row_bytes / TENSOR_PIECE_BYTES * copy.piece_bytes);
        lane_set(listed_row(warp, step, TENSOR_COPY_EXTENT), false, lane,
                 (uint64_t)copy.rows * copy.pitch);
    }
    return step + 1;
}
