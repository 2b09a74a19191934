/* Generators: their options, and the calls that ask them for numbers. */
#include <stdlib.h>

#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/face/refusal.h"
#include "shim/libs/backend/object.h"
#include "shim/libs/curand/directions.h"
#include "shim/libs/curand/entry.h"
#include "shim/libs/curand/poisson.h"
#include "shim/libs/curand/sequence.h"

struct generator {
    const struct algorithm *algorithm;
    bool on_host;
    cudaStream_t stream;
    struct origin here;        /* each request moves the offset on */
    struct sequence *sequence; /* NULL if the next request is to start one, from `here` */
    uint64_t position;         /* in that sequence */
};

#define FIND(generator, handle)                                            \
    struct generator *generator = handle_lookup(HANDLE_GENERATOR, handle); \
    REQUIRE(generator, CURAND_STATUS_NOT_INITIALIZED)

static const struct algorithm *algorithm_of(curandRngType_t type)
{
    switch (type) {
    case CURAND_RNG_PSEUDO_DEFAULT:
    case CURAND_RNG_PSEUDO_XORWOW: return &xorwow;
    case CURAND_RNG_PSEUDO_MRG32K3A: return &mrg32k3a;
    case CURAND_RNG_PSEUDO_MT19937: return &mt19937;
    case CURAND_RNG_PSEUDO_PHILOX4_32_10: return &philox;
    case CURAND_RNG_QUASI_DEFAULT:
    case CURAND_RNG_QUASI_SOBOL32: return &sobol32;
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL32: return &scrambled_sobol32;
    case CURAND_RNG_QUASI_SOBOL64: return &sobol64;
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL64: return &scrambled_sobol64;
    default: return NULL;
    }
}

