/* The handlers for texture queries, mipmap level selection and surface accesses, which go lane by
 * lane. Texture fetches are in simd/sample.c. */
#include "engine/interp/texture.h"

#include <pthread.h>

#include "engine/ir/semantics.h"

const struct texture *lane_texture(struct warp *warp, const struct step *step, unsigned lane,
                                   bool is_surface)
{
    const struct program_callbacks *callbacks = warp->block->callbacks;
    uint64_t handle = lane_get(source_row(warp, step, 0), true, lane);
    const struct texture *texture =
        callbacks->find_texture ? callbacks->find_texture(callbacks->context, handle, is_surface)
                                : NULL;
    if (!texture)
        warp_fault(warp, step, lane, FAULT_INVALID_TEXTURE, handle);
    begin_lane_access(warp, step, lane, texture->levels->texels, 1);
    return texture;
}

static float srgb_table[256];

/* Computed as x^2 times the fifth root of x^2, by Newton's method, because libm's pow() differs
 * between hosts. */
static double to_the_power_2_4(double x)
{
    double square = x * x, root = 1;
    for (int i = 0; i < 16; i++)
        root = (4 * root + square / (root * root * root * root)) / 5;
    return square * root;
}

static void fill_srgb_table(void)
{
    for (size_t i = 0; i < COUNT_OF(srgb_table); i++) {
        double x = (double)i / 255;
        srgb_table[i] = (float)(x <= 0.04045 ? x / 12.92 : to_the_power_2_4((x + 0.055) / 1.055));
    }
}

const float *srgb_to_linear(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_srgb_table);
    return srgb_table;
}

/* Mipmap levels from gradients. */

/* log2(x) to ten bits after the point. Each squaring gives one bit. */
static float coarse_log2(float x)
{
    float logarithm = (float)((int)(AS(U32, x) >> 23 & 0xff) - 127);
    float significand = AS(F32, (AS(U32, x) & 0x7fffff) | AS(U32, 1.0F));
    for (int bit = 1; bit <= 10; bit++) {
        significand *= significand;
        if (significand >= 2) {
            significand /= 2;
            logarithm += 1 / (float)(1 << bit);
        }
    }
    return logarithm;
}

/* Turns the gradient of a cube map's direction into the gradient of the coordinates on its face. */
static void project_gradient(const float direction[3], float gradient[3])
{
    const struct cube_face *face = &cube_faces[cube_face_of(direction)];
    float distance = cube_component(direction, face->outward);
    float growth = cube_component(gradient, face->outward) / distance;
    float projected[3] = {0};
    for (unsigned axis = 0; axis < 2; axis++)
        projected[axis] = (cube_component(gradient, face->along[axis]) -
                           cube_component(direction, face->along[axis]) * growth) /
                          (2 * distance);
    memcpy(gradient, projected, sizeof projected);
}

static float squared_texels(const struct texture_level *level, const float gradient[3])
{
    float sum = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        float texels = gradient[axis] * (float)level->size[axis];
        sum += texels * texels;
    }
    return sum;
}

/* Computes the level at which the longer of the two gradients spans one texel. */
const struct step *run_texture_level(struct warp *warp, const struct step *step)
{
    union texture_fetch fetch = {step->insn->imm};
    EACH_BIT (lane, warp->active) {
        const struct texture *texture = lane_texture(warp, step, lane, false);
        float vectors[3][3]; /* the coordinates, then the gradients */
        for (unsigned i = 0; i < 9; i++)
            vectors[i / 3][i % 3] = ((const float *)source_row(warp, step, 1 + i))[lane];
        float longest = 0;
        for (unsigned i = 1; i <= 2; i++) {
            if (fetch.cube)
                project_gradient(vectors[0], vectors[i]);
            longest = MAX(squared_texels(texture->levels, vectors[i]), longest);
        }
        ((float *)listed_row(warp, step, 0))[lane] = coarse_log2(longest) / 2;
    }
    return step + 1;
}

/* Queries. PTX takes the numbers for formats from OpenCL. */

static uint32_t data_type_number(struct texel_format format)
{
    enum { SNORM = 0x10d0, UNORM = 0x10d2, UNORM_101010 = 0x10d6 };
    enum { SIGNED = 0x10d7, UNSIGNED = 0x10da, HALF = 0x10dd };
    unsigned doublings = format.bits / 16;
    if (format.bits == PACKED_CHANNEL_BITS)
        return UNORM_101010;
    if (format.kind == CHANNEL_FLOAT)
        return HALF + doublings - 1;
    if (format.kind == CHANNEL_SIGNED)
        return (format.normalized ? SNORM : SIGNED) + doublings;
    return (format.normalized ? UNORM : UNSIGNED) + doublings;
}

