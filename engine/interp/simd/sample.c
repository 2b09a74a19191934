/* The handler for texture fetches. Each stage decides once what the texture asks for, and then
 * loops over the warp: coordinates to indices, indices to texels, texels to channels, channels to
 * their filtered value. Lanes that differ in texture or mipmap level take turns. */
#include "engine/interp/simd/rows.h"
#include "engine/interp/texture.h"
#include "engine/ir/semantics.h"

/* Weights have eight bits after the point. */
#define WEIGHT_STEPS 256.0F

/* The index that stands for the border colour. */
enum { OUTSIDE = -1 };

typedef union {
    _Alignas(64) uint32_t bits[WARP_SIZE];
    int32_t ints[WARP_SIZE];
    float reals[WARP_SIZE];
} row;

struct color {
    row channels[MAX_CHANNELS];
};

/* One instruction, for the lanes that name the same texture. */
struct sampling {
    union texture_fetch fetch;
    const struct texture *texture;
    const row *coordinates[3], *offsets;
    row slice; /* of the layer and face */
    row on_face[2];
};

/* Along one axis: the texels on either side of a coordinate, and the weight of the second. */
struct neighbours {
    row index[2], weight;
};

INLINED uint32_t all_if(bool condition)
{
    return -(uint32_t)condition;
}

/* Clamps a value. NaN counts as 0. */
INLINED float confine(float value, float least, float most)
{
    value = value == value ? value : 0;
    return MAX(MIN(value, most), least);
}

INLINED uint32_t lanes_equal(const row *values, uint32_t value)
{
    row equal;
    EACH_LANE (i)
        equal.bits[i] = all_if(values->bits[i] == value);
    return lanes_true(equal.bits);
}

/* Addressing. */

/* Vector units do not divide integers, and these are small enough for floats. */
INLINED int32_t modulo(int32_t index, int32_t period)
{
    return index - period * (int32_t)__builtin_floorf(((float)index + 0.5F) / (float)period);
}

INLINED void apply_address_mode(row *indices, enum address_mode mode, int32_t size)
{
    int32_t *index = indices->ints;
    switch (mode) {
    case ADDRESS_WRAP:
        EACH_LANE (i)
            index[i] = modulo(index[i], size);
        break;
    case ADDRESS_MIRROR:
        EACH_LANE (i) {
            int32_t folded = modulo(index[i], 2 * size);
            index[i] = MIN(folded, 2 * size - 1 - folded);
        }
        break;
    case ADDRESS_CLAMP:
        EACH_LANE (i)
            index[i] = MAX(MIN(index[i], size - 1), 0);
        break;
    case ADDRESS_BORDER:
        EACH_LANE (i)
            index[i] = (uint32_t)index[i] < (uint32_t)size ? index[i] : OUTSIDE;
        break;
    }
}

/* Converts coordinates to texel units, and brings them near enough to the texture to fit an
 * integer. */
INLINED void scale_coordinates(const struct sampling *s, unsigned axis, float size, row *position)
{
    const struct sampler *sampler = &s->texture->sampler;
    const float *given = s->coordinates[axis]->reals;
    float scale = sampler->normalized_coordinates || s->fetch.cube ? size : 1;
    enum address_mode mode = sampler->address[axis];
    if (mode == ADDRESS_WRAP || mode == ADDRESS_MIRROR) {
        EACH_LANE (i)
            position->reals[i] = given[i] - 2 * __builtin_truncf(given[i] / 2);
        given = position->reals;
    }
    float furthest = 2 * size + 256; /* beyond what an offset can bring back */
    EACH_LANE (i)
        position->reals[i] = confine(given[i] * scale, -furthest, furthest);
}

INLINED void split_positions(const row *position, struct neighbours *found)
{
    EACH_LANE (i) {
        float from_centre = position->reals[i] - 0.5F, whole = __builtin_floorf(from_centre);
        found->index[0].ints[i] = (int32_t)whole;
        found->index[1].ints[i] = (int32_t)whole + 1;
        found->weight.reals[i] =
            __builtin_floorf((from_centre - whole) * WEIGHT_STEPS + 0.5F) / WEIGHT_STEPS;
    }
}

