/* Tests nvJPEG. libjpeg makes the files to decode and reads the encoded ones, and each result is
 * compared with the smooth picture that it came from. */
// build: -lnvjpeg -ljpeg
// run:
// run: --check --streams late
// run: -- destination_too_short
// stderr: nvjpegDecode: writes 45 bytes at .*, which is not within one allocation
#include "parts/device_memory.cuh"

#include <jpeglib.h>
#include <nvjpeg.h>

#define OK(call) EXPECT_EQ(call, NVJPEG_STATUS_SUCCESS)
#define REJECTED(call) EXPECT_EQ(call, NVJPEG_STATUS_INVALID_PARAMETER)
#define EXPECT_IMAGE(image, channel, width, height, tolerance, expected) \
    expect_image(__LINE__, image, channel, width, height, tolerance,     \
                 [&](int x, int y) -> double { return expected; })

enum { WIDTH = 45, HEIGHT = 37, PITCH = 192, ROWS = 48, UNTOUCHED = 0xee, CLOSE = 5, BLOCKY = 14 };

static const struct Sampling {
    nvjpegChromaSubsampling_t name;
    int x, y;
} samplings[] = {{NVJPEG_CSS_444, 1, 1}, {NVJPEG_CSS_422, 2, 1}, {NVJPEG_CSS_420, 2, 2},
                 {NVJPEG_CSS_440, 1, 2}, {NVJPEG_CSS_411, 4, 1}, {NVJPEG_CSS_410, 4, 2}};

static nvjpegHandle_t library;
static nvjpegJpegState_t state;

static double color(double x, double y, int channel)
{
    const double values[] = {30 + 4 * x, 40 + 4 * y, 220 - 2 * x - y, 250 - y};
    return values[channel];
}

static double ycbcr(double x, double y, int channel)
{
    const double luma = 0.299 * color(x, y, 0) + 0.587 * color(x, y, 1) + 0.114 * color(x, y, 2);
    const double values[] = {luma, 128 + (color(x, y, 2) - luma) / 1.772,
                             128 + (color(x, y, 0) - luma) / 1.402};
    return values[channel];
}

/* The value of the chroma sample (x, y), which stands for several pixels. */
static double chroma(int x, int y, int channel, Sampling sampling)
{
    return ycbcr(fmin((x + 0.5) * sampling.x - 0.5, WIDTH - 1),
                 fmin((y + 0.5) * sampling.y - 0.5, HEIGHT - 1), channel);
}

static int divide_up(int size, int step)
{
    return (size + step - 1) / step;
}

struct File {
    unsigned char *bytes = nullptr;
    unsigned long size = 0;

    explicit File(Sampling sampling = samplings[0], J_COLOR_SPACE space = JCS_YCbCr,
                  bool progressive = false)
    {
        jpeg_error_mgr errors;
        jpeg_compress_struct writer = {jpeg_std_error(&errors)};
        jpeg_create_compress(&writer);
        jpeg_mem_dest(&writer, &bytes, &size);
        const int channels = space == JCS_CMYK ? 4 : 3;
        writer.image_width = WIDTH, writer.image_height = HEIGHT;
        writer.input_components = channels;
        writer.in_color_space = space == JCS_CMYK ? JCS_CMYK : JCS_RGB;
        jpeg_set_defaults(&writer);
        jpeg_set_colorspace(&writer, space);
        jpeg_set_quality(&writer, 98, true);
        writer.comp_info[0].h_samp_factor = sampling.x;
        writer.comp_info[0].v_samp_factor = sampling.y;
        if (progressive)
            jpeg_simple_progression(&writer);
        jpeg_start_compress(&writer, true);
        const char exif[] = "Exif\0\0II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0\0\0\0";
        jpeg_write_marker(&writer, JPEG_APP0 + 1, (const JOCTET *)exif, sizeof exif);
        for (int y = 0; y < HEIGHT; y++) {
            unsigned char samples[4 * WIDTH], *row = samples;
            for (int i = 0; i < WIDTH * channels; i++)
                row[i] = color(i / channels, y, i % channels);
            jpeg_write_scanlines(&writer, &row, 1);
        }
        jpeg_finish_compress(&writer);
        jpeg_destroy_compress(&writer);
    }
    ~File()
    {
        free(bytes);
    }
};

struct Image : nvjpegImage_t {
    DeviceBuffer memory{4 * ROWS * PITCH, UNTOUCHED};

    Image()
    {
        for (int i = 0; i < 4; i++)
            channel[i] = (unsigned char *)memory + i * ROWS * PITCH, pitch[i] = PITCH;
        CUDA_OK(cudaDeviceSynchronize());
    }
};

