/* Tests cuRAND's generators and distributions. The cases named host_* need no GPU, so they can also
 * be run on NVIDIA's library, where they pass too. */
//
// build: -lcurand
// run:
// run: --check --streams late
// run: -- host_mt19937_gives_nvidias_numbers
// run: -- destroying_does_not_read_a_fault
// status: 99
// stderr: curandGenerate: writes 4 bytes at .*, which is not device memory
// run: -- mtgp32_is_refused
// status: 99
// stderr: MTGP32 is not supported
// run: -- a_device_generator_is_given_host_memory
// stderr: curandGenerate: writes 4 bytes at .*, which is not device memory
// run: -- a_host_generator_is_given_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
#include <curand_kernel.h>

#include "../kernels.cuh"
#include "parts/device_memory.cuh"

#define RAND_OK(call) EXPECT_EQ(call, CURAND_STATUS_SUCCESS)

struct Generator {
    curandGenerator_t handle;

    Generator(curandRngType_t type, bool on_host = false)
    {
        RAND_OK((on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&handle, type));
    }
    ~Generator()
    {
        RAND_OK(curandDestroyGenerator(handle));
    }
    operator curandGenerator_t() const
    {
        return handle;
    }
};

/* What NVIDIA's host generators, of cuRAND 10.4, give for the calls of check_digest(). */
const struct Digest {
    curandRngType_t type;
    curandOrdering_t ordering;
    unsigned long long offset;
    size_t round; /* enough numbers for each of the generator's threads to give one */
    uint64_t exact;
    double rounded;
} digests[] = {
    {CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_DEFAULT, 0, 4500, 0x4f14192459c0bd7e,
     11.0678},
    {CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_LEGACY, 1ull << 60 | 4095, 4500,
     0x70caef9dba937cb8, -33.1242},
    {CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_SEEDED, 9000, 4500, 0x6b0c02b63a79f121,
     -18.2068},
    {CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_ORDERING_PSEUDO_DEFAULT, 0, 270000, 0xe25d340872b9c51f,
     -62.8806},
    {CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_ORDERING_PSEUDO_BEST, 1ull << 60 | 262141, 30,
     0x91859b4d591f366f, -1.0732},
    {CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_DEFAULT, 0, 84000, 0xb5dd02335342b966,
     -56.7177},
    {CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_LEGACY, 123456789, 4500, 0x50ce8f7a43ec33fa,
     26.2828},
    {CURAND_RNG_QUASI_SOBOL32, CURAND_ORDERING_QUASI_DEFAULT, 0xfffffc00, 4500, 0xcb4e04509dbd0d1c,
     -20.7644},
    {CURAND_RNG_QUASI_SOBOL64, CURAND_ORDERING_QUASI_DEFAULT, 1ull << 40, 4500, 0xddec77d008594d81,
     -15.6833},
};

