/* Our layout of a tensor map, the 128 opaque bytes that describe a tensor in global memory and the
 * box that one copy moves. The driver's encoders fill it in, and kernels may then replace its
 * fields one at a time, even starting from zeros. */
#pragma once

#include "base/macros.h"

enum { MAX_TENSOR_RANK = 5, MAX_PIXEL_AXES = MAX_TENSOR_RANK - 2 };
enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

/* What fills each 16 bits outside a tensor, if not zero. It is a NaN in every floating type. */
enum { OUT_OF_BOUNDS_NAN = 0x7ff7 };

/* The numbers of this and the next three are those of tensormap.replace. */
enum tensor_element {
    TENSOR_U8,
    TENSOR_U16,
    TENSOR_U32,
    TENSOR_S32,
    TENSOR_U64,
    TENSOR_S64,
    TENSOR_F16,
    TENSOR_F32,
    TENSOR_F32_FTZ,
    TENSOR_F64,
    TENSOR_BF16,
    TENSOR_TF32,
    TENSOR_TF32_FTZ,
    TENSOR_B4,
    TENSOR_B4_PADDED, /* in shared memory, each 16 of this and the next take 16 bytes */
    TENSOR_B6_PADDED,
    TENSOR_ELEMENT_COUNT
};

enum tensor_interleave { INTERLEAVE_NONE, INTERLEAVE_16, INTERLEAVE_32, INTERLEAVE_COUNT };
enum tensor_swizzle { SWIZZLE_NONE, SWIZZLE_32, SWIZZLE_64, SWIZZLE_128, SWIZZLE_COUNT };

/* How many bytes the widest swizzle keeps together. */
enum swizzle_unit { UNIT_16, UNIT_32, UNIT_32_FLIPPED, UNIT_64, SWIZZLE_UNIT_COUNT };

/* Axis 0 is the innermost. */
struct tensor_map {
    uint64_t address;
    uint64_t ignored; /* CUTLASS and Triton clear a bit here, to work around some drivers */
    uint64_t strides[MAX_TENSOR_RANK - 1]; /* in bytes, from axis 1 on */
    uint32_t last_indices[MAX_TENSOR_RANK];
    union {
        uint32_t box[MAX_TENSOR_RANK];
        struct {
            uint32_t channels, pixels; /* the box of an im2col map */
        };
    };
    int16_t lower_corner[MAX_PIXEL_AXES], upper_corner[MAX_PIXEL_AXES];
    uint8_t steps[MAX_TENSOR_RANK]; /* CUDA's element strides */
    uint8_t last_axis;
    uint8_t element, interleave, swizzle, swizzle_unit;
    uint8_t fills_with_nan, is_im2col;
    uint8_t unused[16];
};

_Static_assert(sizeof(struct tensor_map) == TENSOR_MAP_BYTES, "the size of CUtensorMap");

static inline unsigned tensor_element_bits(enum tensor_element element)
{
    switch (element) {
    case TENSOR_B4:
    case TENSOR_B4_PADDED: return 4;
    case TENSOR_B6_PADDED: return 6;
    case TENSOR_U8: return 8;
    case TENSOR_U16:
    case TENSOR_F16:
    case TENSOR_BF16: return 16;
    case TENSOR_U64:
    case TENSOR_S64:
    case TENSOR_F64: return 64;
    default: return 32;
    }
}

static inline bool tensor_is_padded(const struct tensor_map *map)
{
    return map->element >= TENSOR_B4_PADDED;
}

/* The bits that an element takes in shared memory. */
static inline unsigned tensor_shared_bits(const struct tensor_map *map)
{
    return tensor_is_padded(map) ? 8 : tensor_element_bits(map->element);
}

/* A swizzle permutes the units of 16 bytes within this many bytes. */
static inline unsigned swizzle_width(enum tensor_swizzle swizzle)
{
    return 16U << swizzle;
}

/* The width of each corner and offset of im2col. */
static inline unsigned pixel_axis_bits(unsigned rank)
{
    return 16 / (rank - 2);
}

/* Returns the rule that a map breaks, or NULL if it is valid. */
const char *tensor_map_problem(const struct tensor_map *map);
