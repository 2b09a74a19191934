/* Tests NPP against plain loops over the pixels. */
// build: -lnppc -lnppial -lnppicc -lnppidei -lnppif -lnppig -lnppim -lnppist -lnppisu -lnppitc -lnpps
// run:
// run: --check --streams late
// run: -- window_outside_the_allocation
// stderr: nppiFilterBox_8u_C1R_Ctx: reads 10 bytes at
// run: -- not_provided
// status: 99
// stderr: nppiSqrt_32f_C1IR_Ctx is not supported
#include "parts/device_memory.cuh"

#include <dlfcn.h>
#include <npp.h>

#define OK(call) EXPECT_EQ(call, NPP_SUCCESS)
/* The expression gives the sample at (x, y) in channel c. */
#define SAMPLES(...) [&](int x, int y, int c) -> double { return __VA_ARGS__; }
#define EXPECT_IMAGE(image, tolerance, ...) \
    (image).expect(__LINE__, tolerance, SAMPLES(__VA_ARGS__))
#define PLANE(image) (image).start, (image).step

enum { WIDTH = 12, HEIGHT = 8, UNSET = 77 };
constexpr NppiSize SIZE = {WIDTH, HEIGHT};
constexpr NppiRect ALL = {0, 0, WIDTH, HEIGHT};

static NppStreamContext context;

/* Two patterns of numbers from 0 to 255. */
static int first(int x, int y, int c = 0)
{
    return (37 * x + 101 * y + 59 * c + 13 * x * y) % 256;
}
static int second(int x, int y, int c = 0)
{
    return first(y + 3, x, c + 5);
}

static double within(double value, double least = 0, double most = 255)
{
    return fmax(least, fmin(value, most));
}

/* Each row is followed by a gap, which must stay as it is. */
template <typename T> struct Image {
    enum { LENGTH = 4 * 2 * WIDTH + 1 };
    int channels, width, height, step = LENGTH * sizeof(T);
    DeviceBuffer memory{size_t(step) * height};
    T *start = memory;

    template <typename Samples, typename = decltype((*(Samples *)nullptr)(0, 0, 0))>
    Image(int channels, Samples samples, int width = WIDTH, int height = HEIGHT)
        : channels(channels), width(width), height(height)
    {
        T rows[2 * WIDTH][LENGTH];
        for (int y = 0; y < height; y++)
            for (int i = 0; i < LENGTH; i++)
                rows[y][i] = i < width * channels ? samples(i / channels, y, i % channels) : UNSET;
        copy_bytes(start, rows, memory.size);
    }
    explicit Image(int channels, int width = WIDTH, int height = HEIGHT)
        : Image(
              channels, +[](int, int, int) { return int(UNSET); }, width, height)
    {
    }
    T *at(int x, int y) const
    {
        return start + y * LENGTH + x * channels;
    }
    template <typename Samples> void expect(int line, double tolerance, Samples samples) const
    {
        T rows[2 * WIDTH][LENGTH];
        copy_bytes(rows, start, memory.size);
        for (int y = 0; y < height; y++)
            for (int i = 0; i < LENGTH; i++)
                if (!expect_near(__FILE__, line, "a sample", rows[y][i],
                                 i < width * channels ? samples(i / channels, y, i % channels)
                                                      : UNSET,
                                 tolerance)) {
                    fprintf(stderr, "    at (%d, %d) in channel %d\n", i / channels, y,
                            i % channels);
                    return;
                }
    }
};

using Bytes = Image<Npp8u>;
using Floats = Image<Npp32f>;

/* For the functions that only CUDA 12's headers declare. */
template <typename... Arguments> int call_by_name(const char *name, Arguments... arguments)
{
    return ((int (*)(Arguments...))dlsym(RTLD_DEFAULT, name))(arguments...);
}