/* Also expects the rest of the channel to be untouched. */
template <typename Expected>
void expect_image(int line, const Image &image, int channel, int width, int height, int tolerance,
                  Expected expected)
{
    unsigned char bytes[ROWS][PITCH];
    copy_bytes(bytes, image.channel[channel], sizeof bytes);
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < PITCH; x++) {
            const bool inside = x < width && y < height;
            if (!expect_near(__FILE__, line, "a sample", bytes[y][x],
                             inside ? expected(x, y) : UNTOUCHED, inside ? tolerance : 0)) {
                fprintf(stderr, "    at (%d, %d) of channel %d\n", x, y, channel);
                return;
            }
        }
}

static Image &decode(const File &file, nvjpegOutputFormat_t format, Image &&image = Image())
{
    OK(nvjpegDecode(library, state, file.bytes, file.size, format, &image, nullptr));
    return image;
}

TEST(headers)
{
    const auto bitstream = ASK(nvjpegJpegStream_t, nvjpegJpegStreamCreate(library, &out));
    int count, widths[4], heights[4];
    nvjpegChromaSubsampling_t found;
    for (Sampling sampling : samplings) {
        const File file(sampling, JCS_YCbCr, sampling.y == 2);
        OK(nvjpegGetImageInfo(library, file.bytes, file.size, &count, &found, widths, heights));
        EXPECT(count == 3 && found == sampling.name);
        EXPECT_EACH(i, 4, widths[i], i == 3 ? 0 : divide_up(WIDTH, i ? sampling.x : 1))
        EXPECT_EACH(i, 4, heights[i], i == 3 ? 0 : divide_up(HEIGHT, i ? sampling.y : 1))

        unsigned width, height;
        OK(nvjpegJpegStreamParse(library, file.bytes, file.size, 0, 0, bitstream));
        OK(nvjpegJpegStreamGetFrameDimensions(bitstream, &width, &height));
        EXPECT(width == WIDTH && height == HEIGHT);
        OK(nvjpegJpegStreamGetComponentDimensions(bitstream, 2, &width, &height));
        EXPECT(width == widths[2] && height == heights[2]);
        EXPECT_EQ(ASK(unsigned, nvjpegJpegStreamGetComponentsNum(bitstream, &out)), 3);
        EXPECT_EQ(ASK(unsigned, nvjpegJpegStreamGetSamplePrecision(bitstream, &out)), 8);
        OK(nvjpegJpegStreamGetChromaSubsampling(bitstream, &found));
        EXPECT_EQ(found, sampling.name);
        EXPECT_EQ(ASK(nvjpegJpegEncoding_t, nvjpegJpegStreamGetJpegEncoding(bitstream, &out)),
                  sampling.y == 2 ? 0xc2 : 0xc0);
        EXPECT_EQ(ASK(nvjpegExifOrientation_t, nvjpegJpegStreamGetExifOrientation(bitstream, &out)),
                  NVJPEG_ORIENTATION_ROTATE_90);
    }
    OK(nvjpegJpegStreamDestroy(bitstream));
    EXPECT_EQ(ASK(int, nvjpegGetProperty(MAJOR_VERSION, &out)), NVJPEG_VER_MAJOR);
    EXPECT_EQ(ASK(int, nvjpegGetCudartProperty(MAJOR_VERSION, &out)), CUDART_VERSION / 1000);
}

TEST(every_output_format)
{
    for (Sampling sampling : samplings) {
        const File file(sampling, JCS_YCbCr, sampling.y == 2);
        const int tolerance = sampling.x * sampling.y == 1 ? CLOSE : BLOCKY;
        const int width = divide_up(WIDTH, sampling.x), height = divide_up(HEIGHT, sampling.y);
        for (int c = 0; c < 3; c++) {
            EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_RGB), c, WIDTH, HEIGHT, tolerance,
                         color(x, y, c));
            EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_BGR), c, WIDTH, HEIGHT, tolerance,
                         color(x, y, 2 - c));
        }
        EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_RGBI), 0, 3 * WIDTH, HEIGHT, tolerance,
                     color(x / 3, y, x % 3));
        EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_BGRI), 0, 3 * WIDTH, HEIGHT, tolerance,
                     color(x / 3, y, 2 - x % 3));
        for (auto format : {NVJPEG_OUTPUT_Y, NVJPEG_OUTPUT_YUV, NVJPEG_OUTPUT_UNCHANGED}) {
            EXPECT_IMAGE(decode(file, format), 0, WIDTH, HEIGHT, CLOSE, ycbcr(x, y, 0));
            for (int c : {1, 2})
                EXPECT_IMAGE(decode(file, format), c, format == NVJPEG_OUTPUT_Y ? 0 : width, height,
                             CLOSE, chroma(x, y, c, sampling));
        }
        if (sampling.name == NVJPEG_CSS_420)
            EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_NV12), 1, 2 * width, height, CLOSE,
                         chroma(x / 2, y, 1 + x % 2, sampling));
        if (sampling.name == NVJPEG_CSS_422)
            EXPECT_IMAGE(decode(file, NVJPEG_OUTPUT_YUY2), 0, 4 * width, height, CLOSE,
                         x % 2 ? chroma(x / 4, y, 1 + x % 4 / 2, sampling) : ycbcr(x / 2, y, 0));
    }
    const File gray(samplings[0], JCS_GRAYSCALE);
    EXPECT_IMAGE(decode(gray, NVJPEG_OUTPUT_RGBI), 0, 3 * WIDTH, HEIGHT, CLOSE, ycbcr(x / 3, y, 0));
    EXPECT_IMAGE(decode(gray, NVJPEG_OUTPUT_UNCHANGED), 1, 0, 0, 0, 0);
}

