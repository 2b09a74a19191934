/* Decodes a file on the calling thread, and stores the result on the device in stream order. */
#pragma once

#include "shim/libs/nvjpeg/header.h"

/* The interleaved form of NVJPEG_OUTPUT_UNCHANGED, which is newer than the headers. */
#define OUTPUT_UNCHANGED_INTERLEAVED ((nvjpegOutputFormat_t)10)

/* The object behind nvjpegDecodeParams_t. */
struct decode_params {
    nvjpegOutputFormat_t format;
    struct region {
        int x, y, width, height; /* after the orientation is applied; 0 by 0 is the whole image */
    } region;
    bool allows_cmyk;
    nvjpegScaleFactor_t scale;
    nvjpegExifOrientation_t orientation;
};

/* A decoded image, in the planes of its output format. It is counted, since queued work and graphs
 * share it. */
struct output;

/* Whether nvJPEG decodes such a file with such parameters. */
bool output_is_possible(const struct header *header, const struct decode_params *params);

/* `flags` are the library handle's. */
nvjpegStatus_t output_decode(const unsigned char *file, size_t size, unsigned flags,
                             const struct decode_params *params, struct output **output);

/* `name` is the call's. */
nvjpegStatus_t output_submit(const char *name, struct output *output,
                             const nvjpegImage_t *destination, cudaStream_t stream);

/* Takes NULL too. */
void output_release(struct output *output);
