/* Parses a JPEG file's header, and implements the calls that describe a file. */
#include "shim/libs/nvjpeg/header.h"

#include <stdlib.h>

enum {
    MARKER_TEM = 0x01,
    MARKER_SOF0 = 0xc0,
    MARKER_DHT = 0xc4,
    MARKER_JPG = 0xc8,
    MARKER_DAC = 0xcc,
    MARKER_SOF15 = 0xcf,
    MARKER_RST0 = 0xd0,
    MARKER_SOI = 0xd8,
    MARKER_EOI = 0xd9,
    MARKER_SOS = 0xda,
    MARKER_APP1 = 0xe1,
    MARKER_PREFIX = 0xff,
};

struct bytes {
    const unsigned char *start;
    size_t size;
    bool is_little_endian;
};

/* 0 if the number is not within the bytes. */
static unsigned number_at(struct bytes bytes, size_t offset, size_t size)
{
    unsigned value = 0;
    for (size_t i = 0; i < size && range_fits(offset, size, bytes.size); i++)
        value = value << 8 | bytes.start[offset + (bytes.is_little_endian ? size - 1 - i : i)];
    return value;
}

static void parse_exif(struct bytes segment, struct header *header)
{
    enum { SIGNATURE_SIZE = 6, ENTRY_SIZE = 12, TAG_ORIENTATION = 0x112 };
    if (segment.size <= SIGNATURE_SIZE || memcmp(segment.start, "Exif\0", SIGNATURE_SIZE) != 0)
        return;
    struct bytes tiff = {segment.start + SIGNATURE_SIZE, segment.size - SIGNATURE_SIZE,
                         segment.start[SIGNATURE_SIZE] == 'I'};
    size_t directory = number_at(tiff, 4, 4);
    for (size_t i = 0; i < number_at(tiff, directory, 2); i++) {
        size_t entry = directory + 2 + i * ENTRY_SIZE;
        unsigned value = number_at(tiff, entry + 8, 2);
        if (number_at(tiff, entry, 2) == TAG_ORIENTATION && value <= NVJPEG_ORIENTATION_ROTATE_270)
            header->orientation = value;
    }
}

static nvjpegStatus_t parse_frame(struct bytes segment, struct header *header)
{
    header->precision = number_at(segment, 0, 1);
    header->height = number_at(segment, 1, 2);
    header->width = number_at(segment, 3, 2);
    header->components = number_at(segment, 5, 1);
    REQUIRE_OR(NVJPEG_STATUS_BAD_JPEG, header->width && header->height && header->components);
    REQUIRE_OR(NVIDIA_REFUSES_TOO(NVJPEG_STATUS_JPEG_NOT_SUPPORTED),
               header->components <= NVJPEG_MAX_COMPONENT);
    for (unsigned i = 0; i < header->components; i++) {
        unsigned both = number_at(segment, 7 + 3 * i, 1), x = both >> 4, y = both & 15;
        REQUIRE_OR(NVJPEG_STATUS_BAD_JPEG, x >= 1 && x <= 4 && y >= 1 && y <= 4);
        header->factors[i] = (struct sampling){x, y};
        header->largest_factors.x = MAX(header->largest_factors.x, x);
        header->largest_factors.y = MAX(header->largest_factors.y, y);
    }
    return NVJPEG_STATUS_SUCCESS;
}

static bool starts_frame(unsigned marker)
{
    return marker >= MARKER_SOF0 && marker <= MARKER_SOF15 && marker != MARKER_DHT &&
           marker != MARKER_JPG && marker != MARKER_DAC;
}

nvjpegStatus_t header_parse(const unsigned char *file, size_t size, struct header *header)
{
    REQUIRE(file && size);
    const struct bytes bytes = {file, size, false};
    REQUIRE_OR(NVJPEG_STATUS_BAD_JPEG, number_at(bytes, 0, 2) == (MARKER_PREFIX << 8 | MARKER_SOI));
    *header = (struct header){0};
    for (size_t at = 2; at + 1 < size;) {
        unsigned marker = file[at + 1], length = number_at(bytes, at + 2, 2);
        if (file[at] != MARKER_PREFIX || marker == MARKER_PREFIX || marker <= MARKER_TEM ||
            (marker >= MARKER_RST0 && marker <= MARKER_SOI)) {
            at++;
            continue;
        }
        if (marker == MARKER_SOS || marker == MARKER_EOI || length < 2 ||
            !range_fits(at + 2, length, size))
            break;
        const struct bytes segment = {file + at + 4, length - 2, false};
        if (marker == MARKER_APP1)
            parse_exif(segment, header);
        if (starts_frame(marker) && !header->encoding) {
            header->encoding = marker;
            TRY(parse_frame(segment, header));
        }
        at += 2 + length;
    }
    REQUIRE_OR(NVJPEG_STATUS_BAD_JPEG, header->encoding);
    return NVJPEG_STATUS_SUCCESS;
}

struct sampling sampling_of(nvjpegChromaSubsampling_t subsampling)
{
    static const struct sampling samplings[] = {
        [NVJPEG_CSS_444] = {1, 1},  [NVJPEG_CSS_422] = {2, 1},  [NVJPEG_CSS_420] = {2, 2},
        [NVJPEG_CSS_440] = {1, 2},  [NVJPEG_CSS_411] = {4, 1},  [NVJPEG_CSS_410] = {4, 2},
        [NVJPEG_CSS_GRAY] = {1, 1}, [NVJPEG_CSS_410V] = {2, 4},
    };
    return (size_t)subsampling < COUNT_OF(samplings) ? samplings[subsampling]
                                                     : (struct sampling){0};
}