TEST(batches)
{
    const File first, second(samplings[2]);
    const unsigned char *files[] = {first.bytes, second.bytes};
    const size_t sizes[] = {first.size, second.size};
    const Image images[2], cropped[2];
    nvjpegImage_t destinations[] = {images[0], images[1], cropped[0], cropped[1]};
    OK(nvjpegDecodeBatchedInitialize(library, state, 2, 1, NVJPEG_OUTPUT_RGB));
    OK(nvjpegDecodeBatched(library, state, files, sizes, destinations, nullptr));
    for (const Image &image : images)
        EXPECT_IMAGE(image, 1, WIDTH, HEIGHT, BLOCKY, color(x, y, 1));

    const auto params = ASK(nvjpegDecodeParams_t, nvjpegDecodeParamsCreate(library, &out));
    OK(nvjpegDecodeParamsSetOutputFormat(params, NVJPEG_OUTPUT_RGB));
    OK(nvjpegDecodeParamsSetROI(params, 10, 4, 20, 30));
    nvjpegDecodeParams_t both[] = {params, params};
    OK(nvjpegDecodeBatchedEx(library, state, files, sizes, destinations + 2, both, nullptr));
    for (const Image &image : cropped)
        EXPECT_IMAGE(image, 0, 20, 30, BLOCKY, color(x + 10, y + 4, 0));
    OK(nvjpegDecodeParamsDestroy(params));
}

struct Phases {
    nvjpegJpegDecoder_t decoder;
    nvjpegJpegState_t state;
    nvjpegBufferPinned_t pinned;
    nvjpegBufferDevice_t device;
    nvjpegJpegStream_t bitstream;
    nvjpegDecodeParams_t params;

    explicit Phases(const File &file)
    {
        OK(nvjpegDecoderCreate(library, NVJPEG_BACKEND_HYBRID, &decoder));
        OK(nvjpegDecoderStateCreate(library, decoder, &state));
        OK(nvjpegBufferPinnedCreate(library, nullptr, &pinned));
        OK(nvjpegBufferDeviceCreate(library, nullptr, &device));
        OK(nvjpegStateAttachPinnedBuffer(state, pinned));
        OK(nvjpegStateAttachDeviceBuffer(state, device));
        OK(nvjpegJpegStreamCreate(library, &bitstream));
        OK(nvjpegJpegStreamParse(library, file.bytes, file.size, 0, 0, bitstream));
        OK(nvjpegDecodeParamsCreate(library, &params));
        OK(nvjpegDecodeParamsSetOutputFormat(params, NVJPEG_OUTPUT_RGB));
    }
    ~Phases()
    {
        OK(nvjpegDecodeParamsDestroy(params));
        OK(nvjpegJpegStreamDestroy(bitstream));
        OK(nvjpegJpegStateDestroy(state));
        OK(nvjpegBufferPinnedDestroy(pinned));
        OK(nvjpegBufferDeviceDestroy(device));
        OK(nvjpegDecoderDestroy(decoder));
    }
    Image &decode(Image &&image = Image()) const
    {
        EXPECT_EQ(ASK(int, nvjpegDecoderJpegSupported(decoder, bitstream, params, &out)), 0);
        OK(nvjpegDecodeJpegHost(library, decoder, state, params, bitstream));
        OK(nvjpegDecodeJpegTransferToDevice(library, decoder, state, bitstream, nullptr));
        OK(nvjpegDecodeJpegDevice(library, decoder, state, &image, nullptr));
        return image;
    }
};