TEST(support)
{
    EXPECT_EQ(nppGetLibVersion()->major, NPP_VER_MAJOR);
    int step;
    Npp32fc *image = nppiMalloc_32fc_C3(100, 5, &step);
    Npp16s *signal = nppsMalloc_16s(1000);
    EXPECT(step >= 2400);
    CUDA_OK(cudaMemset(image, 0, 5 * step));
    CUDA_OK(cudaMemset(signal, 0, 2000));
    nppiFree(image);
    nppsFree(signal);
    EXPECT(!is_device_memory(image) && !nppiMalloc_8u_C1(-1, 5, &step));
}

TEST(calls_without_a_context_use_the_stream_that_was_set)
{
    const Bytes image(1);
    const auto stream = ASK(cudaStream_t, cudaStreamCreate(&out));
    OK(call_by_name("nppSetStream", stream));
    const auto told = ASK(NppStreamContext, call_by_name("nppGetStreamContext", &out));
    EXPECT(told.hStream == stream);
    EXPECT_EQ(told.nMultiProcessorCount,
              ASK(int, cudaDeviceGetAttribute(&out, cudaDevAttrMultiProcessorCount, 0)));
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(call_by_name("nppiSet_8u_C1R", Npp8u(5), PLANE(image), SIZE));
    const auto graph = ASK(cudaGraph_t, cudaStreamEndCapture(stream, &out));
    OK(call_by_name("nppSetStream", cudaStream_t()));
    EXPECT_IMAGE(image, 0, UNSET);
    CUDA_OK(cudaGraphLaunch(ASK(cudaGraphExec_t, cudaGraphInstantiate(&out, graph)), stream));
    EXPECT_IMAGE(image, 0, 5);
}

TEST(moving)
{
    const Bytes mask(1, SAMPLES((x + y) % 3)), bytes(4, first), three(3);
    const Image<Npp16s> filled(4);
    const Npp16s pixel[] = {-1, 2, 300};
    OK(nppiSet_16s_AC4MR_Ctx(pixel, PLANE(filled), SIZE, PLANE(mask), context));
    EXPECT_IMAGE(filled, 0, (x + y) % 3 && c < 3 ? pixel[c] : UNSET);

    const Floats from(3, first), copy(3), turned(3, HEIGHT, WIDTH), plain(1);
    OK(nppiSet_32f_C1MR_Ctx(0.25f, PLANE(plain), SIZE, PLANE(mask), context));
    EXPECT_IMAGE(plain, 0, (x + y) % 3 ? 0.25 : UNSET);
    OK(nppiCopy_32f_C3MR_Ctx(PLANE(from), PLANE(copy), SIZE, PLANE(mask), context));
    EXPECT_IMAGE(copy, 0, (x + y) % 3 ? first(x, y, c) : UNSET);
    OK(nppiTranspose_32f_C3R_Ctx(PLANE(from), PLANE(turned), SIZE, context));
    EXPECT_IMAGE(turned, 0, first(y, x, c));
    for (auto axis : {NPP_HORIZONTAL_AXIS, NPP_VERTICAL_AXIS, NPP_BOTH_AXIS}) {
        OK(nppiCopy_32f_C3R_Ctx(PLANE(from), PLANE(copy), SIZE, context));
        OK(nppiMirror_32f_C3IR_Ctx(PLANE(copy), SIZE, axis, context));
        EXPECT_IMAGE(copy, 0,
                     first(axis == NPP_HORIZONTAL_AXIS ? x : WIDTH - 1 - x,
                           axis == NPP_VERTICAL_AXIS ? y : HEIGHT - 1 - y, c));
    }

    const int order[] = {3, 0, 0, 1};
    OK(nppiSwapChannels_8u_C4C3R_Ctx(PLANE(bytes), PLANE(three), SIZE, order, context));
    EXPECT_IMAGE(three, 0, first(x, y, order[c]));
    OK(nppiSwapChannels_8u_C4IR_Ctx(PLANE(bytes), SIZE, order, context));
    EXPECT_IMAGE(bytes, 0, first(x, y, order[c]));
}