static uint32_t attribute_of(const struct texture *texture, enum texture_attribute attribute,
                             uint32_t level)
{
    enum { ORDER_R = 0x10b0, ORDER_RG = 0x10b2, ORDER_RGBA = 0x10b5 };
    static const uint32_t channel_orders[] = {[1] = ORDER_R, [2] = ORDER_RG, [4] = ORDER_RGBA};
    static const uint32_t address_modes[] = {
        [ADDRESS_WRAP] = 0, [ADDRESS_MIRROR] = 1, [ADDRESS_CLAMP] = 3, [ADDRESS_BORDER] = 4};
    switch (attribute) {
    case ATTRIBUTE_WIDTH:
    case ATTRIBUTE_HEIGHT:
    case ATTRIBUTE_DEPTH:
        return level < texture->level_count ? texture->levels[level].size[attribute] : 0;
    case ATTRIBUTE_DATA_TYPE: return data_type_number(texture->format);
    case ATTRIBUTE_CHANNEL_ORDER: return channel_orders[texture->format.channels];
    case ATTRIBUTE_ARRAY_SIZE:
        return texture->is_layered ? texture->layers / (texture->is_cube ? CUBE_FACES : 1) : 0;
    case ATTRIBUTE_NORMALIZED_COORDINATES: return texture->sampler.normalized_coordinates;
    case ATTRIBUTE_LEVELS: return texture->is_mipmapped ? texture->level_count : 0;
    case ATTRIBUTE_FILTER: return texture->sampler.blends_texels;
    case ATTRIBUTE_ADDRESS_X:
    case ATTRIBUTE_ADDRESS_Y:
    case ATTRIBUTE_ADDRESS_Z:
        return address_modes[texture->sampler.address[attribute - ATTRIBUTE_ADDRESS_X]];
    case ATTRIBUTE_IS_SIGNED: return texture->format.kind == CHANNEL_SIGNED;
    case ATTRIBUTE_SAMPLES:          /* no texture is multisampled */
    case ATTRIBUTE_IS_LINEAR: break; /* a surface is an array, whose layout is opaque */
    }
    return 0;
}

const struct step *run_texture_query(struct warp *warp, const struct step *step)
{
    union texture_query query = {step->insn->imm};
    const uint32_t *levels = source_row(warp, step, 1);
    EACH_BIT (lane, warp->active) {
        const struct texture *texture = lane_texture(warp, step, lane, query.of_surface);
        lane_set(listed_row(warp, step, 0), false, lane,
                 attribute_of(texture, query.attribute, levels[lane]));
    }
    return step + 1;
}

/* Surfaces. */

/* For each axis of a surface, the last coordinate at which an access may start, and the bytes from
 * one coordinate to the next. */
struct surface_grid {
    char *origin;
    int64_t last[3];
    size_t stride[3];
};

static struct surface_grid grid_of(const struct texture *surface, union surface_access access)
{
    const struct texture_level *level = surface->levels;
    unsigned texel = texel_bytes(surface->format), bytes = access.bytes ? access.bytes : texel;
    int64_t last = (int64_t)level->size[0] * texel / bytes - 1;
    return (struct surface_grid){
        .origin = level->texels,
        .last = {access.x_in_bytes ? last * bytes : last, level->size[1] - 1,
                 level->size[2] * surface->layers - 1},
        .stride = {access.x_in_bytes ? 1 : bytes, level->row_pitch, level->slice_pitch},
    };
}

const struct step *run_surface(struct warp *warp, const struct step *step)
{
    union surface_access access = {step->insn->imm};
    const uint64_t *handles = source_row(warp, step, 0);
    const int32_t *at[] = {source_row(warp, step, 1), source_row(warp, step, 2),
                           source_row(warp, step, 3)};
    uint64_t *addresses = listed_row(warp, step, 0), handle = 0;
    struct surface_grid grid = {0};
    EACH_BIT (lane, warp->active) {
        if (!grid.origin || handles[lane] != handle) {
            handle = handles[lane];
            grid = grid_of(lane_texture(warp, step, lane, true), access);
        }
        char *address = grid.origin;
        bool inside = grid.last[0] >= 0;
        for (unsigned axis = 0; axis < 3; axis++) {
            int64_t nearest = MAX(MIN(at[axis][lane], grid.last[axis]), 0);
            inside &= nearest == at[axis][lane] || access.bounds == BOUNDS_CLAMP;
            address += (size_t)nearest * grid.stride[axis];
        }
        if (!inside && access.bounds != BOUNDS_ZERO)
            warp_fault(warp, step, lane, FAULT_OUTSIDE_SURFACE, 0);
        addresses[lane] = inside ? (uintptr_t)address : 0;
    }
    return step + 1;
}

static uint32_t encode_channel(struct texel_format format, unsigned channel, uint32_t value)
{
    float real = AS(F32, value);
    bool is_signed = format.kind == CHANNEL_SIGNED;
    if (format.bits == 32)
        return value;
    if (format.kind == CHANNEL_FLOAT)
        return f16_from_f32(real);
    float one = channel_one(format, channel);
    if (format.normalized) {
        float fraction = real != real ? 0 : MAX(MIN(real, 1), is_signed ? -1.0F : 0);
        return (uint32_t)(int32_t)__builtin_rintf(fraction * one);
    }
    int32_t most = (int32_t)one;
    return is_signed ? (uint32_t)MAX(MIN((int32_t)value, most), -most - 1)
                     : MIN(value, (uint32_t)most);
}

const struct step *run_store_texel(struct warp *warp, const struct step *step)
{
    EACH_BIT (lane, warp->active) {
        struct texel_format format = lane_texture(warp, step, lane, true)->format;
        uint32_t words[MAX_CHANNELS] = {0};
        for (unsigned channel = 0; channel < format.channels; channel++) {
            uint32_t value = ((const uint32_t *)source_row(warp, step, 2 + channel))[lane];
            uint32_t mask = UINT32_MAX >> (32 - channel_bits(format, channel));
            unsigned first_bit = channel * format.bits;
            words[first_bit / 32] |= (encode_channel(format, channel, value) & mask)
                                     << first_bit % 32;
        }
        memcpy((void *)lane_get(source_row(warp, step, 1), true, lane), words, texel_bytes(format));
    }
    return step + 1;
}
