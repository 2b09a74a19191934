/* Arranges a decoded picture as nvJPEG's output formats ask, and copies it to the device. */
#include "shim/libs/nvjpeg/output.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"

/* A row of a plane repeats a group of samples, once for every `step.x` pixels. */
struct plane {
    struct sampling step;
    unsigned group_size;
    unsigned char components[NVJPEG_MAX_COMPONENT]; /* of each sample in a group */
    unsigned char offsets[NVJPEG_MAX_COMPONENT];    /* of each sample's pixel from the group's */
};

struct output {
    atomic_uint references;
    struct picture picture;
    struct region region;
    nvjpegExifOrientation_t orientation;
    unsigned plane_count;
    struct plane planes[NVJPEG_MAX_COMPONENT];
};

static bool is_rgb(nvjpegOutputFormat_t format)
{
    return format >= NVJPEG_OUTPUT_RGB && format <= NVJPEG_OUTPUT_BGRI;
}

static bool is_unchanged(nvjpegOutputFormat_t format)
{
    return format == NVJPEG_OUTPUT_UNCHANGED || format == OUTPUT_UNCHANGED_INTERLEAVED;
}

static bool transposes(nvjpegExifOrientation_t orientation)
{
    return orientation >= NVJPEG_ORIENTATION_TRANSPOSE;
}

bool output_is_possible(const struct header *header, const struct decode_params *params)
{
    if (header->encoding > NVJPEG_ENCODING_PROGRESSIVE_DCT_HUFFMAN || header->precision != 8)
        return false;
    nvjpegChromaSubsampling_t subsampling = header_subsampling(header);
    if (is_unchanged(params->format))
        return true;
    switch (params->format) {
    case NVJPEG_OUTPUT_UNCHANGEDI_U16: return false;
    case NVJPEG_OUTPUT_NV12: return subsampling == NVJPEG_CSS_420;
    case NVJPEG_OUTPUT_YUY2: return subsampling == NVJPEG_CSS_422;
    default: return header->components == 4 ? params->allows_cmyk : header->components != 2;
    }
}

static void add_plane(struct output *output, struct plane plane)
{
    output->planes[output->plane_count++] = plane;
}

/* A plane for each of the first components, at the resolution that it has in the file. */
static void add_stored_planes(struct output *output, const struct header *header, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned x = header->largest_factors.x / header->factors[i].x;
        unsigned y = header->largest_factors.y / header->factors[i].y;
        struct sampling step = {transposes(output->orientation) ? y : x,
                                transposes(output->orientation) ? x : y};
        add_plane(output, (struct plane){step, 1, .components = {i}});
    }
}

static void choose_planes(struct output *output, const struct header *header,
                          nvjpegOutputFormat_t format)
{
    const struct sampling full = {1, 1};
    if (format == OUTPUT_UNCHANGED_INTERLEAVED) {
        add_plane(output, (struct plane){full, header->components, .components = {0, 1, 2, 3}});
        return;
    }
    switch (format) {
    case NVJPEG_OUTPUT_UNCHANGED: add_stored_planes(output, header, header->components); break;
    case NVJPEG_OUTPUT_YUV: add_stored_planes(output, header, MIN(header->components, 3)); break;
    case NVJPEG_OUTPUT_Y: add_plane(output, (struct plane){full, .group_size = 1}); break;
    case NVJPEG_OUTPUT_RGBI:
        add_plane(output, (struct plane){full, 3, .components = {0, 1, 2}});
        break;
    case NVJPEG_OUTPUT_BGRI:
        add_plane(output, (struct plane){full, 3, .components = {2, 1, 0}});
        break;
    case NVJPEG_OUTPUT_YUY2:
        add_plane(output, (struct plane){{2, 1}, 4, {0, 1, 0, 2}, {0, 0, 1, 0}});
        break;
    case NVJPEG_OUTPUT_NV12:
        add_plane(output, (struct plane){full, .group_size = 1});
        add_plane(output, (struct plane){{2, 2}, 2, .components = {1, 2}});
        break;
    default:
        for (unsigned i = 0; i < 3; i++)
            add_plane(
                output,
                (struct plane){full, 1, .components = {format == NVJPEG_OUTPUT_BGR ? 2 - i : i}});
    }
}