TEST(conversions)
{
    const auto halves = SAMPLES(first(x, y, c) * 1.5 - 50);
    const Floats from(3, halves), widened(3);
    const Bytes to(3);
    for (auto mode : {NPP_RND_NEAR, NPP_RND_FINANCIAL, NPP_RND_ZERO}) {
        const auto rounded = SAMPLES(within(mode == NPP_RND_NEAR   ? rint(halves(x, y, c))
                                            : mode == NPP_RND_ZERO ? trunc(halves(x, y, c))
                                                                   : round(halves(x, y, c))));
        OK(nppiConvert_32f8u_C3R_Ctx(PLANE(from), PLANE(to), SIZE, mode, context));
        OK(nppiConvert_8u32f_C3R_Ctx(PLANE(to), PLANE(widened), SIZE, context));
        EXPECT_IMAGE(widened, 0, rounded(x, y, c));
    }
}

TEST(arithmetic)
{
    const Bytes a(3, first), b(3, second), to(3);
#define BOTH PLANE(a), PLANE(b), PLANE(to), SIZE
    OK(nppiAdd_8u_C3RSfs_Ctx(BOTH, 0, context));
    EXPECT_IMAGE(to, 0, within(first(x, y, c) + second(x, y, c)));
    OK(nppiSub_8u_C3RSfs_Ctx(BOTH, -1, context));
    EXPECT_IMAGE(to, 0, within(2 * (second(x, y, c) - first(x, y, c))));
    OK(nppiMul_8u_C3RSfs_Ctx(BOTH, 7, context));
    EXPECT_IMAGE(to, 0, within(rint(first(x, y, c) * second(x, y, c) / 128.0)));
    OK(nppiDiv_8u_C3RSfs_Ctx(BOTH, 0, context));
    EXPECT_IMAGE(to, 0.5, first(x, y, c) ? 1.0 * second(x, y, c) / first(x, y, c) : 255);
    OK(nppiAbsDiff_8u_C3R_Ctx(BOTH, context));
    EXPECT_IMAGE(to, 0, abs(first(x, y, c) - second(x, y, c)));
    const Npp8u bytes[] = {1, 100, 200};
    OK(nppiSubC_8u_C3IRSfs_Ctx(bytes, PLANE(b), SIZE, 1, context));
    EXPECT_IMAGE(b, 0, within(rint((second(x, y, c) - bytes[c]) / 2.0)));

    const Floats f(1, first), g(1, second);
    OK(nppiSub_32f_C1IR_Ctx(PLANE(f), PLANE(g), SIZE, context));
    OK(nppiDivC_32f_C1IR_Ctx(4, PLANE(g), SIZE, context));
    EXPECT_IMAGE(g, 0, (second(x, y) - first(x, y)) / 4.0);
    OK(nppiThreshold_32f_C1R_Ctx(PLANE(f), PLANE(g), SIZE, 100.5f, NPP_CMP_GREATER, context));
    OK(nppiThreshold_32f_C1IR_Ctx(PLANE(g), SIZE, 20, NPP_CMP_LESS, context));
    EXPECT_IMAGE(g, 0, within(first(x, y), 20, 100.5));
}