static void check_digest(const Digest &digest, bool on_host, void *buffer)
{
    uint64_t exact = 0;
    double rounded = 0;
    const auto hash = [&](curandStatus_t status, size_t words) {
        RAND_OK(status) && (on_host || FINISH());
        for (size_t i = 0; i < words; i++)
            exact = (exact ^ ((uint32_t *)buffer)[i]) * 0x100000001b3;
    };
    const auto add = [&](curandStatus_t status, auto *numbers, size_t count) {
        RAND_OK(status) && (on_host || FINISH());
        for (size_t i = 0; i < count; i++)
            rounded += numbers[i] * (scramble(i) * 0x1p-31 - 1);
    };
    unsigned *words = (unsigned *)buffer;
    float *floats = (float *)buffer;
    double *doubles = (double *)buffer;

    Generator generator(digest.type, on_host);
    const bool quasi = digest.ordering == CURAND_ORDERING_QUASI_DEFAULT;
    RAND_OK(quasi ? curandSetQuasiRandomGeneratorDimensions(generator, 3)
                  : curandSetPseudoRandomGeneratorSeed(generator, 0x123456789abcdef));
    RAND_OK(curandSetGeneratorOrdering(generator, digest.ordering));
    if (digest.offset)
        RAND_OK(curandSetGeneratorOffset(generator, digest.offset));

    /* Each call starts partway through the generator's threads, and each distribution leaves those
     * threads at different positions. */
    hash(curandGenerateUniform(generator, floats, 3), 3);
    add(curandGenerateNormal(generator, floats, 606, 1, 2), floats, 606);
    hash(curandGenerateUniformDouble(generator, doubles, digest.round), 2 * digest.round);
    add(curandGenerateNormalDouble(generator, doubles, 606, -1, 3), doubles, 606);
    add(curandGenerateLogNormal(generator, floats, 18, 0.5, 0.25), floats, 18);
    add(curandGenerateLogNormalDouble(generator, doubles, 18, 0.25, 0.5), doubles, 18);
    for (double mean : {0.3, 4.0, 20.0, 777.7, 2000.0, 9000.0})
        hash(curandGeneratePoisson(generator, words, 2403, mean), 2403);
    if (digest.type == CURAND_RNG_QUASI_SOBOL64)
        hash(curandGenerateLongLong(generator, (unsigned long long *)buffer, 33), 66);
    else
        hash(curandGenerate(generator, words, digest.round), digest.round);
    RAND_OK(quasi ? curandSetQuasiRandomGeneratorDimensions(generator, 20000)
                  : curandSetPseudoRandomGeneratorSeed(generator, 0));
    hash(curandGenerateUniform(generator, floats, 20000), 20000);

    if (!EXPECT_EQ(exact, digest.exact) | !EXPECT_NEAR(rounded, digest.rounded, 1e-3))
        fprintf(stderr, "    for type %d, ordering %d\n", digest.type, digest.ordering);
}

enum { MOST = 270000 };

TEST(host_generators_give_nvidias_numbers)
{
    static double buffer[MOST];
    for (const Digest &digest : digests)
        check_digest(digest, true, buffer);
}

TEST(device_generators_give_the_same)
{
    Managed<double> buffer(MOST);
    for (const Digest &digest : digests)
        check_digest(digest, false, buffer);
}

