/* Tests cuFFT. Each transform is compared with the sum that defines it, and the bytes around its
 * output must stay unchanged. */
//
// build: -lcufft
// run: --devices 3
// run: --devices 3 --check --streams late
// run: --devices 2 -- freeing_does_not_read_a_fault
// status: 99
// stderr: cufftExecC2C: reads 128 bytes at .*, which is not device memory
// run: -- overrun
// stderr: ^accel-run: cufftExecC2C: writes 128 bytes at 0x[0-9a-f]+, which is not within one
// run: -- callback
// status: 99
// stderr: ^accel-run: cufftXtSetJITCallback is not supported yet
// run: -- a_result_in_host_memory
// stderr: cufftExecC2C: writes 128 bytes at .*, which is not device memory
// run: -- lengths_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- a_short_work_area
// run: --check -- a_short_work_area
// status: 99
// stderr: cufftExecC2C uses a workspace of
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cufftXt.h>

#include "../kernels.cuh"
#include "parts/device_memory.cuh"

#define FFT_OK(call) EXPECT_EQ(call, CUFFT_SUCCESS)

using Number = double2;

struct Shape {
    int rank;
    long long n[3], batch;
};

/* The layout of a transform's input or output, in elements, with the unused dimensions first. */
struct Side {
    bool complex;
    long long n[3], embed[3], stride, distance;

    long long count() const
    {
        return n[0] * n[1] * n[2];
    }
    /* The offset of the real part of element `i`, where elements are numbered as if they were
     * packed. */
    long long offset(long long i) const
    {
        long long z = i % n[2], y = i / n[2] % n[1], x = i / n[2] / n[1] % n[0];
        return (i / count() * distance + ((x * embed[1] + y) * embed[2] + z) * stride) << complex;
    }
};

enum Kind { FORWARD, INVERSE, FROM_REAL, TO_REAL };
enum Layout { PACKED, SPARSE, INTERLEAVED };

static Side side_of(Shape shape, bool complex, bool halved, Layout layout, bool padded = false)
{
    Side side = {complex, {1, 1, 1}, {}, 1};
    for (int i = 0; i < shape.rank; i++)
        side.n[3 - shape.rank + i] = shape.n[i];
    long long half = side.n[2] / 2 + 1;
    if (halved)
        side.n[2] = half;
    for (int i = 0; i < 3; i++)
        side.embed[i] = side.n[i] + (layout == SPARSE && i >= 3 - shape.rank);
    if (padded)
        side.embed[2] = 2 * half;
    side.stride = layout == SPARSE ? 3 : layout == INTERLEAVED ? shape.batch : 1;
    side.distance =
        layout == INTERLEAVED
            ? 1
            : side.embed[0] * side.embed[1] * side.embed[2] * side.stride + (layout == SPARSE);
    return side;
}

static Number signal(long long i, bool complex)
{
    return {scramble(2 * i) * 0x1p-31 - 1, complex ? scramble(2 * i + 1) * 0x1p-31 - 1 : 0};
}

/* Element `k` of the part `kept` of the spectrum of signal(), whose shape is that of `whole`. */
static Number spectrum(const Side &whole, const Side &kept, long long k, int sign)
{
    const long long *n = whole.n, first = k / kept.count() * whole.count();
    const long long kz = k % kept.n[2], ky = k / kept.n[2] % n[1], kx = k / kept.n[2] / n[1] % n[0];
    Number sum = {};
    for (long long i = 0; i < whole.count(); i++) {
        double turns = double(i % n[2] * kz % n[2]) / n[2] + double(i / n[2] * ky % n[1]) / n[1] +
                       double(i / n[2] / n[1] * kx % n[0]) / n[0];
        double sine = sin(sign * 2 * M_PI * turns), cosine = cos(2 * M_PI * turns);
        Number term = signal(first + i, whole.complex);
        sum.x += term.x * cosine - term.y * sine;
        sum.y += term.x * sine + term.y * cosine;
    }
    return sum;
}

