/* nvJPEG's three ways to decode: one image, a batch, and in phases. Every backend is the same. */
#include <stdlib.h>

#include "shim/libs/nvjpeg/buffers.h"
#include "shim/libs/nvjpeg/output.h"

struct decoder {
    nvjpegBackend_t backend;
};

struct state {
    int batch_size; /* 0 until a batch is initialised */
    nvjpegOutputFormat_t batch_format;
    bool has_pinned_buffer, has_device_buffer;
    struct output *decoded; /* by the host's phase */
};

static void release_state(void *state)
{
    output_release(((struct state *)state)->decoded);
    free(state);
}

static const struct handle_type decoder_type = {"nvjpegJpegDecoder_t", sizeof(struct decoder),
                                                free};
static const struct handle_type state_type = {"nvjpegJpegState_t", sizeof(struct state),
                                              release_state};
static const struct handle_type decode_params_type = {"nvjpegDecodeParams_t",
                                                      sizeof(struct decode_params), free};

/* Decoders and their states. */

nvjpegStatus_t jpg_nvjpegDecoderCreate(nvjpegHandle_t library, nvjpegBackend_t backend,
                                       nvjpegJpegDecoder_t *handle)
{
    TRY(library_check_backend(backend));
    return library_create_object(library, &decoder_type, &(struct decoder){backend}, handle);
}

nvjpegStatus_t jpg_nvjpegDecoderDestroy(nvjpegJpegDecoder_t handle)
{
    return destroy_object(&decoder_type, handle);
}

nvjpegStatus_t jpg_nvjpegJpegStateCreate(nvjpegHandle_t library, nvjpegJpegState_t *handle)
{
    return library_create_object(library, &state_type, NULL, handle);
}

nvjpegStatus_t jpg_nvjpegDecoderStateCreate(nvjpegHandle_t library, nvjpegJpegDecoder_t decoder,
                                            nvjpegJpegState_t *handle)
{
    REQUIRE(typed_handle_find(&decoder_type, decoder));
    return jpg_nvjpegJpegStateCreate(library, handle);
}

nvjpegStatus_t jpg_nvjpegJpegStateDestroy(nvjpegJpegState_t handle)
{
    return destroy_object(&state_type, handle);
}

