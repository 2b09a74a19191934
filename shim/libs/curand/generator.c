/* cuRAND's host API: creating generators, setting their options, and asking them for numbers. */
#include <stdlib.h>

#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/face/refusal.h"
#include "shim/face/require.h"
#include "shim/libs/curand/directions.h"
#include "shim/libs/curand/entry.h"
#include "shim/libs/curand/poisson.h"
#include "shim/libs/curand/sequence.h"

struct generator {
    const struct rng_algorithm *algorithm;
    bool on_host;
    cudaStream_t stream;
    struct rng_origin origin; /* each request advances the offset */
    /* NULL if the next request is to start a sequence, from `origin`. */
    struct rng_sequence *sequence;
    uint64_t position; /* in that sequence */
};

static void release(void *generator)
{
    sequence_release(((struct generator *)generator)->sequence);
    free(generator);
}

static const struct handle_type generator_type = {"curandGenerator_t", sizeof(struct generator),
                                                  release};

static const struct rng_algorithm *algorithm_of(curandRngType_t type)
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
    const struct rng_algorithm *algorithm = algorithm_of(type);
    struct device *device;
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, result);
    /* MTGP32's parameter sets are published only in NVIDIA's own header, which we may not copy. */
    if (type == CURAND_RNG_PSEUDO_MTGP32)
        return refuse_work(CURAND_STATUS_TYPE_ERROR, "cuRAND's host API with MTGP32");
    REQUIRE_OR(CURAND_STATUS_TYPE_ERROR, algorithm);
    REQUIRE_OR(CURAND_STATUS_INITIALIZATION_FAILED, on_host || !device_enter(&device));
    REQUIRE_OR(CURAND_STATUS_INTERNAL_ERROR, !algorithm->quasirandom || sobol_is_available());

    struct generator generator = {algorithm, on_host, .origin.dimensions = 1};
    generator.origin.ordering =
        algorithm->quasirandom ? CURAND_ORDERING_QUASI_DEFAULT : CURAND_ORDERING_PSEUDO_DEFAULT;
    return typed_handle_create(&face_codes, &generator_type, &generator, result);
}

curandStatus_t rand_curandCreateGenerator(curandGenerator_t *result, curandRngType_t type)
{
    return create(result, type, false);
}

curandStatus_t rand_curandCreateGeneratorHost(curandGenerator_t *result, curandRngType_t type)
{
    return create(result, type, true);
}

curandStatus_t rand_curandDestroyGenerator(curandGenerator_t handle)
{
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, typed_handle_destroy(&generator_type, handle));
    return CURAND_STATUS_SUCCESS;
}

/* Options. As in cuRAND, a new seed does not reset the offset of an algorithm that has one. */

static curandStatus_t restart(struct generator *generator)
{
    sequence_release(generator->sequence);
    generator->sequence = NULL;
    if (!generator->algorithm->takes_offset)
        generator->origin.offset = 0;
    generator->position = generator->origin.offset;
    return CURAND_STATUS_SUCCESS;
}

/* Sets an option, and restarts the generator if that changes it. */
#define SET(generator, option, value)      \
    ((generator)->origin.option == (value) \
         ? CURAND_STATUS_SUCCESS           \
         : ((generator)->origin.option = (value), restart(generator)))

curandStatus_t rand_curandSetStream(curandGenerator_t handle, cudaStream_t stream)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandSetPseudoRandomGeneratorSeed(curandGenerator_t handle,
                                                       unsigned long long seed)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    REQUIRE_OR(CURAND_STATUS_TYPE_ERROR, !generator->algorithm->quasirandom);
    return SET(generator, seed, seed);
}

curandStatus_t rand_curandSetGeneratorOffset(curandGenerator_t handle, unsigned long long offset)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    REQUIRE_OR(CURAND_STATUS_TYPE_ERROR, generator->algorithm->takes_offset);
    generator->origin.offset = offset;
    return restart(generator);
}

static bool has_ordering(const struct generator *generator, curandOrdering_t ordering)
{
    const struct rng_algorithm *algorithm = generator->algorithm;
    switch (ordering) {
    case CURAND_ORDERING_PSEUDO_DEFAULT:
    case CURAND_ORDERING_PSEUDO_LEGACY: return !algorithm->quasirandom;
    case CURAND_ORDERING_PSEUDO_BEST:
        return !algorithm->quasirandom && (algorithm != &mt19937 || !generator->on_host);
    case CURAND_ORDERING_PSEUDO_DYNAMIC: /* lets the GPU choose an order; we use the default one */
        return !algorithm->quasirandom && algorithm != &mt19937 && !generator->on_host;
    case CURAND_ORDERING_PSEUDO_SEEDED: return algorithm == &xorwow;
    default: return algorithm->quasirandom && ordering == CURAND_ORDERING_QUASI_DEFAULT;
    }
}

