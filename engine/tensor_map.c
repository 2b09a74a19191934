/* The rules for a tensor map. The driver's encoders enforce them, and so does each copy, since a
 * kernel may have changed the map. */
#include "engine/tensor_map.h"

enum { MAX_BOX = 256, MAX_PIXELS = 1024, MAX_STEP = 8, STRIDE_BITS = 40, ADDRESS_BITS = 57 };

static const char *tiled_box_problem(const struct tensor_map *map)
{
    for (unsigned axis = 0; axis <= map->last_axis; axis++)
        if (!map->box[axis] || map->box[axis] > MAX_BOX)
            return "each side of the tensor map's box must be from 1 to 256";
    return NULL;
}

static const char *im2col_box_problem(const struct tensor_map *map)
{
    if (!map->channels || map->channels > MAX_BOX || !map->pixels || map->pixels > MAX_PIXELS)
        return "the tensor map must have from 1 to 256 channels, and from 1 to 1,024 pixels";
    for (unsigned i = 0; i + 1 < map->last_axis; i++)
        if (map->lower_corner[i] >
            (int64_t)map->last_indices[i + !map->interleave] + map->upper_corner[i])
            return "the tensor map's corners leave no pixel between them";
    return NULL;
}

static const char *layout_problem(const struct tensor_map *map)
{
    unsigned alignment = map->interleave == INTERLEAVE_32 || tensor_is_padded(map) ? 32 : 16;
    if (map->address % alignment || map->address >> ADDRESS_BITS)
        return "the tensor's address must be a multiple of 16, or of 32 for that interleave or "
               "type";
    for (unsigned axis = 0; axis <= map->last_axis; axis++) {
        if (axis && (map->strides[axis - 1] % alignment || map->strides[axis - 1] >> STRIDE_BITS))
            return "the tensor's strides must be below 2^40, and as aligned as its address must be";
        if (!map->steps[axis] || map->steps[axis] > MAX_STEP)
            return "the tensor map's element strides must be from 1 to 8";
    }
    unsigned row_bits = map->box[0] * tensor_shared_bits(map);
    if (!map->interleave && row_bits % 128)
        return "a row of the tensor map's box must be a multiple of 16 bytes";
    if (!map->interleave && map->swizzle && row_bits > 8 * swizzle_width(map->swizzle))
        return "a row of the tensor map's box is wider than its swizzle";
    if (map->interleave == INTERLEAVE_32 && map->swizzle != SWIZZLE_32)
        return "an interleave of 32 bytes needs a swizzle of 32 bytes";
    return NULL;
}

static const char *packing_problem(const struct tensor_map *map)
{
    enum { PADDED_ROW = 128 };
    if (map->element == TENSOR_B4 && map->last_indices[0] % 2 == 0)
        return "a tensor of 4-bit elements must have rows of whole bytes";
    if (!tensor_is_padded(map))
        return NULL;
    if (map->box[0] != PADDED_ROW || (map->last_indices[0] + 1) % PADDED_ROW)
        return "padded elements need a box 128 wide, in a tensor whose rows are multiples of that";
    bool is_six_bits = map->element == TENSOR_B6_PADDED;
    if ((map->interleave && is_six_bits) || map->swizzle_unit == UNIT_32_FLIPPED ||
        (map->swizzle_unit == UNIT_64 && !is_six_bits))
        return "padded elements cannot have this interleave or swizzle";
    return NULL;
}

const char *tensor_map_problem(const struct tensor_map *map)
{
    static const uint8_t zeros[sizeof map->unused];
    if (map->element >= TENSOR_ELEMENT_COUNT || map->interleave >= INTERLEAVE_COUNT ||
        map->swizzle >= SWIZZLE_COUNT || map->swizzle_unit >= SWIZZLE_UNIT_COUNT ||
        map->fills_with_nan > 1 || map->is_im2col > 1 ||
        memcmp(map->unused, zeros, sizeof zeros) != 0 || (!map->address && !map->box[0]))
        return "the bytes at that address are not a tensor map";
    if (map->last_axis >= MAX_TENSOR_RANK)
        return "a tensor has at most 5 dimensions";
    if ((map->is_im2col || map->interleave) && map->last_axis < 2)
        return "a tensor needs at least 3 dimensions for im2col or an interleave";
    if (map->fills_with_nan && (map->element < TENSOR_F16 || map->element >= TENSOR_B4))
        return "a tensor of integers or packed elements cannot be filled with NaNs";
    const char *problem = (map->is_im2col ? im2col_box_problem : tiled_box_problem)(map);
    return problem ?: layout_problem(map) ?: packing_problem(map);
}