nvjpegStatus_t jpg_nvjpegStateAttachPinnedBuffer(nvjpegJpegState_t handle,
                                                 nvjpegBufferPinned_t buffer)
{
    FIND(state, state, handle);
    REQUIRE(typed_handle_find(&pinned_buffer_type, buffer));
    state->has_pinned_buffer = true;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegStateAttachDeviceBuffer(nvjpegJpegState_t handle,
                                                 nvjpegBufferDevice_t buffer)
{
    FIND(state, state, handle);
    REQUIRE(typed_handle_find(&device_buffer_type, buffer));
    state->has_device_buffer = true;
    return NVJPEG_STATUS_SUCCESS;
}

/* Parameters. */

static bool is_format(nvjpegOutputFormat_t format)
{
    return format <= OUTPUT_UNCHANGED_INTERLEAVED;
}

nvjpegStatus_t jpg_nvjpegDecodeParamsCreate(nvjpegHandle_t library, nvjpegDecodeParams_t *handle)
{
    return library_create_object(library, &decode_params_type, NULL, handle);
}

nvjpegStatus_t jpg_nvjpegDecodeParamsDestroy(nvjpegDecodeParams_t handle)
{
    return destroy_object(&decode_params_type, handle);
}

nvjpegStatus_t jpg_nvjpegDecodeParamsSetOutputFormat(nvjpegDecodeParams_t handle,
                                                     nvjpegOutputFormat_t format)
{
    FIND(params, decode_params, handle);
    REQUIRE(is_format(format));
    params->format = format;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeParamsSetROI(nvjpegDecodeParams_t handle, int x, int y, int width,
                                            int height)
{
    FIND(params, decode_params, handle);
    bool is_whole = x == 0 && y == 0 && width == -1 && height == -1;
    REQUIRE(is_whole || (x >= 0 && y >= 0 && width > 0 && height > 0));
    params->region = is_whole ? (struct region){0} : (struct region){x, y, width, height};
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeParamsSetAllowCMYK(nvjpegDecodeParams_t handle, int allows)
{
    FIND(params, decode_params, handle);
    params->allows_cmyk = allows;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeParamsSetScaleFactor(nvjpegDecodeParams_t handle,
                                                    nvjpegScaleFactor_t scale)
{
    FIND(params, decode_params, handle);
    REQUIRE(scale <= NVJPEG_SCALE_1_BY_8);
    params->scale = scale;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeParamsSetExifOrientation(nvjpegDecodeParams_t handle,
                                                        nvjpegExifOrientation_t orientation)
{
    FIND(params, decode_params, handle);
    REQUIRE(orientation <= NVJPEG_ORIENTATION_ROTATE_270);
    params->orientation = orientation;
    return NVJPEG_STATUS_SUCCESS;
}

/* Whether a file can be decoded. The answer is 0 if it can. */

static nvjpegStatus_t tell_support(nvjpegBackend_t backend, nvjpegJpegStream_t handle,
                                   const struct decode_params *params, int *answer)
{
    FIND(bitstream, bitstream, handle);
    REQUIRE(params && answer && bitstream->header.encoding);
    bool is_lossless = bitstream->header.encoding == NVJPEG_ENCODING_LOSSLESS_HUFFMAN;
    *answer = backend == NVJPEG_BACKEND_LOSSLESS_JPEG
                  ? !is_lossless
                  : !output_is_possible(&bitstream->header, params);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecoderJpegSupported(nvjpegJpegDecoder_t handle,
                                              nvjpegJpegStream_t bitstream,
                                              nvjpegDecodeParams_t params, int *answer)
{
    FIND(decoder, decoder, handle);
    return tell_support(decoder->backend, bitstream, typed_handle_find(&decode_params_type, params),
                        answer);
}

nvjpegStatus_t jpg_nvjpegDecodeBatchedSupportedEx(nvjpegHandle_t handle,
                                                  nvjpegJpegStream_t bitstream,
                                                  nvjpegDecodeParams_t params, int *answer)
{
    FIND(library, library, handle);
    return tell_support(library->backend, bitstream, typed_handle_find(&decode_params_type, params),
                        answer);
}

nvjpegStatus_t jpg_nvjpegDecodeBatchedSupported(nvjpegHandle_t handle, nvjpegJpegStream_t bitstream,
                                                int *answer)
{
    FIND(library, library, handle);
    return tell_support(library->backend, bitstream,
                        &(struct decode_params){.format = NVJPEG_OUTPUT_RGB}, answer);
}

/* One image, and batches. */

static nvjpegStatus_t decode(const char *name, const struct library *library,
                             const unsigned char *file, size_t size,
                             const struct decode_params *params, const nvjpegImage_t *destination,
                             cudaStream_t stream)
{
    struct output *output;
    TRY(output_decode(file, size, library->flags, params, &output));
    nvjpegStatus_t status = output_submit(name, output, destination, stream);
    output_release(output);
    return status;
}

nvjpegStatus_t jpg_nvjpegDecode(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                const unsigned char *file, size_t size, nvjpegOutputFormat_t format,
                                nvjpegImage_t *destination, cudaStream_t stream)
{
    FIND(library, library, handle);
    REQUIRE(typed_handle_find(&state_type, state) && is_format(format));
    const struct decode_params params = {.format = format};
    return decode("nvjpegDecode", library, file, size, &params, destination, stream);
}

nvjpegStatus_t jpg_nvjpegDecodeBatchedInitialize(nvjpegHandle_t library, nvjpegJpegState_t handle,
                                                 int batch_size, int threads,
                                                 nvjpegOutputFormat_t format)
{
    FIND(state, state, handle);
    REQUIRE(typed_handle_find(&library_type, library) && batch_size > 0 && threads >= 0 &&
            is_format(format));
    state->batch_size = batch_size;
    state->batch_format = format;
    return NVJPEG_STATUS_SUCCESS;
}

/* Decoding keeps no buffers that could be allocated ahead. */
nvjpegStatus_t jpg_nvjpegDecodeBatchedPreAllocate(nvjpegHandle_t library, nvjpegJpegState_t state,
                                                  int batch_size, int width, int height,
                                                  nvjpegChromaSubsampling_t subsampling,
                                                  nvjpegOutputFormat_t format)
{
    REQUIRE(typed_handle_find(&library_type, library) && typed_handle_find(&state_type, state));
    REQUIRE(batch_size > 0 && width >= 0 && height >= 0 && sampling_of(subsampling).x &&
            is_format(format));
    return NVJPEG_STATUS_SUCCESS;
}

/* The batch's format overrides that of each image's parameters. */
static nvjpegStatus_t decode_batch(const char *name, nvjpegHandle_t library_handle,
                                   nvjpegJpegState_t handle, const unsigned char *const *files,
                                   const size_t *sizes, const nvjpegImage_t *destinations,
                                   const nvjpegDecodeParams_t *all_params, cudaStream_t stream)
{
    FIND(library, library, library_handle);
    FIND(state, state, handle);
    REQUIRE(files && sizes && destinations && state->batch_size);
    for (int i = 0; i < state->batch_size; i++) {
        struct decode_params params = {0};
        if (all_params && all_params[i]) {
            FIND(given, decode_params, all_params[i]);
            params = *given;
        }
        params.format = state->batch_format;
        TRY(decode(name, library, files[i], sizes[i], &params, &destinations[i], stream));
    }
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeBatched(nvjpegHandle_t library, nvjpegJpegState_t state,
                                       const unsigned char *const *files, const size_t *sizes,
                                       nvjpegImage_t *destinations, cudaStream_t stream)
{
    return decode_batch("nvjpegDecodeBatched", library, state, files, sizes, destinations, NULL,
                        stream);
}

nvjpegStatus_t jpg_nvjpegDecodeBatchedEx(nvjpegHandle_t library, nvjpegJpegState_t state,
                                         const unsigned char *const *files, const size_t *sizes,
                                         nvjpegImage_t *destinations, nvjpegDecodeParams_t *params,
                                         cudaStream_t stream)
{
    return decode_batch("nvjpegDecodeBatchedEx", library, state, files, sizes, destinations, params,
                        stream);
}

/* Phases. */

nvjpegStatus_t jpg_nvjpegDecodeJpegHost(nvjpegHandle_t library_handle, nvjpegJpegDecoder_t decoder,
                                        nvjpegJpegState_t handle,
                                        nvjpegDecodeParams_t params_handle,
                                        nvjpegJpegStream_t bitstream_handle)
{
    FIND(library, library, library_handle);
    FIND(state, state, handle);
    FIND(params, decode_params, params_handle);
    FIND(bitstream, bitstream, bitstream_handle);
    REQUIRE(typed_handle_find(&decoder_type, decoder) && state->has_pinned_buffer);
    output_release(state->decoded);
    state->decoded = NULL;
    return output_decode(bitstream->file, bitstream->size, library->flags, params, &state->decoded);
}

static const struct state *state_for_device(nvjpegHandle_t library, nvjpegJpegDecoder_t decoder,
                                            nvjpegJpegState_t handle)
{
    const struct state *state = typed_handle_find(&state_type, handle);
    bool is_ready = typed_handle_find(&library_type, library) &&
                    typed_handle_find(&decoder_type, decoder) && state &&
                    state->has_device_buffer && state->decoded;
    return is_ready ? state : NULL;
}

/* The last phase copies the finished image, so this one has nothing to move. */
nvjpegStatus_t jpg_nvjpegDecodeJpegTransferToDevice(nvjpegHandle_t library,
                                                    nvjpegJpegDecoder_t decoder,
                                                    nvjpegJpegState_t state,
                                                    nvjpegJpegStream_t bitstream,
                                                    UNUSED cudaStream_t stream)
{
    REQUIRE(state_for_device(library, decoder, state) &&
            typed_handle_find(&bitstream_type, bitstream));
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegDecodeJpegDevice(nvjpegHandle_t library, nvjpegJpegDecoder_t decoder,
                                          nvjpegJpegState_t handle, nvjpegImage_t *destination,
                                          cudaStream_t stream)
{
    const struct state *state = state_for_device(library, decoder, handle);
    REQUIRE(state);
    return output_submit("nvjpegDecodeJpegDevice", state->decoded, destination, stream);
}

nvjpegStatus_t jpg_nvjpegDecodeJpeg(nvjpegHandle_t library, nvjpegJpegDecoder_t decoder,
                                    nvjpegJpegState_t state, nvjpegJpegStream_t bitstream,
                                    nvjpegImage_t *destination, nvjpegDecodeParams_t params,
                                    cudaStream_t stream)
{
    TRY(jpg_nvjpegDecodeJpegHost(library, decoder, state, params, bitstream));
    return jpg_nvjpegDecodeJpegDevice(library, decoder, state, destination, stream);
}
