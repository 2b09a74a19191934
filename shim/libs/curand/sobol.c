/* Sobol's quasirandom sequence, in the order of the Gray code, where each point differs from the
 * last by one direction. Results hold all of the first dimension, then all of the second. */
#include "base/alloc.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/curand/algorithm.h"
#include "shim/libs/curand/directions.h"

enum { STRETCH = 1024 };

struct state {
    enum word_kind words;
    unsigned count;
    struct dimension dimensions[];
};

struct job {
    const struct state *state;
    const struct request *request;
    size_t points, stretches; /* in each dimension */
};

static void run_stretch(const void *context, size_t task)
{
    const struct job *job = context;
    const struct distribution *distribution = &job->request->distribution;
    const size_t axis = task / job->stretches, first = task % job->stretches * STRETCH;
    const size_t count = MIN(STRETCH, job->points - first);
    const struct dimension *dimension = &job->state->dimensions[axis];
    const bool narrow = job->state->words == WORDS_SINGLE;
    const uint64_t last_index = narrow ? UINT32_MAX : UINT64_MAX; /* then it starts again */

    uint64_t index = (job->request->position + first) & last_index, point = dimension->origin;
    for (uint64_t gray = index ^ index >> 1; gray; gray &= gray - 1)
        point ^= dimension->directions[__builtin_ctzll(gray)];
    union {
        uint32_t narrow[STRETCH];
        uint64_t wide[STRETCH];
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

static void generate(void *sequence, const struct request *request)
{
    const struct state *state = sequence;
    struct job job = {state, request, .points = request->count / state->count};
    job.stretches = (job.points - 1) / STRETCH + 1;
    double nanoseconds = request->distribution.law > LAW_UNIFORM ? 50 : 2;
    parallel_for(job.stretches * state->count, nanoseconds * (double)MIN(job.points, STRETCH),
                 run_stretch, &job);
}

static void *start(const struct origin *origin, enum word_kind words, bool scrambled)
{
    struct state *state = xcalloc(1, sizeof *state + origin->dimensions * sizeof(struct dimension));
    state->words = words;
    state->count = origin->dimensions;
    for (unsigned i = 0; i < state->count; i++)
        state->dimensions[i] = dimension_get(i, scrambled);
    return state;
}

#define DEFINE_SOBOL(name, kind, scrambled, histogram, normal) \
    static void *start_##name(const struct origin *origin)     \
    {                                                          \
        return start(origin, kind, scrambled);                 \
    }                                                          \
    const struct algorithm name = {                            \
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
