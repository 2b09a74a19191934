/* The interface of libaccel-jpeg.so, which calls libjpeg-turbo. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum color_space {
    COLOR_AS_STORED, /* for decoding: the file's own components */
    COLOR_GRAY,
    COLOR_RGB,
    COLOR_YCBCR,
    COLOR_CMYK,
};

/* Rows with no gaps between them, of pixels with all their components at full resolution. */
struct picture {
    unsigned width, height, components;
    unsigned char *samples;
};

struct decoding {
    enum color_space color_space;
    unsigned shrink_by;       /* 1, 2, 4 or 8 */
    bool interpolates_chroma; /* otherwise its samples are repeated */
    bool is_strict;           /* damaged data is an error */
};

struct encoding {
    enum color_space color_space; /* of the picture */
    bool is_gray;                 /* the file has luma only */
    unsigned chroma_step_x, chroma_step_y;
    int quality;
    bool is_progressive, optimizes_tables;
    unsigned restart_interval;
};

enum codec_result { CODEC_OK, CODEC_BAD_DATA, CODEC_NO_MEMORY };

/* The module's only export. The caller frees the samples or the file that a function gives it. */
struct codec {
    enum codec_result (*decode)(const unsigned char *file, size_t size,
                                const struct decoding *decoding, struct picture *picture);
    enum codec_result (*encode)(const struct picture *picture, const struct encoding *encoding,
                                char **file, size_t *size);
};
