/* The operands and immediates of the IR's texture and surface operations. */
#pragma once

#include "base/macros.h"

enum {
    /* The sources of OP_TEXTURE. The offsets are a signed byte for each axis. */
    FETCH_HANDLE,
    FETCH_X,
    FETCH_LAYER = FETCH_X + 3,
    FETCH_LEVEL,
    FETCH_OFFSETS,
    FETCH_SOURCES,
};

/* For OP_TEXTURE and OP_TEXTURE_LEVEL. */
union texture_fetch {
    int64_t imm;
    struct {
        uint8_t dimensions; /* 2 for a cube, whose three coordinates are a direction */
        bool cube, layered;
        bool integer_coordinates;
        bool picks_level, has_offsets;
        bool gathers; /* one channel of four texels, instead of four channels */
        uint8_t channel;
    };
};

enum surface_bounds { BOUNDS_TRAP, BOUNDS_CLAMP, BOUNDS_ZERO };

/* For OP_SURFACE. Under BOUNDS_ZERO, a place outside the surface has the address 0. */
union surface_access {
    int64_t imm;
    struct {
        uint8_t bytes;  /* 0 for one texel */
        uint8_t bounds; /* a surface_bounds */
        bool x_in_bytes;
    };
};

enum texture_attribute {
    ATTRIBUTE_WIDTH,
    ATTRIBUTE_HEIGHT,
    ATTRIBUTE_DEPTH,
    ATTRIBUTE_DATA_TYPE,
    ATTRIBUTE_CHANNEL_ORDER,
    ATTRIBUTE_ARRAY_SIZE,
    ATTRIBUTE_NORMALIZED_COORDINATES,
    ATTRIBUTE_LEVELS,
    ATTRIBUTE_SAMPLES,
    ATTRIBUTE_FILTER,
    ATTRIBUTE_ADDRESS_X,
    ATTRIBUTE_ADDRESS_Y,
    ATTRIBUTE_ADDRESS_Z,
    ATTRIBUTE_IS_LINEAR,
    ATTRIBUTE_IS_SIGNED,
};

/* For OP_TEXTURE_QUERY. */
union texture_query {
    int64_t imm;
    struct {
        uint8_t attribute; /* a texture_attribute */
        bool of_surface;
    };
};