TEST(logic)
{
    const auto mixed = [](int x, int y, int c) { return int(first(x, y, c) * 0x1030507u); };
    const Image<Npp32s> from(3, mixed), other(3, second), to(3);
    const Npp32s masks[] = {-256, 0x55aa, 7};
    const Npp32u counts[] = {0, 5, 31};
    OK(nppiAndC_32s_C3R_Ctx(PLANE(from), masks, PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0, mixed(x, y, c) & masks[c]);
    OK(nppiOrC_32s_C3R_Ctx(PLANE(from), masks, PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0, mixed(x, y, c) | masks[c]);
    OK(nppiXor_32s_C3R_Ctx(PLANE(from), PLANE(other), PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0, mixed(x, y, c) ^ second(x, y, c));
    OK(nppiLShiftC_32s_C3R_Ctx(PLANE(from), counts, PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0, int(unsigned(mixed(x, y, c)) << counts[c]));
    OK(nppiRShiftC_32s_C3R_Ctx(PLANE(from), counts, PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0, mixed(x, y, c) >> counts[c]);
    const Bytes bytes(1, first);
    OK(nppiLShiftC_8u_C1R_Ctx(PLANE(bytes), 3, PLANE(bytes), SIZE, context));
    EXPECT_IMAGE(bytes, 0, first(x, y) << 3 & 255);
}

TEST(channels)
{
    const Bytes color(4, first), gray(1);
    OK(nppiRGBToGray_8u_AC4C1R_Ctx(PLANE(color), PLANE(gray), SIZE, context));
    EXPECT_IMAGE(gray, 0.501,
                 0.299 * first(x, y, 0) + 0.587 * first(x, y, 1) + 0.114 * first(x, y, 2));
    const Floats pairs(2, first), to(1);
    OK(nppiMagnitude_32fc32f_C1R_Ctx((Npp32fc *)PLANE(pairs), PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 1e-4, hypot(first(x, y, 0), first(x, y, 1)));
    OK(nppiMagnitudeSqr_32fc32f_C1R_Ctx((Npp32fc *)PLANE(pairs), PLANE(to), SIZE, context));
    EXPECT_IMAGE(to, 0.01, pow(first(x, y, 0), 2) + pow(first(x, y, 1), 2));
}

/* Interpolation restores a ramp, and stripes only if it follows their direction. */
TEST(demosaicing)
{
    const char *const grids[] = {"2110", "0112", "1201", "1021"};
    for (int grid = 0; grid < 4; grid++) {
        const auto ramp = SAMPLES(1000 * c + 4 * x + 12 * y);
        const auto stripes = SAMPLES(8 * x * x);
        const Image<Npp16u> mosaic(1, SAMPLES(ramp(x, y, grids[grid][y % 2 * 2 + x % 2] - '0'))),
            striped(1, stripes), inner(3, 8, 4), all(3);
        OK(nppiCFAToRGB_16u_C1C3R_Ctx(PLANE(mosaic), SIZE, {2, 2, 8, 4}, PLANE(inner),
                                      NppiBayerGridPosition(grid), NPPI_INTER_UNDEFINED, context));
        EXPECT_IMAGE(inner, 0, ramp(x + 2, y + 2, c));
        OK(nppiCFAToRGB_16u_C1C3R_Ctx(PLANE(striped), SIZE, ALL, PLANE(all),
                                      NppiBayerGridPosition(grid), NPPI_INTER_UNDEFINED, context));
        EXPECT_EACH(x, WIDTH, fetch(all.at(x, 0) + 1), stripes(x, 0, 1));
    }
}

/* Folds the window of 3 x 2 pixels whose corner is at (x, y). Bit i of `mask` picks pixel i. */
static double fold(double (*combine)(double, double), double result, int x, int y, int c,
                   int mask = 63)
{
    for (int i = 0; i < 6; i++)
        if (mask >> i & 1)
            result = combine(result, first(within(x + i % 3, 0, WIDTH - 1),
                                           within(y + i / 3, 0, HEIGHT - 1), c));
    return result;
}

TEST(filters)
{
    const auto sum = [](double a, double b) { return a + b; };
    const Bytes from(3, first), to(3, 9, 6), bordered(3, WIDTH - 1, HEIGHT);
    const Floats sums(3, 9, 6);
#define INSIDE from.at(2, 1), from.step, PLANE(to), {9, 6}
    OK(nppiFilterBox_8u_C3R_Ctx(INSIDE, {3, 2}, {2, 0}, context));
    EXPECT_IMAGE(to, 0.501, fold(sum, 0, x, y + 1, c) / 6);
    OK(nppiFilterMax_8u_C3R_Ctx(INSIDE, {3, 2}, {1, 1}, context));
    EXPECT_IMAGE(to, 0, fold(fmax, 0, x + 1, y, c));
    const DeviceBuffer mask(6);
    copy_bytes(mask, "\1\1\0\0\0\7", 6);
    OK(nppiDilate_8u_C3R_Ctx(INSIDE, mask, {3, 2}, {1, 0}, context));
    EXPECT_IMAGE(to, 0, fold(fmax, 0, x + 1, y + 1, c, 35));
    OK(nppiErode_8u_C3R_Ctx(INSIDE, mask, {3, 2}, {1, 0}, context));
    EXPECT_IMAGE(to, 0, fold(fmin, 255, x + 1, y + 1, c, 35));
    OK(nppiFilterMinBorder_8u_C3R_Ctx(from.at(1, 0), from.step, SIZE, {1, 0}, PLANE(bordered),
                                      {WIDTH - 1, HEIGHT}, {3, 2}, {1, 1}, NPP_BORDER_REPLICATE,
                                      context));
    EXPECT_IMAGE(bordered, 0, fold(fmin, 255, x, y - 1, c));
    OK(nppiSumWindowRow_8u32f_C3R_Ctx(from.at(2, 1), from.step, PLANE(sums), {9, 6}, 3, 2,
                                      context));
    EXPECT_IMAGE(sums, 0, fold(sum, 0, x, y + 1, c, 7));
    OK(nppiSumWindowColumn_8u32f_C3R_Ctx(from.at(2, 1), from.step, PLANE(sums), {9, 6}, 2, 1,
                                         context));
    EXPECT_IMAGE(sums, 0, fold(sum, 0, x + 2, y, c, 9));
}

static double bilinear(double x, double y, int c)
{
    x = within(x, 0, WIDTH - 1), y = within(y, 0, HEIGHT - 1);
    const int i = x, j = y;
    const auto along = [&](int row) {
        return first(i, row, c) * (i + 1 - x) + first(i + 1, row, c) * (x - i);
    };
    return along(j) * (j + 1 - y) + along(j + 1) * (y - j);
}

TEST(resizing_and_remapping)
{
    const Floats from(3, first), larger(3, 2 * WIDTH, 2 * HEIGHT), to(3);
#define DOUBLED \
    PLANE(from), SIZE, ALL, PLANE(larger), {2 * WIDTH, 2 * HEIGHT}, {0, 0, 2 * WIDTH, 2 * HEIGHT}
    OK(nppiResize_32f_C3R_Ctx(DOUBLED, NPPI_INTER_NN, context));
    EXPECT_IMAGE(larger, 0, first(x / 2, y / 2, c));
    OK(nppiResize_32f_C3R_Ctx(DOUBLED, NPPI_INTER_LINEAR, context));
    EXPECT_IMAGE(larger, 1e-4, bilinear(x / 2.0 - 0.25, y / 2.0 - 0.25, c));

    const Floats xs(1, SAMPLES(1.25 * y - 1)), ys(1, SAMPLES(0.75 * x));
    OK(nppiRemap_32f_C3R_Ctx(from.start, SIZE, from.step, ALL, PLANE(xs), PLANE(ys), PLANE(to),
                             SIZE, NPPI_INTER_LINEAR, context));
    EXPECT_IMAGE(to, 1e-4,
                 y == 0 || 0.75 * x >= HEIGHT ? UNSET : bilinear(1.25 * y - 1, 0.75 * x, c));
}

/* The weights are each filter's values at distances of 0.5, 1.5 and 2.5. */
TEST(wider_interpolation)
{
    const struct {
        int mode;
        double weights[3];
    } filters[] = {{NPPI_INTER_CUBIC, {9, -1}},
                   {NPPI_INTER_CUBIC2P_BSPLINE, {23, 1}},
                   {NPPI_INTER_LANCZOS, {225, -50, 9}}};
    const Floats from(1, SAMPLES(first(x, 1))), to(1, 6, 1), xs(1, SAMPLES(x + 2.5)),
        ys(1, SAMPLES(3));
    for (const auto &filter : filters) {
        const double *w = filter.weights;
        const auto pair = [](int x, int i) { return first(x + 2 - i, 1) + first(x + 3 + i, 1); };
        OK(nppiRemap_32f_C1R_Ctx(from.start, SIZE, from.step, ALL, PLANE(xs), PLANE(ys), PLANE(to),
                                 {6, 1}, filter.mode, context));
        EXPECT_IMAGE(to, 1e-3,
                     (w[0] * pair(x, 0) + w[1] * pair(x, 1) + w[2] * pair(x, 2)) /
                         (2 * (w[0] + w[1] + w[2])));
    }
}

TEST(warps)
{
    const Floats from(1, first), turned(1, HEIGHT, WIDTH), forward(1), backward(1), tilted(1);
#define SOURCE from.start, SIZE, from.step, ALL
    OK(nppiRotate_32f_C1R_Ctx(SOURCE, PLANE(turned), {0, 0, HEIGHT, WIDTH}, 90, 0, WIDTH - 1,
                              NPPI_INTER_NN, context));
    EXPECT_IMAGE(turned, 0, first(WIDTH - 1 - y, x));

    const auto taken = [](double x, double y) {
        return x < 0 || x > WIDTH - 1 || y < 0 || y > HEIGHT - 1 ? UNSET : bilinear(x, y, 0);
    };
    const double affine[2][3] = {{2, 1, 3}, {0, 0.5, 1}}, far[2][3] = {{1, 0, 100}, {0, 1, 0}},
                 flat[2][3] = {{1, 2, 0}, {2, 4, 0}},
                 perspective[3][3] = {{1, 0, 0.5}, {0, 1, 0}, {0.125, 0, 1}};
    OK(nppiWarpAffine_32f_C1R_Ctx(SOURCE, PLANE(forward), {4, 0, 8, HEIGHT}, affine,
                                  NPPI_INTER_LINEAR, context));
    EXPECT_IMAGE(forward, 1e-3, x < 4 ? UNSET : taken((x - 3 - 2 * (y - 1)) / 2.0, 2 * (y - 1)));
    OK(nppiWarpAffineBack_32f_C1R_Ctx(SOURCE, PLANE(backward), ALL, affine, NPPI_INTER_LINEAR,
                                      context));
    EXPECT_IMAGE(backward, 1e-3, taken(2 * x + y + 3, 0.5 * y + 1));
    OK(nppiWarpPerspectiveBack_32f_C1R_Ctx(SOURCE, PLANE(tilted), ALL, perspective,
                                           NPPI_INTER_LINEAR, context));
    EXPECT_IMAGE(tilted, 1e-3, taken((x + 0.5) / (0.125 * x + 1), y / (0.125 * x + 1)));
    EXPECT_EQ(nppiWarpAffine_32f_C1R_Ctx(SOURCE, PLANE(forward), ALL, far, NPPI_INTER_NN, context),
              NPP_WRONG_INTERSECTION_QUAD_WARNING);
    EXPECT_EQ(nppiWarpAffine_32f_C1R_Ctx(SOURCE, PLANE(forward), ALL, flat, NPPI_INTER_NN, context),
              NPP_COEFFICIENT_ERROR);
    EXPECT_EQ(nppiWarpAffine_32f_C1R_Ctx(SOURCE, PLANE(forward), ALL, affine, 3, context),
              NPP_INTERPOLATION_ERROR);
}

TEST(mean_and_deviation)
{
    const Bytes from(1, first), mask(1, SAMPLES(x % 2));
    const DeviceBuffer results(16),
        buffer(ASK(size_t, nppiMeanStdDevGetBufferHostSize_8u_C1MR_Ctx(SIZE, &out, context)));
    double *mean = results;
    for (int step : {1, 2}) {
        OK(step == 1
               ? nppiMean_StdDev_8u_C1R_Ctx(PLANE(from), SIZE, buffer, mean, mean + 1, context)
               : nppiMean_StdDev_8u_C1MR_Ctx(PLANE(from), PLANE(mask), SIZE, buffer, mean, mean + 1,
                                             context));
        double sum = 0, squares = 0, count = WIDTH * HEIGHT / step;
        for (int i = step - 1; i < WIDTH * HEIGHT; i += step)
            sum += first(i % WIDTH, i / WIDTH), squares += pow(first(i % WIDTH, i / WIDTH), 2);
        EXPECT_NEAR(fetch(mean), sum / count, 1e-9);
        EXPECT_NEAR(fetch(mean + 1), sqrt(squares / count - pow(sum / count, 2)), 1e-9);
    }
}

template <typename T>
void expect_histogram(const int *counts, const T *levels, int bins, int channel)
{
    for (int bin = 0; bin < bins; bin++) {
        int expected = 0;
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            const int value = first(i % WIDTH, i / WIDTH, channel);
            expected += levels[bin] <= value && value < levels[bin + 1];
        }
        EXPECT_EQ(fetch(counts + bin), expected);
    }
}

TEST(histograms)
{
    /* NVIDIA's library gives these levels too. */
    const int expected[] = {0, 43, 86, 129, 172, 214, 256};
    int levels[7], level_counts[] = {7, 3, 2}, lower[] = {0, 50, 10}, upper[] = {256, 151, 20};
    OK(nppiEvenLevelsHost_32s(levels, 7, 0, 256));
    EXPECT_EACH(i, 7, levels[i], expected[i]);

    const Bytes from(3, first);
    const DeviceBuffer memory(100, 1),
        buffer(ASK(size_t,
                   nppiHistogramEvenGetBufferSize_8u_C3R_Ctx(SIZE, level_counts, &out, context)));
    int *all = memory, *counts[] = {all, all + 6, all + 8};
    OK(nppiHistogramEven_8u_C3R_Ctx(PLANE(from), SIZE, counts, level_counts, lower, upper, buffer,
                                    context));
    for (int c = 0; c < 3; c++) {
        OK(nppiEvenLevelsHost_32s(levels, level_counts[c], lower[c], upper[c]));
        expect_histogram(counts[c], levels, level_counts[c] - 1, c);
    }

    const float uneven[] = {0.5f, 37, 38, 200};
    copy_bytes(all + 10, uneven, sizeof uneven);
    const Floats floats(1, first);
    OK(nppiHistogramRange_32f_C1R_Ctx(PLANE(floats), SIZE, all, (float *)all + 10, 4, buffer,
                                      context));
    expect_histogram(all, uneven, 3, 0);
}

TEST(bad_arguments_leave_the_outputs_alone)
{
    const Bytes from(1, first), to(1);
    EXPECT_EQ(nppiCopy_8u_C1R_Ctx(nullptr, 8, PLANE(to), SIZE, context), NPP_NULL_POINTER_ERROR);
    EXPECT_EQ(nppiCopy_8u_C1R_Ctx(PLANE(from), PLANE(to), {-1, 2}, context), NPP_SIZE_ERROR);
    OK(nppiCopy_8u_C1R_Ctx(PLANE(from), PLANE(to), {0, 2}, context));
    EXPECT_EQ(nppiFilterBox_8u_C1R_Ctx(PLANE(from), PLANE(to), SIZE, {0, 1}, {0, 0}, context),
              NPP_MASK_SIZE_ERROR);
    EXPECT_EQ(nppiFilterBox_8u_C1R_Ctx(PLANE(from), PLANE(to), SIZE, {1, 1}, {1, 0}, context),
              NPP_ANCHOR_ERROR);
    EXPECT_IMAGE(to, 0, UNSET);
}

SCENARIO(window_outside_the_allocation)
{
    const DeviceBuffer from(64), to(64);
    OK(nppiFilterBox_8u_C1R_Ctx(from, 8, to, 8, {8, 8}, {3, 3}, {0, 0}, context));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(not_provided)
{
    const Floats image(1);
    EXPECT_EQ(nppiSqrt_32f_C1IR_Ctx(PLANE(image), SIZE, context), NPP_NOT_IMPLEMENTED_ERROR);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
