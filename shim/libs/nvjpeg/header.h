/* Reads the markers at the start of a JPEG file. libjpeg cannot serve here, since it rejects the
 * lossless and 12-bit files that nvJPEG describes, and knows nothing of Exif. */
#pragma once

#include "shim/libs/nvjpeg/library.h"

/* How many pixels share one sample, along each axis. */
struct sampling {
    unsigned x, y;
};

struct header {
    nvjpegJpegEncoding_t encoding; /* the frame's marker */
    unsigned precision, width, height, components;
    struct sampling factors[NVJPEG_MAX_COMPONENT], largest_factors;
    nvjpegExifOrientation_t orientation;
};

/* The object behind nvjpegJpegStream_t. */
struct bitstream {
    struct header header;
    unsigned char *file; /* a copy; NULL if only the header was parsed */
    size_t size;
};

extern const struct handle_type bitstream_type;

nvjpegStatus_t header_parse(const unsigned char *file, size_t size, struct header *header);

nvjpegChromaSubsampling_t header_subsampling(const struct header *header);

/* {0, 0} if there is no such subsampling. */
struct sampling sampling_of(nvjpegChromaSubsampling_t subsampling);

static inline unsigned divide_up(unsigned size, unsigned step)
{
    return (size + step - 1) / step;
}