/* Unless `both` is set, finds only the texel that holds the coordinate, as index[0]. */
static void find_neighbours(const struct sampling *s, const struct texture_level *level,
                            unsigned axis, bool both, struct neighbours *found)
{
    int32_t size = (int32_t)level->size[axis];
    enum address_mode mode = s->texture->sampler.address[axis];
    row position;
    if (both) {
        scale_coordinates(s, axis, (float)size, &position);
        split_positions(&position, found);
        if (s->fetch.cube && s->texture->sampler.seamless)
            return; /* cross_edges takes over */
    } else if (s->fetch.integer_coordinates) {
        found->index[0] = *s->coordinates[axis];
        mode = ADDRESS_BORDER;
    } else {
        scale_coordinates(s, axis, (float)size, &position);
        EACH_LANE (i)
            found->index[0].ints[i] = (int32_t)__builtin_floorf(position.reals[i]);
    }
    for (row *index = found->index; index <= &found->index[both]; index++) {
        if (s->fetch.has_offsets)
            EACH_LANE (i)
                index->bits[i] += (uint32_t)(int8_t)(s->offsets->bits[i] >> 8 * axis);
        apply_address_mode(index, mode, size);
    }
}

/* For a seamless cube map, moves each texel that is off its face onto the adjoining face. */
static void cross_edges(int32_t size, row at[2], row *slice)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (at[0].bits[lane] < (uint32_t)size && at[1].bits[lane] < (uint32_t)size)
            continue;
        unsigned face = slice->bits[lane] % CUBE_FACES;
        const struct cube_face *from = &cube_faces[face];
        float direction[3] = {0};
        direction[from->outward.axis] = from->outward.sign * (float)size;
        for (unsigned axis = 0; axis < 2; axis++)
            direction[from->along[axis].axis] =
                from->along[axis].sign * (float)(2 * at[axis].ints[lane] + 1 - size);
        unsigned next = cube_face_of(direction);
        slice->bits[lane] += next - face;
        for (unsigned axis = 0; axis < 2; axis++)
            at[axis].ints[lane] = (int32_t)confine(
                cube_coordinate(direction, next, axis) * (float)size, 0, (float)size - 1);
    }
}

/* Reading. */

/* Blocks are seldom narrower than this, and their rows often fetch rows of texels. */
enum { RUN = 8 };

struct places {
    const row *x, *y, *slice;
};

/* Loads `count` consecutive texels, starting at the texel of lane `first`. */
INLINED void load_run(struct texture_level level, struct places at, unsigned bytes, size_t first,
                      size_t count, row *restrict words)
{
    const char *texel = level.texels + (size_t)at.x->bits[first] * bytes +
                        (size_t)at.y->bits[first] * level.row_pitch +
                        at.slice->bits[first] * level.slice_pitch;
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; 4 * word < bytes; word++)
            words[word].bits[first + i] = bytes == 1 ? ((const uint8_t *)texel)[i]
                                          : bytes == 2
                                              ? ((const uint16_t *)texel)[i]
                                              : ((const uint32_t *)texel)[i * bytes / 4 + word];
}

/* Whether each group of RUN lanes goes along a row texel by texel. */
INLINED bool come_in_runs(const struct places *at)
{
    typedef int32_t run __attribute__((vector_size(RUN * sizeof(int32_t))));
    static const run steps = {0, 1, 2, 3, 4, 5, 6, 7};
    _Alignas(64) run breaks[WARP_SIZE / RUN];
    for (size_t i = 0; i < COUNT_OF(breaks); i++) {
        run x = ((const run *)at->x)[i], y = ((const run *)at->y)[i],
            slice = ((const run *)at->slice)[i];
        breaks[i] = (x ^ (x[0] + steps)) | (y ^ y[0]) | (slice ^ slice[0]);
    }
    simd_longs any = {0};
    for (size_t i = 0; i < sizeof breaks / SIMD_BYTES; i++)
        any |= ((const simd_longs *)breaks)[i];
    return simd_is_zero(any);
}

INLINED void load_texels(struct texture_level level, struct places at, uint32_t lanes,
                         unsigned bytes, row *words)
{
    if (lanes == ALL_LANES && come_in_runs(&at))
        for (size_t lane = 0; lane < WARP_SIZE; lane += RUN)
            load_run(level, at, bytes, lane, RUN, words);
    else
        EACH_BIT (lane, lanes)
            load_run(level, at, bytes, lane, 1, words);
}

INLINED void decode_channel(const struct texture *texture, unsigned channel, const row *words,
                            row *value)
{
    struct texel_format format = texture->format;
    unsigned first_bit = channel * format.bits, spare = 32 - channel_bits(format, channel);
    unsigned above = spare - first_bit % 32;
    const uint32_t *word = words[first_bit / 32].bits;
    if (format.kind == CHANNEL_SIGNED)
        EACH_LANE (i)
            value->ints[i] = (int32_t)(word[i] << above) >> spare;
    else
        EACH_LANE (i)
            value->bits[i] = word[i] << above >> spare;

    if (texture->sampler.srgb && channel < 3) {
        const float *linear = srgb_to_linear();
        EACH_LANE (i)
            value->reals[i] = linear[value->ints[i]];
    } else if (format.normalized) {
        float one = channel_one(format, channel);
        EACH_LANE (i)
            value->reals[i] = MAX((float)value->ints[i] / one, -1.0F);
    } else if (format.kind == CHANNEL_FLOAT && format.bits == 16) {
        EACH_LANE (i)
            value->reals[i] = f32_from_f16(value->bits[i]);
    }
}

