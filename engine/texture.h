/* The description of a texture or a surface that the device gives the engine: texel format, sampler
 * and mipmap levels. */
#pragma once

#include "base/macros.h"

enum { MAX_CHANNELS = 4, MAX_TEXTURE_LEVELS = 18, CUBE_FACES = 6 };

/* The format with 10, 10, 10 and 2 bits, which fill one word. */
enum { PACKED_CHANNEL_BITS = 10, PACKED_ALPHA_BITS = 2 };

enum channel_kind { CHANNEL_UNSIGNED, CHANNEL_SIGNED, CHANNEL_FLOAT };

struct texel_format {
    enum channel_kind kind;
    unsigned channels; /* 1, 2 or 4 */
    unsigned bits;     /* per channel: 8, 16 or 32; or 10, which leaves 2 for the fourth */
    bool normalized;   /* the integers stand for fractions of their range */
};

static inline unsigned texel_bytes(struct texel_format format)
{
    return format.bits == PACKED_CHANNEL_BITS ? 4 : format.channels * format.bits / 8;
}

static inline unsigned channel_bits(struct texel_format format, unsigned channel)
{
    return format.bits == PACKED_CHANNEL_BITS && channel == 3 ? PACKED_ALPHA_BITS : format.bits;
}

/* The integer that stands for 1 in a normalized channel. */
static inline float channel_one(struct texel_format format, unsigned channel)
{
    return (float)((1U << (channel_bits(format, channel) - (format.kind == CHANNEL_SIGNED))) - 1);
}

static inline bool reads_as_float(struct texel_format format)
{
    return format.kind == CHANNEL_FLOAT || format.normalized;
}

/* Numbered as in CUDA. */
enum address_mode { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER };

struct sampler {
    enum address_mode address[3]; /* only normalized coordinates wrap or mirror */
    bool normalized_coordinates;
    bool blends_texels, blends_levels; /* only for a format that reads as float */
    bool seamless;                     /* blending crosses the edges of a cube */
    bool srgb;                         /* only for normalized unsigned bytes */
    float level_bias, min_level, max_level;
    uint32_t border[MAX_CHANNELS]; /* the bits that a fetch gives */
};

/* No size is 0. A slice is a layer, a cube's face, or a plane of a volume. */
struct texture_level {
    char *texels;
    uint32_t size[3];
    uint32_t row_pitch;
    size_t slice_pitch;
};

struct texture {
    struct texel_format format;
    struct sampler sampler;
    bool is_layered, is_cube, is_mipmapped;
    uint32_t layers; /* at least 1, counting each face; 1 if there is depth */
    uint32_t level_count;
    struct texture_level levels[MAX_TEXTURE_LEVELS];
};