TEST(host_directions_are_joe_and_kuos)
{
    curandDirectionVectors32_t *narrow;
    curandDirectionVectors64_t *wide;
    RAND_OK(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    RAND_OK(curandGetDirectionVectors64(&wide, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
    uint64_t exact = 0;
    for (int dimension = 0; dimension < 20000; dimension++)
        for (int i = 0; i < 64; i++)
            exact = (exact << 1 | exact >> 63) * 3 + wide[dimension][i] + narrow[dimension][i / 2];
    EXPECT_EQ(exact, 0xd77f3cebb634f224u);
}

SCENARIO(mtgp32_is_refused)
{
    curandGenerator_t generator;
    EXPECT_EQ(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_MTGP32),
              CURAND_STATUS_TYPE_ERROR);
}

TEST(host_bad_arguments)
{
    Generator xorwow(CURAND_RNG_PSEUDO_XORWOW, true), twister(CURAND_RNG_PSEUDO_MT19937, true);
    Generator sobol(CURAND_RNG_QUASI_SOBOL64, true);
    curandGenerator_t none;
    curandDirectionVectors32_t *directions;
    unsigned long long data[4] = {};
    unsigned *words = (unsigned *)data;
    EXPECT_EQ(curandCreateGeneratorHost(&none, curandRngType_t(7)), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandGenerate(NULL, words, 1), CURAND_STATUS_NOT_INITIALIZED);
    EXPECT_EQ(curandGenerate(sobol, words, 1), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandGenerateLongLong(xorwow, data, 1), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandGenerateNormal(xorwow, (float *)data, 3, 0, 1),
              CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    EXPECT_EQ(curandGeneratePoisson(xorwow, words, 1, 0), CURAND_STATUS_OUT_OF_RANGE);
    EXPECT_EQ(curandGeneratePoisson(xorwow, words, 1, 400001), CURAND_STATUS_OUT_OF_RANGE);
    EXPECT_EQ(curandSetGeneratorOffset(twister, 1), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandSetGeneratorOrdering(twister, CURAND_ORDERING_PSEUDO_SEEDED),
              CURAND_STATUS_OUT_OF_RANGE);
    EXPECT_EQ(curandSetPseudoRandomGeneratorSeed(sobol, 1), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandSetQuasiRandomGeneratorDimensions(xorwow, 1), CURAND_STATUS_TYPE_ERROR);
    EXPECT_EQ(curandSetQuasiRandomGeneratorDimensions(sobol, 20001), CURAND_STATUS_OUT_OF_RANGE);
    RAND_OK(curandSetQuasiRandomGeneratorDimensions(sobol, 2));
    EXPECT_EQ(curandGenerateLongLong(sobol, data, 3), CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    EXPECT_EQ(curandGetDirectionVectors32(&directions, CURAND_DIRECTION_VECTORS_64_JOEKUO6),
              CURAND_STATUS_OUT_OF_RANGE);
    RAND_OK(curandGenerate(xorwow, words, 0));
    EXPECT_EACH(i, 4, data[i], 0ull);
}

/* Each of 32 x 32 squares gets exactly one of the first 1024 points. */
TEST(host_scrambling_keeps_the_strata)
{
    for (auto type : {CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL64}) {
        Generator generator(type, true);
        double points[2][1024];
        int counts[1024] = {};
        RAND_OK(curandSetQuasiRandomGeneratorDimensions(generator, 2));
        RAND_OK(curandGenerateUniformDouble(generator, points[0], 2048));
        for (int i = 0; i < 1024; i++)
            counts[int(points[0][i] * 32) * 32 + int(points[1][i] * 32)]++;
        EXPECT_EACH(i, 1024, counts[i], 1);
        EXPECT(points[0][0] > 0x1p-20 && fabs(fabs(points[0][1] - points[0][0]) - 0.5) > 0x1p-20);
    }
}

TEST(inversion_is_accurate_into_the_tails)
{
    for (unsigned long long offset : {0ull, 0xaaaaaaaaaaaaaaaaull - 8}) {
        Generator generator(CURAND_RNG_QUASI_SOBOL64, true);
        unsigned long long bits[512];
        double normal[512];
        RAND_OK(curandSetGeneratorOffset(generator, offset));
        RAND_OK(curandGenerateLongLong(generator, bits, 512));
        RAND_OK(curandSetGeneratorOffset(generator, offset));
        RAND_OK(curandGenerateNormalDouble(generator, normal, 512, 0, 1));
        for (int i = 0; i < 512; i++) {
            double tail = (((normal[i] > 0 ? ~bits[i] : bits[i]) >> 11) + 0.5) * 0x1p-53;
            EXPECT_NEAR(erfc(fabs(normal[i]) / sqrt(2.0)) / 2 / tail, 1, 1e-13);
        }
    }
}

/* NVIDIA's MT19937 takes seconds to start, so this case has a run of its own. */
SCENARIO(host_mt19937_gives_nvidias_numbers)
{
    static unsigned words[11101161];
    Generator generator(CURAND_RNG_PSEUDO_MT19937, true);
    RAND_OK(curandSetPseudoRandomGeneratorSeed(generator, 0x123456789abcdef));
    RAND_OK(curandGenerate(generator, words, 29));
    RAND_OK(curandGenerate(generator, words + 29, 11101161 - 29));
    const unsigned expected[][2] = {
        {0, 2183920094},     {7, 1607596846},      {8, 2661983911},       {28, 1774533364},
        {70029, 2723236923}, {101161, 3252191239}, {11101160, 3950532077}};
    EXPECT_EACH(i, 7, words[expected[i][0]], expected[i][1]);

    double uniform;
    Generator again(CURAND_RNG_PSEUDO_MT19937, true);
    RAND_OK(curandSetPseudoRandomGeneratorSeed(again, 0x123456789abcdef));
    RAND_OK(curandGenerateUniformDouble(again, &uniform, 1));
    EXPECT_EQ(uniform, (words[0] + 0.5) * 0x1p-32);
}

__global__ void draw_discrete(curandDiscreteDistribution_t distribution, unsigned *results)
{
    curandStatePhilox4_32_10_t state;
    curand_init(0, threadIdx.x, 0, &state);
    results[threadIdx.x] = curand_discrete(&state, distribution);
}

TEST(kernels_read_our_poisson_tables)
{
    Managed<unsigned> drawn(256), generated(1024);
    for (double mean : {3.5, 900.0, 40000.0}) {
        curandDiscreteDistribution_t distribution;
        RAND_OK(curandCreatePoissonDistribution(mean, &distribution));
        draw_discrete<<<1, 256>>>(distribution, drawn);
        RAND_OK(curandGeneratePoisson(Generator(CURAND_RNG_PSEUDO_PHILOX4_32_10), generated, 1024,
                                      mean));
        FINISH();
        RAND_OK(curandDestroyDistribution(distribution));
        double sum = 0, squares = 0;
        for (int i = 0; i < 256; i++) {
            sum += drawn[i];
            squares += (drawn[i] - mean) * (drawn[i] - mean);
        }
        EXPECT_NEAR(sum / 256, mean, 4 * sqrt(mean / 256));
        EXPECT_NEAR(squares / 256 / mean, 1, 0.4);
        if (mean < 2000)
            EXPECT_EACH(i, 256, drawn[i], generated[4 * i]);
    }
}

TEST(a_graph_goes_on_drawing_after_the_generator_is_destroyed)
{
    Managed<unsigned> drawn(4096), expected(2 * 4096);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    RAND_OK(curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT), expected, 2 * 4096));
    CUDA_OK(cudaStreamCreate(&stream));
    {
        Generator generator(CURAND_RNG_PSEUDO_DEFAULT);
        RAND_OK(curandSetStream(generator, stream));
        CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
        RAND_OK(curandGenerate(generator, drawn, 4096));
        CUDA_OK(cudaStreamEndCapture(stream, &graph));
    }
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    CUDA_OK(cudaGraphDestroy(graph));
    for (int launch = 0; launch < 2; launch++) {
        CUDA_OK(cudaGraphLaunch(executable, stream));
        FINISH();
        EXPECT_EACH(i, 4096, drawn[i], expected[launch * 4096 + i]);
    }
}

SCENARIO(destroying_does_not_read_a_fault)
{
    curandDiscreteDistribution_t distribution;
    unsigned on_host;
    RAND_OK(curandCreatePoissonDistribution(3, &distribution));
    RAND_OK(curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT), &on_host, 1));
    RAND_OK(curandDestroyDistribution(distribution));
}

TEST(a_device_generator_fills_device_memory)
{
    const DeviceBuffer drawn(sizeof(unsigned));
    unsigned expected;
    RAND_OK(curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT), drawn, 1));
    RAND_OK(curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT, true), &expected, 1));
    EXPECT_EQ(fetch<unsigned>(drawn), expected);
}

SCENARIO(a_device_generator_is_given_host_memory)
{
    unsigned on_host = 7;
    RAND_OK(curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT), &on_host, 1));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(on_host, 7u);
}

SCENARIO(a_host_generator_is_given_device_memory)
{
    leave_no_core();
    curandGenerate(Generator(CURAND_RNG_PSEUDO_DEFAULT, true), DeviceBuffer(sizeof(unsigned)), 1);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