/* Sets the channels that the texture has. Other lanes than `lanes` touch no memory. */
static void read_texels(const struct texture *texture, const struct texture_level *level,
                        const struct places *at, uint32_t lanes, struct color *color)
{
    row inside, words[MAX_CHANNELS];
    EACH_LANE (i)
        inside.bits[i] = all_if((at->x->ints[i] | at->y->ints[i] | at->slice->ints[i]) >= 0);
    lanes &= lanes_true(inside.bits);
    if (lanes != ALL_LANES)
        memset(words, 0, sizeof words);

    switch (texel_bytes(texture->format)) {
    case 1: load_texels(*level, *at, lanes, 1, words); break;
    case 2: load_texels(*level, *at, lanes, 2, words); break;
    case 4: load_texels(*level, *at, lanes, 4, words); break;
    case 8: load_texels(*level, *at, lanes, 8, words); break;
    default: load_texels(*level, *at, lanes, 16, words); break;
    }
    for (unsigned channel = 0; channel < texture->format.channels; channel++) {
        row *value = &color->channels[channel];
        uint32_t border = texture->sampler.border[channel];
        decode_channel(texture, channel, words, value);
        EACH_LANE (i)
            value->bits[i] = (value->bits[i] & inside.bits[i]) | (border & ~inside.bits[i]);
    }
}

/* `corner` has a bit for each axis, which picks one of its neighbours. */
static void read_corner(const struct sampling *s, const struct texture_level *level,
                        const struct neighbours *axes, unsigned corner, uint32_t lanes,
                        struct color *color)
{
    static const row zeros;
    const row *at[] = {&zeros, &zeros, &s->slice};
    for (unsigned axis = 0; axis < s->fetch.dimensions; axis++)
        at[axis] = &axes[axis].index[corner >> axis & 1];
    if (s->fetch.cube && s->texture->sampler.seamless) {
        row crossed[] = {*at[0], *at[1], s->slice};
        cross_edges((int32_t)level->size[0], crossed, &crossed[2]);
        read_texels(s->texture, level, &(struct places){crossed, crossed + 1, crossed + 2}, lanes,
                    color);
    } else {
        read_texels(s->texture, level, &(struct places){at[0], at[1], at[2]}, lanes, color);
    }
}

/* The channels that a texture lacks are 0, but for an alpha of 1. */
INLINED void complete_color(struct texel_format format, struct color *color)
{
    uint32_t one = reads_as_float(format) ? AS(U32, 1.0F) : 1;
    for (unsigned channel = format.channels; channel < MAX_CHANNELS; channel++)
        EACH_LANE (i)
            color->channels[channel].bits[i] = channel == 3 ? one : 0;
}

/* Blending. */

/* Exact in a double, so that a blend of equal texels is that texel. A texel without weight has no
 * effect, even if it is not finite. */
INLINED double weighted(float value, float weight)
{
    return (double)(weight != 0 ? value : 0) * weight;
}

/* Linear filtering. Along an axis on which all lanes are at the centres of texels, the second
 * neighbours are left out. */
static void blend_corners(const struct sampling *s, const struct texture_level *level,
                          const struct neighbours *axes, uint32_t lanes, struct color *color)
{
    unsigned channels = s->texture->format.channels, between = 0;
    for (unsigned axis = 0; axis < s->fetch.dimensions; axis++)
        between |= (unsigned)((lanes & ~lanes_equal(&axes[axis].weight, 0)) != 0) << axis;
    if (!between) {
        read_corner(s, level, axes, 0, lanes, color);
        for (unsigned channel = 0; channel < channels; channel++)
            EACH_LANE (i)
                color->channels[channel].reals[i] += 0.0F; /* treats -0 and NaN as blending would */
        return;
    }
    _Alignas(64) double sums[MAX_CHANNELS][WARP_SIZE];
    for (unsigned corner = 0; corner <= between; corner++) {
        if (corner & ~between)
            continue;
        row weight;
        EACH_LANE (i)
            weight.reals[i] = 1;
        for (unsigned axis = 0; axis < s->fetch.dimensions; axis++) {
            float opposite = corner >> axis & 1 ? 0 : 1;
            EACH_LANE (i)
                weight.reals[i] *= __builtin_fabsf(axes[axis].weight.reals[i] - opposite);
        }
        read_corner(s, level, axes, corner, lanes, color);
        for (unsigned channel = 0; channel < channels; channel++)
            EACH_LANE (i)
                sums[channel][i] = (corner ? sums[channel][i] : 0) +
                                   weighted(color->channels[channel].reals[i], weight.reals[i]);
    }
    for (unsigned channel = 0; channel < channels; channel++)
        EACH_LANE (i)
            color->channels[channel].reals[i] = (float)sums[channel][i];
}