curandStatus_t rand_curandSetGeneratorOrdering(curandGenerator_t handle, curandOrdering_t ordering)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    REQUIRE(has_ordering(generator, ordering));
    return SET(generator, ordering, ordering);
}

curandStatus_t rand_curandSetQuasiRandomGeneratorDimensions(curandGenerator_t handle,
                                                            unsigned dimensions)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    REQUIRE_OR(CURAND_STATUS_TYPE_ERROR, generator->algorithm->quasirandom);
    REQUIRE(dimensions >= 1 && dimensions <= MAX_DIMENSIONS);
    return SET(generator, dimensions, dimensions);
}

curandStatus_t rand_curandGenerateSeeds(curandGenerator_t handle)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    return restart(generator);
}

/* Numbers. */

static curandStatus_t generate(const char *name, curandGenerator_t handle, void *results,
                               size_t count, struct rng_distribution distribution)
{
    struct generator *generator = typed_handle_find(&generator_type, handle);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, generator);
    const struct rng_algorithm *algorithm = generator->algorithm;
    if (!count)
        return CURAND_STATUS_SUCCESS;
    size_t per_step =
        algorithm->counts_pairs && is_normal(&distribution) ? 2 : generator->origin.dimensions;
    if (distribution.kind == DISTRIBUTION_BITS)
        REQUIRE_OR(CURAND_STATUS_TYPE_ERROR, distribution.wide == (algorithm->words == WORDS_LONG));
    if (distribution.kind == DISTRIBUTION_POISSON)
        REQUIRE(poisson_has_mean(distribution.mean));
    REQUIRE_OR(CURAND_STATUS_LENGTH_NOT_MULTIPLE, count % per_step == 0);
    REQUIRE(count <= PTRDIFF_MAX / result_size(&distribution) && (results || !generator->on_host));

    generator->sequence = generator->sequence ?: sequence_create(algorithm, &generator->origin);
    struct rng_request request = {distribution, generator->position, count, results};
    if (generator->on_host) {
        sequence_run_on_host(generator->sequence, &request);
    } else {
        REQUIRE_OR(CURAND_STATUS_PREEXISTING_FAILURE, !device_current_sticky_error());
        struct libcall call = libcall_begin(&face_codes, name);
        call.stream = generator->stream;
        TRY(sequence_submit(&call, generator->sequence, &request));
    }
    generator->position += count / per_step;
    generator->origin.offset +=
        algorithm->resumes_by_block ? (request.position % 4 + count) / 4 : count / per_step;
    return CURAND_STATUS_SUCCESS;
}

#define DEFINE_PLAIN(name, type, its_kind)                                               \
    curandStatus_t rand_##name(curandGenerator_t handle, type *results, size_t count)    \
    {                                                                                    \
        return generate(#name, handle, results, count,                                   \
                        (struct rng_distribution){its_kind, .wide = sizeof(type) == 8}); \
    }
DEFINE_PLAIN(curandGenerate, unsigned, DISTRIBUTION_BITS)
DEFINE_PLAIN(curandGenerateLongLong, unsigned long long, DISTRIBUTION_BITS)
DEFINE_PLAIN(curandGenerateUniform, float, DISTRIBUTION_UNIFORM)
DEFINE_PLAIN(curandGenerateUniformDouble, double, DISTRIBUTION_UNIFORM)

#define DEFINE_NORMAL(name, type, its_kind)                                                      \
    curandStatus_t rand_##name(curandGenerator_t handle, type *results, size_t count, type mean, \
                               type deviation)                                                   \
    {                                                                                            \
        return generate(                                                                         \
            #name, handle, results, count,                                                       \
            (struct rng_distribution){its_kind, sizeof(type) == 8, mean, deviation, NULL});      \
    }
DEFINE_NORMAL(curandGenerateNormal, float, DISTRIBUTION_NORMAL)
DEFINE_NORMAL(curandGenerateNormalDouble, double, DISTRIBUTION_NORMAL)
DEFINE_NORMAL(curandGenerateLogNormal, float, DISTRIBUTION_LOG_NORMAL)
DEFINE_NORMAL(curandGenerateLogNormalDouble, double, DISTRIBUTION_LOG_NORMAL)

curandStatus_t rand_curandGeneratePoisson(curandGenerator_t handle, unsigned *results, size_t count,
                                          double mean)
{
    return generate("curandGeneratePoisson", handle, results, count,
                    (struct rng_distribution){DISTRIBUTION_POISSON, .mean = mean});
}

/* The version. */

curandStatus_t rand_curandGetVersion(int *version)
{
    REQUIRE(version);
    *version = CURAND_VERSION;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandGetProperty(libraryPropertyType type, int *value)
{
    static const int parts[] = {CURAND_VER_MAJOR, CURAND_VER_MINOR, CURAND_VER_PATCH};
    REQUIRE(value && type < COUNT_OF(parts));
    *value = parts[type];
    return CURAND_STATUS_SUCCESS;
}
