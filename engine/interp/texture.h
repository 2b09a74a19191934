/* Helpers for the texture and surface handlers: looking up an object, sRGB, and the geometry of
 * cube maps. */
#pragma once

#include "engine/interp/handlers.h"
#include "engine/ir/texture.h"
#include "engine/texture.h"

static inline const void *source_row(const struct warp *warp, const struct step *step,
                                     unsigned index)
{
    return listed_row(warp, step, step->insn->dst_count + index);
}

/* Returns the object that a lane's first source names, or faults if there is none. The object's
 * memory may have been freed, so this also records the lane in case an access faults. */
const struct texture *lane_texture(struct warp *warp, const struct step *step, unsigned lane,
                                   bool is_surface);

/* Returns a table of the linear value of each byte of an sRGB channel. */
const float *srgb_to_linear(void);

/* A cube's face. Each direction is an axis, and the sign with which it counts. */
struct cube_face {
    struct cube_direction {
        int axis;
        float sign;
    } outward, along[2];
};

static const struct cube_face cube_faces[CUBE_FACES] = {
    {{0, +1}, {{2, -1}, {1, -1}}}, {{0, -1}, {{2, +1}, {1, -1}}}, {{1, +1}, {{0, +1}, {2, +1}}},
    {{1, -1}, {{0, +1}, {2, -1}}}, {{2, +1}, {{0, +1}, {1, -1}}}, {{2, -1}, {{0, -1}, {1, -1}}},
};

static inline float cube_component(const float vector[3], struct cube_direction direction)
{
    return vector[direction.axis] * direction.sign;
}

/* The face that a vector points at. On an edge, z wins over y, and y over x. */
static inline unsigned cube_face_of(const float vector[3])
{
    float x = __builtin_fabsf(vector[0]), y = __builtin_fabsf(vector[1]),
          z = __builtin_fabsf(vector[2]);
    unsigned axis = x > y && x > z ? 0 : y > z ? 1 : 2;
    return 2 * axis + (vector[axis] < 0);
}

/* The coordinate, from 0 to 1, at which a vector meets a face. */
static inline float cube_coordinate(const float vector[3], unsigned face, unsigned axis)
{
    const struct cube_face *on = &cube_faces[face];
    return (cube_component(vector, on->along[axis]) / cube_component(vector, on->outward) + 1) / 2;
}