nvjpegChromaSubsampling_t header_subsampling(const struct header *header)
{
    const struct sampling *factors = header->factors;
    if (header->components == 1)
        return NVJPEG_CSS_GRAY;
    if (header->components != 3 || factors[1].x != factors[2].x || factors[1].y != factors[2].y)
        return NVJPEG_CSS_UNKNOWN;
    for (nvjpegChromaSubsampling_t each = NVJPEG_CSS_444; each <= NVJPEG_CSS_410V; each++)
        if (factors[0].x == factors[1].x * sampling_of(each).x &&
            factors[0].y == factors[1].y * sampling_of(each).y)
            return each;
    return NVJPEG_CSS_UNKNOWN;
}

/* 0 by 0 for a component that the file lacks. */
static void measure_component(const struct header *header, unsigned index, unsigned *width,
                              unsigned *height)
{
    *width = divide_up(header->width * header->factors[index].x, header->largest_factors.x);
    *height = divide_up(header->height * header->factors[index].y, header->largest_factors.y);
}

nvjpegStatus_t jpg_nvjpegGetImageInfo(nvjpegHandle_t handle, const unsigned char *file, size_t size,
                                      int *components, nvjpegChromaSubsampling_t *subsampling,
                                      int *widths, int *heights)
{
    REQUIRE(typed_handle_find(&library_type, handle) && components && subsampling && widths &&
            heights);
    struct header header;
    TRY(header_parse(file, size, &header));
    *components = (int)header.components;
    *subsampling = header_subsampling(&header);
    for (unsigned i = 0; i < NVJPEG_MAX_COMPONENT; i++)
        measure_component(&header, i, (unsigned *)&widths[i], (unsigned *)&heights[i]);
    return NVJPEG_STATUS_SUCCESS;
}

/* Bitstream objects. */

static void release_bitstream(void *object)
{
    free(((struct bitstream *)object)->file);
    free(object);
}

const struct handle_type bitstream_type = {"nvjpegJpegStream_t", sizeof(struct bitstream),
                                           release_bitstream};

nvjpegStatus_t jpg_nvjpegJpegStreamCreate(nvjpegHandle_t library, nvjpegJpegStream_t *handle)
{
    return library_create_object(library, &bitstream_type, NULL, handle);
}

nvjpegStatus_t jpg_nvjpegJpegStreamDestroy(nvjpegJpegStream_t handle)
{
    return destroy_object(&bitstream_type, handle);
}

nvjpegStatus_t jpg_nvjpegJpegStreamParseHeader(nvjpegHandle_t library, const unsigned char *file,
                                               size_t size, nvjpegJpegStream_t handle)
{
    REQUIRE(typed_handle_find(&library_type, library));
    FIND(bitstream, bitstream, handle);
    free(bitstream->file);
    *bitstream = (struct bitstream){0};
    struct header header;
    TRY(header_parse(file, size, &header));
    bitstream->header = header;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamParse(nvjpegHandle_t library, const unsigned char *file,
                                         size_t size, UNUSED int save_metadata,
                                         UNUSED int save_stream, nvjpegJpegStream_t handle)
{
    TRY(jpg_nvjpegJpegStreamParseHeader(library, file, size, handle));
    FIND(bitstream, bitstream, handle);
    bitstream->file = malloc(size);
    REQUIRE_OR(NVJPEG_STATUS_ALLOCATOR_FAILURE, bitstream->file);
    memcpy(bitstream->file, file, size);
    bitstream->size = size;
    return NVJPEG_STATUS_SUCCESS;
}

/* Stores an expression of `header`, the header that a bitstream has parsed. */
#define ANSWER(handle, out, expression)               \
    FIND(bitstream, bitstream, handle);               \
    const struct header *header = &bitstream->header; \
    REQUIRE(header->encoding && (out));               \
    *(out) = (expression)

nvjpegStatus_t jpg_nvjpegJpegStreamGetJpegEncoding(nvjpegJpegStream_t handle,
                                                   nvjpegJpegEncoding_t *encoding)
{
    ANSWER(handle, encoding,
           header->encoding <= NVJPEG_ENCODING_LOSSLESS_HUFFMAN ? header->encoding
                                                                : NVJPEG_ENCODING_UNKNOWN);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetFrameDimensions(nvjpegJpegStream_t handle, unsigned *width,
                                                      unsigned *height)
{
    REQUIRE(height);
    ANSWER(handle, width, header->width);
    *height = header->height;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetComponentsNum(nvjpegJpegStream_t handle, unsigned *count)
{
    ANSWER(handle, count, header->components);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetComponentDimensions(nvjpegJpegStream_t handle, unsigned index,
                                                          unsigned *width, unsigned *height)
{
    FIND(bitstream, bitstream, handle);
    REQUIRE(index < bitstream->header.components && width && height);
    measure_component(&bitstream->header, index, width, height);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetExifOrientation(nvjpegJpegStream_t handle,
                                                      nvjpegExifOrientation_t *orientation)
{
    ANSWER(handle, orientation, header->orientation);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetSamplePrecision(nvjpegJpegStream_t handle,
                                                      unsigned *precision)
{
    ANSWER(handle, precision, header->precision);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegJpegStreamGetChromaSubsampling(nvjpegJpegStream_t handle,
                                                        nvjpegChromaSubsampling_t *subsampling)
{
    ANSWER(handle, subsampling, header_subsampling(header));
    return NVJPEG_STATUS_SUCCESS;
}