static void gather_corners(const struct sampling *s, const struct texture_level *level,
                           const struct neighbours *axes, uint32_t lanes, struct color *color)
{
    static const unsigned counterclockwise[] = {2, 3, 1, 0};
    struct color texel;
    complete_color(s->texture->format, &texel);
    for (unsigned i = 0; i < COUNT_OF(counterclockwise); i++) {
        read_corner(s, level, axes, counterclockwise[i], lanes, &texel);
        color->channels[i] = texel.channels[s->fetch.channel];
    }
}

static void sample_level(const struct sampling *s, const struct texture_level *level,
                         uint32_t lanes, struct color *color)
{
    bool blends = s->texture->sampler.blends_texels && !s->fetch.integer_coordinates;
    struct neighbours axes[3];
    for (unsigned axis = 0; axis < s->fetch.dimensions; axis++)
        find_neighbours(s, level, axis, blends || s->fetch.gathers, &axes[axis]);
    if (s->fetch.gathers) {
        gather_corners(s, level, axes, lanes, color);
        return;
    }
    if (blends)
        blend_corners(s, level, axes, lanes, color);
    else
        read_corner(s, level, axes, 0, lanes, color);
    complete_color(s->texture->format, color);
}

INLINED void merge_color(struct color *color, const struct color *part, uint32_t lanes)
{
    for (unsigned channel = 0; channel < MAX_CHANNELS; channel++)
        blend(&color->channels[channel], &part->channels[channel], false, lanes);
}

/* Samples each lane from its own mipmap level. */
static void sample_levels(const struct sampling *s, const row *levels, uint32_t lanes,
                          struct color *color)
{
    *color = (struct color){0};
    while (lanes) {
        uint32_t level = levels->bits[__builtin_ctz(lanes)];
        uint32_t alike = lanes & lanes_equal(levels, level);
        struct color part;
        sample_level(s, &s->texture->levels[level], alike, &part);
        merge_color(color, &part, alike);
        lanes &= ~alike;
    }
}

static void sample_mipmap(const struct sampling *s, const float *wanted, uint32_t lanes,
                          struct color *color)
{
    const struct sampler *sampler = &s->texture->sampler;
    float steps = sampler->blends_levels ? WEIGHT_STEPS : 1;
    float last = (float)(s->texture->level_count - 1);
    row finer, coarser, weight;
    EACH_LANE (i) {
        float allowed =
            confine(wanted[i] + sampler->level_bias, sampler->min_level, sampler->max_level);
        float level = __builtin_floorf(confine(allowed, 0, last) * steps + 0.5F) / steps;
        finer.ints[i] = (int32_t)level;
        coarser.ints[i] = finer.ints[i] + 1;
        weight.reals[i] = level - (float)finer.ints[i];
    }
    sample_levels(s, &finer, lanes, color);

    uint32_t between = lanes & ~lanes_equal(&weight, 0);
    if (!between)
        return;
    struct color other;
    sample_levels(s, &coarser, between, &other);
    for (unsigned channel = 0; channel < s->texture->format.channels; channel++) {
        float *value = color->channels[channel].reals;
        EACH_LANE (i)
            value[i] = (float)(weighted(value[i], 1 - weight.reals[i]) +
                               weighted(other.channels[channel].reals[i], weight.reals[i]));
    }
}

/* The instruction. */

static void choose_slices(struct sampling *s, const row *layers)
{
    uint32_t faces = s->fetch.cube ? CUBE_FACES : 1, last = s->texture->layers / faces - 1;
    EACH_LANE (i)
        s->slice.bits[i] = MIN(layers->bits[i], last) * faces;
    if (!s->fetch.cube)
        return;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        float direction[3];
        for (unsigned axis = 0; axis < 3; axis++)
            direction[axis] = s->coordinates[axis]->reals[lane];
        unsigned face = cube_face_of(direction);
        s->slice.bits[lane] += face;
        for (unsigned axis = 0; axis < 2; axis++)
            s->on_face[axis].reals[lane] = cube_coordinate(direction, face, axis);
    }
    s->coordinates[0] = &s->on_face[0];
    s->coordinates[1] = &s->on_face[1];
}

