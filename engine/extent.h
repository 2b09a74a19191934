/* Converts between linear indices and (x, y, z) positions in a block or a grid. x changes
 * fastest. */
#pragma once

#include "engine/engine.h"

static inline uint64_t extent_volume(struct extent size)
{
    return (uint64_t)size.x * size.y * size.z;
}

static inline struct extent extent_position(struct extent size, uint64_t index)
{
    return (struct extent){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                           (uint32_t)(index / size.x / size.y)};
}

static inline void extent_advance(struct extent *position, struct extent size)
{
    if (++position->x < size.x)
        return;
    position->x = 0;
    if (++position->y < size.y)
        return;
    position->y = 0;
    position->z++;
}