/* Colour conversions that libjpeg lacks. Each works in place, on a pixel's first three samples. */

static unsigned char *samples_end(const struct picture *picture)
{
    return picture->samples + (size_t)picture->width * picture->height * picture->components;
}

/* Files hold CMYK inverted, as Adobe's programs write it. */
static void cmyk_to_rgb(const struct picture *picture)
{
    for (unsigned char *pixel = picture->samples; pixel < samples_end(picture); pixel += 4)
        for (int i = 0; i < 3; i++)
            pixel[i] = (pixel[i] * pixel[3] + 127) / 255;
}

/* JFIF's formulas. */
static void rgb_to_ycbcr(const struct picture *picture)
{
    for (unsigned char *pixel = picture->samples; pixel < samples_end(picture);
         pixel += picture->components) {
        float red = pixel[0], blue = pixel[2];
        float luma = 0.299F * red + 0.587F * (float)pixel[1] + 0.114F * blue;
        pixel[0] = (unsigned char)(luma + 0.5F);
        pixel[1] = (unsigned char)MIN((blue - luma) / 1.772F + 128.5F, 255);
        pixel[2] = (unsigned char)MIN((red - luma) / 1.402F + 128.5F, 255);
    }
}

static nvjpegStatus_t decode_picture(const unsigned char *file, size_t size, unsigned flags,
                                     const struct header *header,
                                     const struct decode_params *params, struct picture *picture)
{
    nvjpegOutputFormat_t format = params->format;
    struct decoding decoding = {
        .shrink_by = 1U << params->scale,
        .interpolates_chroma =
            is_rgb(format) && (flags & (NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION)),
        .is_strict = flags & (NVJPEG_FLAGS_BITSTREAM_STRICT),
    };
    if (header->components == 4 && !is_unchanged(format))
        decoding.color_space = COLOR_CMYK;
    else if (is_rgb(format))
        decoding.color_space = COLOR_RGB;
    else if (format == NVJPEG_OUTPUT_Y)
        decoding.color_space = COLOR_GRAY;

    enum codec_result result = codec->decode(file, size, &decoding, picture);
    REQUIRE_OR(NVJPEG_STATUS_ALLOCATOR_FAILURE, result != CODEC_NO_MEMORY);
    REQUIRE_OR(NVJPEG_STATUS_BAD_JPEG, result == CODEC_OK);
    if (decoding.color_space == COLOR_CMYK) {
        cmyk_to_rgb(picture);
        if (!is_rgb(format))
            rgb_to_ycbcr(picture);
    }
    return NVJPEG_STATUS_SUCCESS;
}

