/* nvJPEG's encoder. The image is compressed in stream order, and the file is kept in the encoder's
 * state until the program retrieves it. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/stream/submit.h"
#include "shim/libs/nvjpeg/header.h"

enum { MAX_SIDE = 65500, DEFAULT_QUALITY = 70 };

/* It is counted, since queued work may outlive the encoder's state. */
struct encoded_file {
    atomic_uint references;
    char *bytes;
    size_t size;
};

struct encoder {
    struct encoded_file *file; /* of the latest image, or NULL */
};

struct encode_params {
    struct encoding encoding;
    nvjpegChromaSubsampling_t subsampling;
};

static void release_file(struct encoded_file *file)
{
    if (!file || --file->references)
        return;
    free(file->bytes);
    free(file);
}

static void release_encoder(void *encoder)
{
    release_file(((struct encoder *)encoder)->file);
    free(encoder);
}

static const struct handle_type encoder_type = {"nvjpegEncoderState_t", sizeof(struct encoder),
                                                release_encoder};
static const struct handle_type encode_params_type = {"nvjpegEncoderParams_t",
                                                      sizeof(struct encode_params), free};

/* States and parameters. */

nvjpegStatus_t jpg_nvjpegEncoderStateCreate(nvjpegHandle_t library, nvjpegEncoderState_t *handle,
                                            UNUSED cudaStream_t stream)
{
    return library_create_object(library, &encoder_type, NULL, handle);
}

nvjpegStatus_t jpg_nvjpegEncoderStateCreateWithBackend(nvjpegHandle_t library,
                                                       nvjpegEncoderState_t *handle,
                                                       nvjpegEncBackend_t backend,
                                                       cudaStream_t stream)
{
    REQUIRE(backend <= NVJPEG_ENC_BACKEND_HARDWARE);
    return jpg_nvjpegEncoderStateCreate(library, handle, stream);
}

nvjpegStatus_t jpg_nvjpegEncoderStateDestroy(nvjpegEncoderState_t handle)
{
    return destroy_object(&encoder_type, handle);
}

nvjpegStatus_t jpg_nvjpegEncoderParamsCreate(nvjpegHandle_t library, nvjpegEncoderParams_t *handle,
                                             UNUSED cudaStream_t stream)
{
    const struct encode_params params = {{.quality = DEFAULT_QUALITY}, NVJPEG_CSS_444};
    return library_create_object(library, &encode_params_type, &params, handle);
}

nvjpegStatus_t jpg_nvjpegEncoderParamsDestroy(nvjpegEncoderParams_t handle)
{
    return destroy_object(&encode_params_type, handle);
}