template <typename Real> struct Traits;
#define TRAITS(Real, suffix, unit)                                                       \
    template <> struct Traits<Real> {                                                    \
        static constexpr cudaDataType real = CUDA_R_##suffix, complex = CUDA_C_##suffix; \
        static constexpr double error = unit;                                            \
    };
TRAITS(double, 64F, 0x1p-47)
TRAITS(float, 32F, 0x1p-20)
TRAITS(half, 16F, 0x1p-9)
TRAITS(nv_bfloat16, 16BF, 0x1p-6)

/* Large transforms are only sampled, and cannot be TO_REAL. */
template <typename Real>
static void check(Shape shape, Kind kind, bool in_place, Layout from = PACKED, Layout to = PACKED)
{
    const double UNTOUCHED = 96;
    const bool basic = from == PACKED && to == PACKED, real = kind >= FROM_REAL;
    const bool padded = basic && in_place;
    Side in = side_of(shape, kind != FROM_REAL, kind == TO_REAL, from, padded && kind == FROM_REAL);
    Side out = side_of(shape, kind != TO_REAL, kind == FROM_REAL, to, padded && kind == TO_REAL);
    const Side &whole = kind == TO_REAL ? out : in;
    const long long inputs = in.count() * shape.batch, outputs = out.count() * shape.batch;
    const long long size = max(in.offset(inputs - 1), out.offset(outputs - 1)) + 4;

    Managed<Real> first(size), second(size);
    Real *source = first, *target = in_place ? first : second;
    for (long long i = 0; i < size; i++)
        first[i] = second[i] = Real(UNTOUCHED);
    for (long long i = 0; i < inputs; i++) {
        Number value = kind == TO_REAL ? spectrum(out, in, i, -1) : signal(i, in.complex);
        source[in.offset(i) + in.complex] = Real(value.y);
        source[in.offset(i)] = Real(value.x);
    }

    cufftHandle plan;
    size_t work;
    FFT_OK(cufftCreate(&plan));
    FFT_OK(cufftXtMakePlanMany(
        plan, shape.rank, shape.n, basic ? NULL : in.embed + 3 - shape.rank, in.stride, in.distance,
        in.complex ? Traits<Real>::complex : Traits<Real>::real,
        basic ? NULL : out.embed + 3 - shape.rank, out.stride, out.distance,
        out.complex ? Traits<Real>::complex : Traits<Real>::real, shape.batch, &work,
        basic && !in.complex ? Traits<Real>::real : Traits<Real>::complex));
    const DeviceBuffer device_first(size * sizeof(Real)), device_second(device_first.size);
    copy_bytes(device_first, first, device_first.size);
    copy_bytes(device_second, second, device_first.size);
    FFT_OK(cufftXtExec(plan, device_first, in_place ? device_first : device_second,
                       kind == INVERSE ? CUFFT_INVERSE : CUFFT_FORWARD));
    FFT_OK(cufftDestroy(plan));
    copy_bytes(first, device_first, device_first.size);
    copy_bytes(second, device_second, device_first.size);
    FINISH();

    const double count = whole.count();
    const double tolerance = 2 * Traits<Real>::error * (kind == TO_REAL ? count : sqrt(count));
    const long long step = outputs * count > 1e5 ? outputs / (1 + int(2e5 / count)) | 1 : 1;
    bool right = true;
    for (long long i = outputs - 1; right && i >= 0; i -= step) {
        Number expected = kind == TO_REAL ? Number{signal(i, false).x * count}
                                          : spectrum(in, out, i, kind == INVERSE ? 1 : -1);
        right =
            EXPECT_NEAR(double(target[out.offset(i)]), expected.x, tolerance) &&
            (!out.complex || EXPECT_NEAR(double(target[out.offset(i) + 1]), expected.y, tolerance));
    }
    for (long long i = 0; i < outputs; i++)
        target[out.offset(i)] = target[out.offset(i) + out.complex] = Real(UNTOUCHED);
    for (long long i = 0; right && !in_place && i < size; i++)
        right = EXPECT_EQ(double(target[i]), UNTOUCHED);
    for (long long i = 0; right && !in_place && kind != TO_REAL && i < inputs; i++)
        right = EXPECT_EQ(double(source[in.offset(i)]), double(Real(signal(i, !real).x)));
    if (!right)
        fprintf(stderr, "    for %lld of %lld x %lld x %lld, kind %d, layouts %d and %d%s\n",
                shape.batch, whole.n[0], whole.n[1], whole.n[2], kind, from, to,
                in_place ? ", in place" : "");
}

