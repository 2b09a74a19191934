/* Sobol's quasirandom sequence, in Gray code order, where each point differs from the previous one
 * by one direction number. The results hold all of the first dimension, then all of the second. */
#include "base/alloc.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/curand/algorithm.h"
#include "shim/libs/curand/directions.h"

enum { CHUNK_POINTS = 1024 };

struct sobol_state {
    enum word_kind words;
    unsigned count;
    struct sobol_dimension dimensions[];
};

struct sobol_job {
    const struct sobol_state *state;
    const struct rng_request *request;
    size_t points, chunks; /* in each dimension */
};

static void run_chunk(const void *context, size_t task)
{
    const struct sobol_job *job = context;
    const struct rng_distribution *distribution = &job->request->distribution;
    const size_t axis = task / job->chunks, first = task % job->chunks * CHUNK_POINTS;
    const size_t count = MIN(CHUNK_POINTS, job->points - first);
    const struct sobol_dimension *dimension = &job->state->dimensions[axis];
    const bool narrow = job->state->words == WORDS_SINGLE;
    /* The sequence repeats after this. */
    const uint64_t last_index = narrow ? UINT32_MAX : UINT64_MAX;

    uint64_t index = (job->request->position + first) & last_index, point = dimension->origin;
    for (uint64_t gray = index ^ index >> 1; gray; gray &= gray - 1)
        point ^= dimension->directions[__builtin_ctzll(gray)];
    union {
        uint32_t narrow[CHUNK_POINTS];
        uint64_t wide[CHUNK_POINTS];
    } words;
    for (size_t i = 0; i < count; i++, index++) {
        if (narrow)
            words.narrow[i] = point >> 32;
        else
            words.wide[i] = point;
        point ^= dimension->directions[__builtin_ctzll(~index | (last_index / 2 + 1))];
    }
    char *results = job->request->results;
    distribute(distribution, job->state->words, &words,
               results + (axis * job->points + first) * result_size(distribution), count);
}

static void generate(void *sequence, const struct rng_request *request)
{
    const struct sobol_state *state = sequence;
    struct sobol_job job = {state, request, .points = request->count / state->count};
    job.chunks = (job.points - 1) / CHUNK_POINTS + 1;
    double nanoseconds = request->distribution.kind > DISTRIBUTION_UNIFORM ? 50 : 2;
    parallel_for(job.chunks * state->count, nanoseconds * (double)MIN(job.points, CHUNK_POINTS),
                 run_chunk, &job);
}

static void *start(const struct rng_origin *origin, enum word_kind words, bool scrambled)
{
    struct sobol_state *state =
        xcalloc(1, sizeof *state + origin->dimensions * sizeof(struct sobol_dimension));
    state->words = words;
    state->count = origin->dimensions;
    for (unsigned i = 0; i < state->count; i++)
        state->dimensions[i] = sobol_dimension_get(i, scrambled);
    return state;
}

/* `histogram` and `normal` are the means at which cuRAND changes its method for Poisson numbers. */
#define DEFINE_SOBOL(name, kind, scrambled, histogram, normal) \
    static void *start_##name(const struct rng_origin *origin) \
    {                                                          \
        return start(origin, kind, scrambled);                 \
    }                                                          \
    const struct rng_algorithm name = {                        \
        .words = kind,                                         \
        .quasirandom = true,                                   \
        .takes_offset = true,                                  \
        .histogram_below = histogram,                          \
        .normal_above = normal,                                \
        .start = start_##name,                                 \
        .generate = generate,                                  \
    };
DEFINE_SOBOL(sobol32, WORDS_SINGLE, false, 10, 8000)
DEFINE_SOBOL(scrambled_sobol32, WORDS_SINGLE, true, 10, 8000)
DEFINE_SOBOL(sobol64, WORDS_LONG, false, 0, 2000 - 1e-12)
DEFINE_SOBOL(scrambled_sobol64, WORDS_LONG, true, 0, 2000 - 1e-12)