static nvjpegStatus_t choose_region(const struct header *header, const struct decode_params *params,
                                    struct region *region)
{
    unsigned width = divide_up(header->width, 1U << params->scale);
    unsigned height = divide_up(header->height, 1U << params->scale);
    const struct region whole = {0, 0, (int)(transposes(params->orientation) ? height : width),
                                 (int)(transposes(params->orientation) ? width : height)};
    *region = params->region.width ? params->region : whole;
    REQUIRE(range_fits(region->x, region->width, whole.width) &&
            range_fits(region->y, region->height, whole.height));
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t output_decode(const unsigned char *file, size_t size, unsigned flags,
                             const struct decode_params *params, struct output **out)
{
    struct header header;
    TRY(header_parse(file, size, &header));
    if (header.encoding == NVJPEG_ENCODING_LOSSLESS_HUFFMAN)
        return refuse_work(NVJPEG_STATUS_JPEG_NOT_SUPPORTED, "nvJPEG with a lossless file");
    REQUIRE_OR(NVIDIA_REFUSES_TOO(NVJPEG_STATUS_JPEG_NOT_SUPPORTED),
               output_is_possible(&header, params));

    struct output output = {.references = 1, .orientation = params->orientation};
    TRY(choose_region(&header, params, &output.region));
    TRY(decode_picture(file, size, flags, &header, params, &output.picture));
    choose_planes(&output, &header, params->format);
    *out = memcpy(xcalloc(1, sizeof output), &output, sizeof output);
    return NVJPEG_STATUS_SUCCESS;
}

void output_release(struct output *output)
{
    if (!output || --output->references)
        return;
    free(output->picture.samples);
    free(output);
}

/* Storing. */

struct store {
    struct output *output;
    nvjpegImage_t destination;
};

/* The picture as it is seen after the orientation is applied. Strides are in bytes. */
struct view {
    const unsigned char *origin;
    ptrdiff_t x_stride, y_stride;
};

static struct view view_of(const struct output *output)
{
    static const struct {
        bool from_right, from_bottom;
    } origins[] = {
        [NVJPEG_ORIENTATION_FLIP_HORIZONTAL] = {true, false},
        [NVJPEG_ORIENTATION_ROTATE_180] = {true, true},
        [NVJPEG_ORIENTATION_FLIP_VERTICAL] = {false, true},
        [NVJPEG_ORIENTATION_ROTATE_90] = {false, true},
        [NVJPEG_ORIENTATION_TRANSVERSE] = {true, true},
        [NVJPEG_ORIENTATION_ROTATE_270] = {true, false},
    };
    const struct picture *picture = &output->picture;
    const unsigned char *origin = picture->samples;
    ptrdiff_t across = picture->components, down = across * picture->width;
    if (origins[output->orientation].from_right) {
        origin += (picture->width - 1) * across;
        across = -across;
    }
    if (origins[output->orientation].from_bottom) {
        origin += (picture->height - 1) * down;
        down = -down;
    }
    struct view view = transposes(output->orientation) ? (struct view){origin, down, across}
                                                       : (struct view){origin, across, down};
    view.origin += output->region.x * view.x_stride + output->region.y * view.y_stride;
    return view;
}

static size_t row_size(const struct output *output, const struct plane *plane)
{
    return (size_t)divide_up(output->region.width, plane->step.x) * plane->group_size;
}

static void store_row(unsigned char *to, const unsigned char *from, ptrdiff_t stride,
                      unsigned width, const struct plane *plane)
{
    for (unsigned x = 0; x < width; x += plane->step.x)
        for (unsigned i = 0; i < plane->group_size; i++)
            *to++ = from[MIN(x + plane->offsets[i], width - 1) * stride + plane->components[i]];
}

static void run_store(const void *arguments)
{
    const struct store *store = arguments;
    const struct output *output = store->output;
    const struct view view = view_of(output);
    for (unsigned i = 0; i < output->plane_count; i++) {
        const struct plane *plane = &output->planes[i];
        unsigned char *row = store->destination.channel[i];
        for (unsigned y = 0; y < (unsigned)output->region.height; y += plane->step.y) {
            store_row(routine_writes(row, row_size(output, plane)), view.origin + y * view.y_stride,
                      view.x_stride, output->region.width, plane);
            row += store->destination.pitch[i];
        }
    }
}

static void retain_store(const void *arguments)
{
    ((const struct store *)arguments)->output->references++;
}

static void release_store(const void *arguments)
{
    output_release(((const struct store *)arguments)->output);
}

nvjpegStatus_t output_submit(const char *name, struct output *output,
                             const nvjpegImage_t *destination, cudaStream_t stream)
{
    REQUIRE(output && destination);
    for (unsigned i = 0; i < output->plane_count; i++)
        REQUIRE(destination->channel[i] &&
                destination->pitch[i] >= row_size(output, &output->planes[i]));
    struct libcall call = libcall_begin(&face_codes, name);
    call.stream = stream;
    const struct store store = {output, *destination};
    return libcall_submit_routine(&call, &(struct routine){name, run_store, &store, sizeof store,
                                                           retain_store, .release = release_store});
}