nvjpegStatus_t jpg_nvjpegEncoderParamsSetQuality(nvjpegEncoderParams_t handle, int quality,
                                                 UNUSED cudaStream_t stream)
{
    FIND(params, encode_params, handle);
    REQUIRE(quality >= 1 && quality <= 100);
    params->encoding.quality = quality;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncoderParamsSetEncoding(nvjpegEncoderParams_t handle,
                                                  nvjpegJpegEncoding_t encoding,
                                                  UNUSED cudaStream_t stream)
{
    FIND(params, encode_params, handle);
    bool is_progressive = encoding == NVJPEG_ENCODING_PROGRESSIVE_DCT_HUFFMAN;
    REQUIRE(is_progressive || encoding == NVJPEG_ENCODING_BASELINE_DCT);
    params->encoding.is_progressive = is_progressive;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncoderParamsSetOptimizedHuffman(nvjpegEncoderParams_t handle,
                                                          int optimizes, UNUSED cudaStream_t stream)
{
    FIND(params, encode_params, handle);
    params->encoding.optimizes_tables = optimizes;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncoderParamsSetSamplingFactors(nvjpegEncoderParams_t handle,
                                                         nvjpegChromaSubsampling_t subsampling,
                                                         UNUSED cudaStream_t stream)
{
    FIND(params, encode_params, handle);
    REQUIRE(sampling_of(subsampling).x);
    params->subsampling = subsampling;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncoderParamsSetRestartInterval(nvjpegEncoderParams_t handle,
                                                         unsigned interval,
                                                         UNUSED cudaStream_t stream)
{
    FIND(params, encode_params, handle);
    REQUIRE(interval <= UINT16_MAX);
    params->encoding.restart_interval = interval;
    return NVJPEG_STATUS_SUCCESS;
}

static bool is_size(int width, int height)
{
    return width > 0 && height > 0 && width <= MAX_SIDE && height <= MAX_SIDE;
}

/* No sample takes more than two bytes, and the image is padded to whole units of blocks. */
nvjpegStatus_t jpg_nvjpegEncodeGetBufferSize(nvjpegHandle_t library, nvjpegEncoderParams_t params,
                                             int width, int height, size_t *size)
{
    enum { LARGEST_UNIT = 32, MARKERS_SIZE = 2048 };
    REQUIRE(typed_handle_find(&library_type, library) &&
            typed_handle_find(&encode_params_type, params) && is_size(width, height) && size);
    *size = align_up(width, LARGEST_UNIT) * align_up(height, LARGEST_UNIT) * 3 * 2 + MARKERS_SIZE;
    return NVJPEG_STATUS_SUCCESS;
}

/* Encoding. */

/* Where one component of the source lies. */
struct component {
    unsigned channel, offset, stride;
    struct sampling step;
};

struct compression {
    struct encoded_file *file; /* comes first, for retain() and release() */
    struct encoding encoding;
    struct picture picture; /* without its samples */
    nvjpegImage_t source;
    struct component components[3];
};

static void retain(const void *arguments)
{
    (*(struct encoded_file *const *)arguments)->references++;
}

static void release(const void *arguments)
{
    release_file(*(struct encoded_file *const *)arguments);
}

static size_t row_size(const struct compression *compression, const struct component *component)
{
    return (size_t)divide_up(compression->picture.width, component->step.x) * component->stride;
}

/* Chroma is repeated to the full resolution. The codec averages it down again. */
static void gather(const struct compression *compression, const struct picture *picture,
                   unsigned index)
{
    const struct component *component = &compression->components[index];
    unsigned char *to = picture->samples + index;
    for (unsigned y = 0; y < picture->height; y++) {
        const unsigned char *row =
            routine_reads(compression->source.channel[component->channel] +
                              y / component->step.y * compression->source.pitch[component->channel],
                          row_size(compression, component));
        for (unsigned x = 0; x < picture->width; x++, to += picture->components)
            *to = row[x / component->step.x * component->stride + component->offset];
    }
}

static void run_compression(const void *arguments)
{
    const struct compression *compression = arguments;
    struct picture picture = compression->picture;
    picture.samples = routine_scratch((size_t)picture.width * picture.height, picture.components);
    for (unsigned i = 0; i < picture.components; i++)
        gather(compression, &picture, i);

    char *bytes;
    size_t size;
    if (codec->encode(&picture, &compression->encoding, &bytes, &size) != CODEC_OK)
        routine_fault(STATUS_LAUNCH_FAILED, "libjpeg could not compress the image");
    free(compression->file->bytes); /* a graph may run this again */
    compression->file->bytes = bytes;
    compression->file->size = size;
}

static nvjpegStatus_t describe_source(struct compression *compression, nvjpegInputFormat_t format,
                                      nvjpegChromaSubsampling_t subsampling)
{
    bool is_rgb = format >= NVJPEG_INPUT_RGB && format <= NVJPEG_INPUT_BGRI;
    bool is_gray = format == NVJPEG_INPUT_YUV && subsampling == NVJPEG_CSS_GRAY;
    REQUIRE(is_rgb || (format == NVJPEG_INPUT_YUV && sampling_of(subsampling).x) ||
            (format == NVJPEG_INPUT_NV12 && subsampling == NVJPEG_CSS_420));
    compression->encoding.color_space = is_rgb ? COLOR_RGB : is_gray ? COLOR_GRAY : COLOR_YCBCR;
    compression->picture.components = is_gray ? 1 : 3;

    for (unsigned i = 0; i < compression->picture.components; i++) {
        struct component *component = &compression->components[i];
        unsigned place = format == NVJPEG_INPUT_BGR || format == NVJPEG_INPUT_BGRI ? 2 - i : i;
        struct sampling step = i && !is_rgb ? sampling_of(subsampling) : (struct sampling){1, 1};
        if (format == NVJPEG_INPUT_RGBI || format == NVJPEG_INPUT_BGRI)
            *component = (struct component){0, place, 3, step};
        else if (format == NVJPEG_INPUT_NV12 && i)
            *component = (struct component){1, i - 1, 2, step};
        else
            *component = (struct component){place, 0, 1, step};
        REQUIRE(compression->source.channel[component->channel] &&
                compression->source.pitch[component->channel] >= row_size(compression, component));
    }
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncode(nvjpegHandle_t library, nvjpegEncoderState_t handle,
                                nvjpegEncoderParams_t params_handle, const nvjpegImage_t *source,
                                nvjpegChromaSubsampling_t subsampling, nvjpegInputFormat_t format,
                                int width, int height, cudaStream_t stream)
{
    FIND(encoder, encoder, handle);
    FIND(params, encode_params, params_handle);
    REQUIRE(typed_handle_find(&library_type, library) && source && is_size(width, height));
    struct compression compression = {
        .encoding = params->encoding, .picture = {width, .height = height}, .source = *source};
    TRY(describe_source(&compression, format, subsampling));
    compression.encoding.is_gray = params->subsampling == NVJPEG_CSS_GRAY;
    compression.encoding.chroma_step_x = sampling_of(params->subsampling).x;
    compression.encoding.chroma_step_y = sampling_of(params->subsampling).y;
    REQUIRE(compression.encoding.is_gray || compression.encoding.color_space != COLOR_GRAY);

    release_file(encoder->file);
    compression.file = encoder->file = xcalloc(1, sizeof *encoder->file);
    encoder->file->references = 1;
    struct libcall call = libcall_begin(&face_codes, "nvjpegEncode");
    call.stream = stream;
    return libcall_submit_routine(&call, &(struct routine){call.name, run_compression, &compression,
                                                           sizeof compression, retain,
                                                           .release = release});
}

nvjpegStatus_t jpg_nvjpegEncodeImage(nvjpegHandle_t library, nvjpegEncoderState_t encoder,
                                     nvjpegEncoderParams_t params, const nvjpegImage_t *source,
                                     nvjpegInputFormat_t format, int width, int height,
                                     cudaStream_t stream)
{
    REQUIRE(format >= NVJPEG_INPUT_RGB && format <= NVJPEG_INPUT_BGRI);
    return jpg_nvjpegEncode(library, encoder, params, source, NVJPEG_CSS_444, format, width, height,
                            stream);
}

nvjpegStatus_t jpg_nvjpegEncodeYUV(nvjpegHandle_t library, nvjpegEncoderState_t encoder,
                                   nvjpegEncoderParams_t params, const nvjpegImage_t *source,
                                   nvjpegChromaSubsampling_t subsampling, int width, int height,
                                   cudaStream_t stream)
{
    return jpg_nvjpegEncode(library, encoder, params, source, subsampling, NVJPEG_INPUT_YUV, width,
                            height, stream);
}

/* Retrieving. */

/* Waits for the file, and replaces the room in `size` with the file's size. */
static nvjpegStatus_t await_file(nvjpegHandle_t library, nvjpegEncoderState_t handle,
                                 const void *destination, size_t *size, cudaStream_t stream_handle,
                                 struct encoded_file **file)
{
    FIND(encoder, encoder, handle);
    REQUIRE(typed_handle_find(&library_type, library) && size && encoder->file);
    struct stream *stream;
    REQUIRE_OR(NVJPEG_STATUS_EXECUTION_FAILED, stream_enter(stream_handle, &stream) == STATUS_OK &&
                                                   stream_synchronize(stream) == STATUS_OK);
    *file = encoder->file;
    if (!(*file)->size) /* it was encoded in another stream */
        await_current_device();
    REQUIRE_OR(NVJPEG_STATUS_EXECUTION_FAILED, (*file)->size);
    size_t room = destination ? *size : SIZE_MAX;
    *size = (*file)->size;
    REQUIRE(room >= *size);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegEncodeRetrieveBitstream(nvjpegHandle_t library,
                                                 nvjpegEncoderState_t encoder,
                                                 unsigned char *destination, size_t *size,
                                                 cudaStream_t stream)
{
    struct encoded_file *file;
    TRY(await_file(library, encoder, destination, size, stream, &file));
    if (destination)
        memcpy(destination, file->bytes, file->size);
    return NVJPEG_STATUS_SUCCESS;
}

struct retrieval {
    struct encoded_file *file; /* comes first, for retain() and release() */
    void *destination;
};

static void run_retrieval(const void *arguments)
{
    const struct retrieval *retrieval = arguments;
    const struct encoded_file *file = retrieval->file;
    memcpy(routine_writes(retrieval->destination, file->size), file->bytes, file->size);
}

nvjpegStatus_t jpg_nvjpegEncodeRetrieveBitstreamDevice(nvjpegHandle_t library,
                                                       nvjpegEncoderState_t encoder,
                                                       unsigned char *destination, size_t *size,
                                                       cudaStream_t stream)
{
    struct retrieval retrieval = {.destination = destination};
    TRY(await_file(library, encoder, destination, size, stream, &retrieval.file));
    if (!destination)
        return NVJPEG_STATUS_SUCCESS;
    struct libcall call = libcall_begin(&face_codes, "nvjpegEncodeRetrieveBitstreamDevice");
    call.stream = stream;
    return libcall_submit_routine(&call,
                                  &(struct routine){call.name, run_retrieval, &retrieval,
                                                    sizeof retrieval, retain, .release = release});
}