TEST(regions_of_every_orientation)
{
    const Phases phases{File()};
    OK(nvjpegDecodeParamsSetROI(phases.params, 3, 5, 30, 20));
    for (int orientation = 1; orientation <= 8; orientation++) {
        const auto expected = [=](int x, int y, int channel) {
            const int right = WIDTH - 1, bottom = HEIGHT - 1;
            const int from[][2] = {
                {x, y}, {right - x, y},  {right - x, bottom - y}, {x, bottom - y},
                {y, x}, {y, bottom - x}, {right - y, bottom - x}, {right - y, x}};
            return color(from[orientation - 1][0], from[orientation - 1][1], channel);
        };
        OK(nvjpegDecodeParamsSetExifOrientation(phases.params,
                                                (nvjpegExifOrientation_t)orientation));
        for (int c : {0, 1})
            EXPECT_IMAGE(phases.decode(), c, 30, 20, CLOSE, expected(x + 3, y + 5, c));
    }
}

TEST(four_components)
{
    const Phases phases{File(samplings[0], JCS_CMYK)};
    Image image;
    EXPECT_EQ(nvjpegDecodeJpeg(library, phases.decoder, phases.state, phases.bitstream, &image,
                               phases.params, nullptr),
              NVJPEG_STATUS_JPEG_NOT_SUPPORTED);
    OK(nvjpegDecodeParamsSetAllowCMYK(phases.params, true));
    EXPECT_IMAGE(phases.decode(), 2, WIDTH, HEIGHT, CLOSE, color(x, y, 2) * color(x, y, 3) / 255);
    OK(nvjpegDecodeParamsSetOutputFormat(phases.params, NVJPEG_OUTPUT_UNCHANGED));
    EXPECT_IMAGE(phases.decode(), 3, WIDTH, HEIGHT, CLOSE, color(x, y, 3));
}

TEST(buffers_use_the_programs_allocator)
{
    static size_t held;
    nvjpegDevAllocatorV2_t allocator = {[](void *, void **start, size_t size, cudaStream_t) -> int {
                                            held += size;
                                            return cudaMalloc(start, size);
                                        },
                                        [](void *, void *start, size_t size, cudaStream_t) -> int {
                                            held -= size;
                                            return cudaFree(start);
                                        }};
    OK(nvjpegSetDeviceMemoryPadding(4096, library));
    EXPECT_EQ(ASK(size_t, nvjpegGetDeviceMemoryPadding(&out, library)), 4096);
    const auto buffer =
        ASK(nvjpegBufferDevice_t, nvjpegBufferDeviceCreateV2(library, &allocator, &out));
    OK(nvjpegBufferDeviceResize(buffer, 5000, nullptr));
    size_t size;
    EXPECT(is_device_memory(ASK(void *, nvjpegBufferDeviceRetrieve(buffer, &size, &out))));
    EXPECT(size >= 5000 && held >= size);
    OK(nvjpegBufferDeviceDestroy(buffer));
    EXPECT_EQ(held, 0);

    const auto pinned = ASK(nvjpegBufferPinned_t, nvjpegBufferPinnedCreate(library, nullptr, &out));
    OK(nvjpegBufferPinnedResize(pinned, 100, nullptr));
    void *start = ASK(void *, nvjpegBufferPinnedRetrieve(pinned, &size, &out));
    EXPECT_EQ(ASK(cudaPointerAttributes, cudaPointerGetAttributes(&out, start)).type,
              cudaMemoryTypeHost);
    OK(nvjpegBufferPinnedDestroy(pinned));
}

static void expect_encoded(nvjpegEncoderState_t encoder, Sampling sampling, bool progressive)
{
    static unsigned char bytes[20000], from_device[sizeof bytes];
    size_t size =
        ASK(size_t, nvjpegEncodeRetrieveBitstream(library, encoder, nullptr, &out, nullptr));
    OK(nvjpegEncodeRetrieveBitstream(library, encoder, bytes, &size, nullptr));
    const DeviceBuffer buffer(size);
    OK(nvjpegEncodeRetrieveBitstreamDevice(library, encoder, buffer, &size, nullptr));
    copy_bytes(from_device, buffer, size);
    EXPECT(memcmp(bytes, from_device, size) == 0);

    jpeg_error_mgr errors;
    jpeg_decompress_struct reader = {jpeg_std_error(&errors)};
    jpeg_create_decompress(&reader);
    jpeg_mem_src(&reader, bytes, size);
    jpeg_read_header(&reader, true);
    EXPECT(reader.max_h_samp_factor == sampling.x && reader.max_v_samp_factor == sampling.y);
    EXPECT_EQ(reader.progressive_mode, progressive);
    jpeg_start_decompress(&reader);
    double worst = 0;
    for (int y = 0; y < HEIGHT && EXPECT_EQ(reader.output_width, WIDTH); y++) {
        unsigned char samples[3 * WIDTH], *row = samples;
        jpeg_read_scanlines(&reader, &row, 1);
        for (int i = 0; i < 3 * WIDTH; i++)
            worst = fmax(worst, fabs(row[i] - color(i / 3, y, i % 3)));
    }
    EXPECT_NEAR(worst, 0, BLOCKY + CLOSE);
    jpeg_destroy_decompress(&reader);
}