template <typename Real> static void check_every_way(Shape shape)
{
    for (Kind kind : {FORWARD, INVERSE, FROM_REAL, TO_REAL}) {
        for (bool in_place : {false, true}) {
            check<Real>(shape, kind, in_place);
            if (sizeof(Real) > 2 || kind < FROM_REAL) {
                check<Real>(shape, kind, in_place, SPARSE, INTERLEAVED);
                check<Real>(shape, kind, in_place, SPARSE, SPARSE);
            }
        }
    }
}

TEST(every_rank_kind_and_layout)
{
    for (Shape shape : {Shape{1, {1}, 3},
                        {1, {2}, 1},
                        {1, {15}, 5},
                        {1, {24}, 2},
                        {2, {5, 6}, 2},
                        {2, {1, 7}, 1},
                        {2, {4, 1}, 2},
                        {3, {3, 2, 5}, 2},
                        {3, {2, 3, 4}, 1}}) {
        check_every_way<float>(shape);
        check_every_way<double>(shape);
    }
}

TEST(half_precision)
{
    check_every_way<half>({2, {4, 8}, 2});
    check_every_way<nv_bfloat16>({1, {16}, 3});
}

TEST(large_enough_for_threads_and_of_prime_length)
{
    check<float>({1, {1009}, 70}, FORWARD, false);
    check<double>({1, {10007}, 3}, FROM_REAL, true);
    check<float>({2, {300, 210}, 1}, INVERSE, true);
    check<double>({3, {37, 40, 50}, 1}, FROM_REAL, false);
}

/* The input is an impulse at index 1 of the last axis, so the phase of its spectrum makes one turn
 * along that axis. */
template <typename Complex, typename Real>
static void check_typed(cufftType forward_type, cufftType inverse_type, cufftType complex_type,
                        cufftResult (*forward)(cufftHandle, Real *, Complex *),
                        cufftResult (*inverse)(cufftHandle, Complex *, Real *),
                        cufftResult (*complex)(cufftHandle, Complex *, Complex *, int))
{
    Managed<Real> reals(24);
    Managed<Complex> numbers(24);
    cufftHandle plans[3];
    int n[] = {2, 3, 4};
    FFT_OK(cufftPlan3d(&plans[0], 2, 3, 4, forward_type));
    FFT_OK(cufftPlanMany(&plans[1], 3, n, NULL, 7, 7, NULL, 7, 7, inverse_type, 1));
    FFT_OK(cufftPlan2d(&plans[2], 6, 4, complex_type));
    reals[1] = 1;
    FFT_OK(forward(plans[0], reals, numbers));
    FINISH();
    EXPECT_EACH(i, 18, numbers[i].y, i % 3 == 1 ? -1 : 0);
    FFT_OK(inverse(plans[1], numbers, reals));
    FINISH();
    EXPECT_EACH(i, 24, reals[i], i == 1 ? 24 : 0);

    for (int i = 0; i < 24; i++)
        numbers[i] = {Real(i == 1), 0};
    FFT_OK(complex(plans[2], numbers, numbers, CUFFT_INVERSE));
    FINISH();
    EXPECT_EACH(i, 24, numbers[i].y, (i % 4 == 1) - (i % 4 == 3));
    for (cufftHandle plan : plans)
        FFT_OK(cufftDestroy(plan));
}