/* Samples for those of `lanes` that name the same texture as the first, and returns those lanes. */
static uint32_t sample_texture(struct warp *warp, const struct step *step, uint32_t lanes,
                               struct color *color)
{
    unsigned first = __builtin_ctz(lanes);
    const uint64_t *handles = source_row(warp, step, FETCH_HANDLE);
    row same;
    EACH_LANE (i)
        same.bits[i] = all_if(handles[i] == handles[first]);
    lanes &= lanes_true(same.bits);

    struct sampling s;
    s.fetch.imm = step->insn->imm;
    s.texture = lane_texture(warp, step, first, false);
    if (s.fetch.cube && !s.texture->is_cube)
        warp_fault(warp, step, first, FAULT_ILLEGAL_INSTRUCTION, 0);
    s.offsets = source_row(warp, step, FETCH_OFFSETS);
    for (unsigned axis = 0; axis < 3; axis++)
        s.coordinates[axis] = source_row(warp, step, FETCH_X + axis);
    choose_slices(&s, source_row(warp, step, FETCH_LAYER));
    if (s.fetch.picks_level && s.texture->level_count > 1)
        sample_mipmap(&s, source_row(warp, step, FETCH_LEVEL), lanes, color);
    else
        sample_level(&s, s.texture->levels, lanes, color);
    return lanes;
}

static const struct step *run_texture(struct warp *warp, const struct step *step)
{
    struct color color, part;
    uint32_t waiting = warp->active & ~sample_texture(warp, step, warp->active, &color);
    while (waiting) {
        uint32_t served = sample_texture(warp, step, waiting, &part);
        merge_color(&color, &part, served);
        waiting &= ~served;
    }
    for (unsigned channel = 0; channel < MAX_CHANNELS; channel++)
        WRITE_ROW(warp, listed_row(warp, step, channel), uint32_t, color.channels[channel].bits[i]);
    return step + 1;
}

/* One channel of tex1Dfetch(), whose texels are whole words. */
INLINED void fetch_words(struct warp *warp, const struct step *step, const struct texture *texture,
                         unsigned channel)
{
    const uint32_t *texels = (const uint32_t *)texture->levels->texels + channel;
    const uint32_t *x = source_row(warp, step, FETCH_X);
    uint32_t size = texture->levels->size[0], lanes = warp->active;
    uint32_t border = texture->sampler.border[channel], channels = texture->format.channels;
    row inside, indices, words;
    EACH_LANE (i) {
        inside.bits[i] = all_if(x[i] < size) & all_if(lanes & lane_bits[i]);
        indices.bits[i] = (x[i] & inside.bits[i]) * channels;
    }
    EACH_LANE (i)
        words.bits[i] = texels[indices.bits[i]];
    WRITE_ROW(warp, listed_row(warp, step, channel), uint32_t,
              (words.bits[i] & inside.bits[i]) | (border & ~inside.bits[i]));
}

/* tex1Dfetch() is nearly always a plain load with a bound, which needs none of the stages. */
static const struct step *run_linear_fetch(struct warp *warp, const struct step *step)
{
    unsigned first = __builtin_ctz(warp->active);
    const uint64_t *handles = source_row(warp, step, FETCH_HANDLE);
    uint64_t differences = 0;
    EACH_LANE (i)
        differences |= handles[i] ^ handles[first];
    const struct texture *texture = lane_texture(warp, step, first, false);
    struct texel_format format = texture->format;
    if (differences || format.bits != 32 || format.normalized || texture->layers > 1)
        return run_texture(warp, step);
    uint32_t one = reads_as_float(format) ? AS(U32, 1.0F) : 1;
    for (unsigned channel = 0; channel < format.channels; channel++)
        fetch_words(warp, step, texture, channel);
    for (unsigned channel = format.channels; channel < MAX_CHANNELS; channel++)
        WRITE_ROW(warp, listed_row(warp, step, channel), uint32_t, channel == 3 ? one : 0);
    return step + 1;
}

handler *IN_THIS_SET(sample)(const struct ir_insn *insn)
{
    union texture_fetch fetch = {insn->imm};
    bool is_linear = fetch.dimensions == 1 && fetch.integer_coordinates && !fetch.picks_level &&
                     !fetch.has_offsets;
    return insn->op != OP_TEXTURE ? NULL : is_linear ? run_linear_fetch : run_texture;
}