TEST(encoding)
{
    const auto encoder =
        ASK(nvjpegEncoderState_t, nvjpegEncoderStateCreate(library, &out, nullptr));
    const auto params =
        ASK(nvjpegEncoderParams_t, nvjpegEncoderParamsCreate(library, &out, nullptr));
    OK(nvjpegEncoderParamsSetQuality(params, 97, nullptr));
    REJECTED(nvjpegEncoderParamsSetQuality(params, 101, nullptr));
    for (Sampling sampling : samplings) {
        const bool progressive = sampling.y == 2;
        OK(nvjpegEncoderParamsSetSamplingFactors(params, sampling.name, nullptr));
        OK(nvjpegEncoderParamsSetOptimizedHuffman(params, progressive, nullptr));
        OK(nvjpegEncoderParamsSetEncoding(params, (nvjpegJpegEncoding_t)(progressive ? 0xc2 : 0xc0),
                                          nullptr));
        for (int format = NVJPEG_INPUT_RGB; format <= NVJPEG_INPUT_BGRI; format++) {
            Image source;
            OK(nvjpegDecode(library, state, File().bytes, File().size, (nvjpegOutputFormat_t)format,
                            &source, nullptr));
            OK(nvjpegEncodeImage(library, encoder, params, &source, (nvjpegInputFormat_t)format,
                                 WIDTH, HEIGHT, nullptr));
            expect_encoded(encoder, sampling, progressive);
        }
        const File file(sampling);
        Image planes, pairs;
        OK(nvjpegDecode(library, state, file.bytes, file.size, NVJPEG_OUTPUT_YUV, &planes,
                        nullptr));
        OK(nvjpegEncodeYUV(library, encoder, params, &planes, sampling.name, WIDTH, HEIGHT,
                           nullptr));
        expect_encoded(encoder, sampling, progressive);
        if (sampling.name != NVJPEG_CSS_420)
            continue;
        OK(nvjpegDecode(library, state, file.bytes, file.size, NVJPEG_OUTPUT_NV12, &pairs,
                        nullptr));
        OK(nvjpegEncode(library, encoder, params, &pairs, sampling.name, NVJPEG_INPUT_NV12, WIDTH,
                        HEIGHT, nullptr));
        expect_encoded(encoder, sampling, progressive);
    }
    EXPECT(ASK(size_t, nvjpegEncodeGetBufferSize(library, params, WIDTH, HEIGHT, &out)) >=
           WIDTH * HEIGHT);
    OK(nvjpegEncoderParamsDestroy(params));
    OK(nvjpegEncoderStateDestroy(encoder));
}

TEST(bad_files_and_arguments)
{
    const File file;
    Image image;
    const auto try_decode = [&](const unsigned char *bytes, size_t size) {
        return nvjpegDecode(library, state, bytes, size, NVJPEG_OUTPUT_RGB, &image, nullptr);
    };
    REJECTED(try_decode(nullptr, file.size));
    EXPECT_EQ(try_decode(file.bytes + 1, file.size - 1), NVJPEG_STATUS_BAD_JPEG);
    for (size_t size = 2; size < 200; size++)
        EXPECT(try_decode(file.bytes, size) != NVJPEG_STATUS_SUCCESS);
    image.channel[2] = nullptr;
    REJECTED(try_decode(file.bytes, file.size));
}

SCENARIO(destination_too_short)
{
    const File file;
    const DeviceBuffer buffer(WIDTH * HEIGHT - 1);
    nvjpegImage_t image = {{buffer}, {WIDTH}};
    nvjpegDecode(library, state, file.bytes, file.size, NVJPEG_OUTPUT_Y, &image, nullptr);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    OK(nvjpegCreateSimple(&library));
    OK(nvjpegJpegStateCreate(library, &state));
    const int status = run_tests(argc, argv);
    nvjpegJpegStateDestroy(state);
    nvjpegDestroy(library);
    return status;
}