TEST(typed_calls)
{
    check_typed(CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, cufftExecR2C, cufftExecC2R, cufftExecC2C);
    check_typed(CUFFT_D2Z, CUFFT_Z2D, CUFFT_Z2Z, cufftExecD2Z, cufftExecZ2D, cufftExecZ2Z);
}

TEST(a_graph_outlives_the_plan)
{
    Managed<cufftComplex> data(4);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cufftHandle plan;
    data[1].x = 1;
    CUDA_OK(cudaStreamCreate(&stream));
    FFT_OK(cufftPlan1d(&plan, 4, CUFFT_C2C, 1));
    FFT_OK(cufftSetStream(plan, stream));
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    FFT_OK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    FFT_OK(cufftDestroy(plan));
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    CUDA_OK(cudaGraphLaunch(executable, stream));
    CUDA_OK(cudaGraphLaunch(executable, stream));
    FINISH();
    EXPECT_EACH(i, 4, data[i].x, i == 3 ? 4 : 0); /* transforming twice mirrors the signal */
}

TEST(bad_arguments)
{
    Managed<cufftComplex> data(16);
    cufftHandle plan = 77;
    size_t size = 1;
    int n[] = {2, 2, 2, 2};
    long long twelve = 12, huge[] = {1ll << 40, 1ll << 40};
    EXPECT_EQ(cufftPlan1d(&plan, 0, CUFFT_C2C, 1), CUFFT_INVALID_SIZE);
    EXPECT_EQ(cufftPlan1d(&plan, 8, CUFFT_C2C, 0), CUFFT_INVALID_SIZE);
    EXPECT_EQ(cufftPlan2d(&plan, 8, -8, CUFFT_C2C), CUFFT_INVALID_SIZE);
    EXPECT_EQ(cufftPlan1d(&plan, 8, cufftType(1), 1), CUFFT_INVALID_TYPE);
    EXPECT_EQ(cufftPlanMany(&plan, 4, n, 0, 1, 1, 0, 1, 1, CUFFT_C2C, 1), CUFFT_INVALID_VALUE);
    EXPECT_EQ(cufftPlanMany(&plan, 1, n, n, 0, 1, n, 1, 1, CUFFT_C2C, 1), CUFFT_INVALID_VALUE);
    EXPECT_EQ(cufftEstimate3d(1, 0, 1, CUFFT_C2C, &size), CUFFT_INVALID_SIZE);
    EXPECT(plan == 77 && size == 1);

    FFT_OK(cufftCreate(&plan));
    EXPECT_EQ(cufftExecC2C(plan, data, data, CUFFT_FORWARD), CUFFT_INVALID_PLAN);
    EXPECT_EQ(cufftMakePlanMany64(plan, 2, huge, 0, 1, 1, 0, 1, 1, CUFFT_C2C, 1, &size),
              CUFFT_INVALID_SIZE);
    EXPECT_EQ(cufftXtMakePlanMany(plan, 1, &twelve, 0, 1, 1, CUDA_C_16F, 0, 1, 1, CUDA_C_16F, 1,
                                  &size, CUDA_C_16F),
              CUFFT_INVALID_SIZE);
    EXPECT_EQ(cufftXtMakePlanMany(plan, 1, &twelve, 0, 1, 1, CUDA_R_32F, 0, 1, 1, CUDA_C_64F, 1,
                                  &size, CUDA_C_64F),
              CUFFT_INVALID_TYPE);
    EXPECT_EQ(cufftXtMakePlanMany(plan, 1, &twelve, 0, 1, 1, CUDA_R_32F, 0, 1, 1, CUDA_C_64F, 1,
                                  &size, CUDA_R_32F),
              CUFFT_INVALID_TYPE);
    FFT_OK(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &size));
    EXPECT_EQ(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &size), CUFFT_INVALID_PLAN);
    data[0].x = 1;
    EXPECT_EQ(cufftExecC2C(plan, data, data, CUFFT_FORWARD), CUFFT_INVALID_VALUE);
    EXPECT_EQ(cufftExecR2C(plan, NULL, data), CUFFT_INVALID_VALUE);
    EXPECT_EQ(cufftExecR2C(plan, &data->y, data), CUFFT_INVALID_VALUE);
    FFT_OK(cufftDestroy(plan));
    EXPECT_EQ(cufftExecR2C(plan, &data->x, data), CUFFT_INVALID_PLAN);
    EXPECT_EQ(cufftDestroy(plan), CUFFT_INVALID_PLAN);
    FFT_OK(cufftDestroy(CUFFT_PLAN_NULL));
    FINISH();
    EXPECT_EACH(i, 16, data[i].x, i == 0);
}