static curandStatus_t create(curandGenerator_t *result, curandRngType_t type, bool on_host)
{
    const struct algorithm *algorithm = algorithm_of(type);
    struct device *device;
    REQUIRE(result, CURAND_STATUS_NOT_INITIALIZED);
    /* cuRAND's sets of parameters for it are to be had only from NVIDIA's own header. */
    if (type == CURAND_RNG_PSEUDO_MTGP32)
        return refuse_work(CURAND_STATUS_TYPE_ERROR, "cuRAND's host API with MTGP32");
    REQUIRE(algorithm, CURAND_STATUS_TYPE_ERROR);
    REQUIRE(on_host || !device_enter(&device), CURAND_STATUS_INITIALIZATION_FAILED);
    REQUIRE(!algorithm->quasirandom || dimensions_are_known(), CURAND_STATUS_INTERNAL_ERROR);

    struct generator generator = {algorithm, on_host, .here.dimensions = 1};
    generator.here.ordering =
        algorithm->quasirandom ? CURAND_ORDERING_QUASI_DEFAULT : CURAND_ORDERING_PSEUDO_DEFAULT;
    REQUIRE(object_create(HANDLE_GENERATOR, &generator, sizeof generator, result),
            CURAND_STATUS_ALLOCATION_FAILED);
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandCreateGenerator(curandGenerator_t *result, curandRngType_t type)
{
    return create(result, type, false);
}

curandStatus_t rand_curandCreateGeneratorHost(curandGenerator_t *result, curandRngType_t type)
{
    return create(result, type, true);
}

static void release(void *generator)
{
    sequence_release(((struct generator *)generator)->sequence);
    free(generator);
}

curandStatus_t rand_curandDestroyGenerator(curandGenerator_t handle)
{
    REQUIRE(object_destroy(HANDLE_GENERATOR, handle, release), CURAND_STATUS_NOT_INITIALIZED);
    return CURAND_STATUS_SUCCESS;
}

/* Options. As in cuRAND, a new seed does not take the offset back to 0 where there is one. */

static curandStatus_t restart(struct generator *generator)
{
    sequence_release(generator->sequence);
    generator->sequence = NULL;
    if (!generator->algorithm->takes_offset)
        generator->here.offset = 0;
    generator->position = generator->here.offset;
    return CURAND_STATUS_SUCCESS;
}

#define SET(generator, option, value)    \
    ((generator)->here.option == (value) \
         ? CURAND_STATUS_SUCCESS         \
         : ((generator)->here.option = (value), restart(generator)))

curandStatus_t rand_curandSetStream(curandGenerator_t handle, cudaStream_t stream)
{
    FIND(generator, handle);
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandSetPseudoRandomGeneratorSeed(curandGenerator_t handle,
                                                       unsigned long long seed)
{
    FIND(generator, handle);
    REQUIRE(!generator->algorithm->quasirandom, CURAND_STATUS_TYPE_ERROR);
    return SET(generator, seed, seed);
}

curandStatus_t rand_curandSetGeneratorOffset(curandGenerator_t handle, unsigned long long offset)
{
    FIND(generator, handle);
    REQUIRE(generator->algorithm->takes_offset, CURAND_STATUS_TYPE_ERROR);
    generator->here.offset = offset;
    return restart(generator);
}

static bool has_ordering(const struct generator *generator, curandOrdering_t ordering)
{
    const struct algorithm *algorithm = generator->algorithm;
    switch (ordering) {
    case CURAND_ORDERING_PSEUDO_DEFAULT:
    case CURAND_ORDERING_PSEUDO_LEGACY: return !algorithm->quasirandom;
    case CURAND_ORDERING_PSEUDO_BEST:
        return !algorithm->quasirandom && (algorithm != &mt19937 || !generator->on_host);
    case CURAND_ORDERING_PSEUDO_DYNAMIC: /* the GPU's choice, and ours is the default */
        return !algorithm->quasirandom && algorithm != &mt19937 && !generator->on_host;
    case CURAND_ORDERING_PSEUDO_SEEDED: return algorithm == &xorwow;
    default: return algorithm->quasirandom && ordering == CURAND_ORDERING_QUASI_DEFAULT;
    }
}

curandStatus_t rand_curandSetGeneratorOrdering(curandGenerator_t handle, curandOrdering_t ordering)
{
    FIND(generator, handle);
    REQUIRE(has_ordering(generator, ordering), CURAND_STATUS_OUT_OF_RANGE);
    return SET(generator, ordering, ordering);
}

curandStatus_t rand_curandSetQuasiRandomGeneratorDimensions(curandGenerator_t handle,
                                                            unsigned dimensions)
{
    FIND(generator, handle);
    REQUIRE(generator->algorithm->quasirandom, CURAND_STATUS_TYPE_ERROR);
    REQUIRE(dimensions >= 1 && dimensions <= MAX_DIMENSIONS, CURAND_STATUS_OUT_OF_RANGE);
    return SET(generator, dimensions, dimensions);
}

curandStatus_t rand_curandGenerateSeeds(curandGenerator_t handle)
{
    FIND(generator, handle);
    return restart(generator);
}

/* Numbers. */

static curandStatus_t generate(const char *name, curandGenerator_t handle, void *results,
                               size_t count, struct distribution distribution)
{
    FIND(generator, handle);
    const struct algorithm *algorithm = generator->algorithm;
    if (!count)
        return CURAND_STATUS_SUCCESS;
    size_t per_step =
        algorithm->counts_pairs && is_normal(&distribution) ? 2 : generator->here.dimensions;
    if (distribution.law == LAW_BITS)
        REQUIRE(distribution.wide == (algorithm->words == WORDS_LONG), CURAND_STATUS_TYPE_ERROR);
    if (distribution.law == LAW_POISSON)
        REQUIRE(poisson_has_mean(distribution.mean), CURAND_STATUS_OUT_OF_RANGE);
    REQUIRE(count % per_step == 0, CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    REQUIRE(count <= PTRDIFF_MAX / result_size(&distribution) && (results || !generator->on_host),
            CURAND_STATUS_OUT_OF_RANGE);

    generator->sequence = generator->sequence ?: sequence_create(algorithm, &generator->here);
    struct request request = {distribution, generator->position, count, results};
    if (generator->on_host)
        sequence_run_on_host(generator->sequence, &request);
    else if (device_current_sticky_error())
        return CURAND_STATUS_PREEXISTING_FAILURE;
    else if (sequence_submit(generator->sequence, &request, generator->stream, name))
        return CURAND_STATUS_LAUNCH_FAILURE;
    generator->position += count / per_step;
    generator->here.offset +=
        algorithm->resumes_by_block ? (request.position % 4 + count) / 4 : count / per_step;
    return CURAND_STATUS_SUCCESS;
}

#define DEFINE_PLAIN(name, type, its_law)                                             \
    curandStatus_t rand_##name(curandGenerator_t handle, type *results, size_t count) \
    {                                                                                 \
        return generate(#name, handle, results, count,                                \
                        (struct distribution){its_law, .wide = sizeof(type) == 8});   \
    }
DEFINE_PLAIN(curandGenerate, unsigned, LAW_BITS)
DEFINE_PLAIN(curandGenerateLongLong, unsigned long long, LAW_BITS)
DEFINE_PLAIN(curandGenerateUniform, float, LAW_UNIFORM)
DEFINE_PLAIN(curandGenerateUniformDouble, double, LAW_UNIFORM)

#define DEFINE_NORMAL(name, type, its_law)                                                         \
    curandStatus_t rand_##name(curandGenerator_t handle, type *results, size_t count, type mean,   \
                               type deviation)                                                     \
    {                                                                                              \
        return generate(#name, handle, results, count,                                             \
                        (struct distribution){its_law, sizeof(type) == 8, mean, deviation, NULL}); \
    }
DEFINE_NORMAL(curandGenerateNormal, float, LAW_NORMAL)
DEFINE_NORMAL(curandGenerateNormalDouble, double, LAW_NORMAL)
DEFINE_NORMAL(curandGenerateLogNormal, float, LAW_LOG_NORMAL)
DEFINE_NORMAL(curandGenerateLogNormalDouble, double, LAW_LOG_NORMAL)

curandStatus_t rand_curandGeneratePoisson(curandGenerator_t handle, unsigned *results, size_t count,
                                          double mean)
{
    return generate("curandGeneratePoisson", handle, results, count,
                    (struct distribution){LAW_POISSON, .mean = mean});
}

/* The version. */

curandStatus_t rand_curandGetVersion(int *version)
{
    REQUIRE(version, CURAND_STATUS_OUT_OF_RANGE);
    *version = CURAND_VERSION;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandGetProperty(libraryPropertyType type, int *value)
{
    static const int parts[] = {CURAND_VER_MAJOR, CURAND_VER_MINOR, CURAND_VER_PATCH};
    REQUIRE(value && type < COUNT_OF(parts), CURAND_STATUS_OUT_OF_RANGE);
    *value = parts[type];
    return CURAND_STATUS_SUCCESS;
}