static void check_on_gpus(Shape shape, cufftType type, cufftXtSubFormat after)
{
    const bool real = type == CUFFT_D2Z;
    const Side in = side_of(shape, !real, false, PACKED, real);
    const Side out = side_of(shape, true, real, PACKED);
    const long long outputs = out.count() * shape.batch;
    Managed<double> host(2 * outputs);
    for (long long i = 0; i < in.count() * shape.batch; i++)
        memcpy(&host[in.offset(i)], &(const Number &)signal(i, !real), real ? 8 : 16);

    int gpus[] = {2, 0, 1};
    size_t sizes[3];
    cufftHandle plan;
    cudaLibXtDesc *array, *natural;
    FFT_OK(cufftCreate(&plan));
    FFT_OK(cufftXtSetGPUs(plan, 3, gpus));
    FFT_OK(
        cufftMakePlanMany64(plan, shape.rank, shape.n, 0, 1, 1, 0, 1, 1, type, shape.batch, sizes));
    FFT_OK(cufftXtMalloc(plan, &array, CUFFT_XT_FORMAT_INPLACE));
    FFT_OK(cufftXtMalloc(plan, &natural, CUFFT_XT_FORMAT_INPLACE));
    FFT_OK(cufftXtMemcpy(plan, array, host, CUFFT_COPY_HOST_TO_DEVICE));
    FFT_OK(cufftXtExecDescriptor(plan, array, array, CUFFT_FORWARD));
    EXPECT_EQ(array->subFormat, after);

    cudaPointerAttributes attributes;
    CUDA_OK(cudaPointerGetAttributes(&attributes, array->descriptor->data[0]));
    EXPECT_EQ(attributes.device, 2);
    if (shape.rank == 2 && shape.batch == 1) { /* the second GPU's columns follow the first's */
        Number first;
        CUDA_OK(cudaMemcpy(&first, array->descriptor->data[1], sizeof first, cudaMemcpyDefault));
        EXPECT_NEAR(first.x, spectrum(in, out, (out.n[2] + 2) / 3, -1).x, 1e-12);
    }

    FFT_OK(cufftXtMemcpy(plan, natural, array, CUFFT_COPY_DEVICE_TO_DEVICE));
    FFT_OK(cufftXtMemcpy(plan, host, natural, CUFFT_COPY_DEVICE_TO_HOST));
    EXPECT_EACH(i, outputs, fabs(host[2 * i + 1] - spectrum(in, out, i, -1).y) < 1e-12, true);
    FFT_OK(cufftXtFree(array));
    FFT_OK(cufftXtFree(natural));
    FFT_OK(cufftDestroy(plan));
}

TEST(several_gpus)
{
    check_on_gpus({1, {64}, 1}, CUFFT_Z2Z, CUFFT_XT_FORMAT_INPLACE_SHUFFLED);
    check_on_gpus({2, {7, 8}, 1}, CUFFT_Z2Z, CUFFT_XT_FORMAT_INPLACE_SHUFFLED);
    check_on_gpus({2, {4, 12}, 1}, CUFFT_D2Z, CUFFT_XT_FORMAT_INPLACE_SHUFFLED);
    check_on_gpus({3, {4, 5, 6}, 1}, CUFFT_D2Z, CUFFT_XT_FORMAT_INPLACE_SHUFFLED);
    check_on_gpus({2, {3, 5}, 2}, CUFFT_D2Z, CUFFT_XT_FORMAT_INPLACE);
}

SCENARIO(overrun)
{
    Managed<cufftComplex> in(16), out(15);
    cufftHandle plan;
    FFT_OK(cufftPlan1d(&plan, 16, CUFFT_C2C, 1));
    FFT_OK(cufftExecC2C(plan, in, out, CUFFT_FORWARD));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(freeing_does_not_read_a_fault)
{
    cufftHandle spread, plain;
    cudaLibXtDesc *array;
    cufftComplex on_host[16];
    int gpus[] = {0, 1};
    size_t sizes[2];
    FFT_OK(cufftCreate(&spread));
    FFT_OK(cufftXtSetGPUs(spread, 2, gpus));
    FFT_OK(cufftMakePlan1d(spread, 64, CUFFT_C2C, 1, sizes));
    FFT_OK(cufftXtMalloc(spread, &array, CUFFT_XT_FORMAT_INPLACE));
    FFT_OK(cufftPlan1d(&plain, 16, CUFFT_C2C, 1));
    FFT_OK(cufftExecC2C(plain, on_host, on_host, CUFFT_FORWARD));
    FFT_OK(cufftXtFree(array));
}

SCENARIO(callback)
{
    cufftHandle plan;
    FFT_OK(cufftCreate(&plan));
    EXPECT_EQ(cufftXtSetJITCallback(plan, "load", "", 1, CUFFT_CB_LD_COMPLEX, NULL),
              CUFFT_NOT_SUPPORTED);
}

/* Runs a plan with a work area that is `missing` bytes shorter than the plan asks for. */
static void use_work_area(size_t missing)
{
    const DeviceBuffer data(64 * sizeof(cufftComplex));
    cufftHandle plan;
    size_t size, smaller;
    FFT_OK(cufftCreate(&plan));
    FFT_OK(cufftSetAutoAllocation(plan, false));
    FFT_OK(cufftMakePlan1d(plan, 64, CUFFT_C2C, 1, &size));
    FFT_OK(cufftEstimate1d(8, CUFFT_C2C, 1, &smaller));
    EXPECT(smaller < size);
    EXPECT_EQ(cufftExecC2C(plan, data, data, CUFFT_FORWARD), CUFFT_NO_WORKSPACE);
    const DeviceBuffer area(size - missing);
    FFT_OK(cufftSetWorkArea(plan, area));
    FFT_OK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    FINISH();
    FFT_OK(cufftDestroy(plan));
}

TEST(a_work_area_of_the_size_asked_for)
{
    use_work_area(0);
}

SCENARIO(a_short_work_area)
{
    use_work_area(1);
}

SCENARIO(a_result_in_host_memory)
{
    cufftComplex on_host[16] = {{7, 7}};
    cufftHandle plan;
    FFT_OK(cufftPlan1d(&plan, 16, CUFFT_C2C, 1));
    FFT_OK(cufftExecC2C(plan, DeviceBuffer(sizeof on_host), on_host, CUFFT_FORWARD));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(on_host[0].x, 7.0f);
}

SCENARIO(lengths_in_device_memory)
{
    cufftHandle plan;
    leave_no_core();
    cufftPlanMany(&plan, 1, DeviceBuffer(sizeof(int)), NULL, 1, 1, NULL, 1, 1, CUFFT_C2C, 1);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
