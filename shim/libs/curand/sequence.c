/* Runs requests for random numbers against a sequence's state, on the calling thread or in a
 * stream. */
#include "shim/libs/curand/sequence.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "arch/fpmode.h"
#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/curand/poisson.h"

struct rng_sequence {
    const struct rng_algorithm *algorithm;
    struct rng_origin origin;
    atomic_uint references;
    struct mutex lock;
    void *state;
};

struct rng_sequence *sequence_create(const struct rng_algorithm *algorithm,
                                     const struct rng_origin *origin)
{
    struct rng_sequence *sequence = xcalloc(1, sizeof *sequence);
    *sequence = (struct rng_sequence){algorithm, *origin, 1, MUTEX(LOCK_FACE_STATE), NULL};
    return sequence;
}

void sequence_release(struct rng_sequence *sequence)
{
    if (sequence && --sequence->references == 0) {
        free(sequence->state);
        free(sequence);
    }
}

static void generate(struct rng_sequence *sequence, struct rng_request request)
{
    const struct rng_algorithm *algorithm = sequence->algorithm;
    struct rng_distribution *distribution = &request.distribution;
    struct poisson_table table = {0};
    if (distribution->kind == DISTRIBUTION_POISSON) {
        double mean = distribution->mean;
        distribution->poisson = &table;
        if (mean < algorithm->histogram_below)
            table = poisson_histogram(mean);
        else if (mean <= algorithm->normal_above)
            table = poisson_cumulative(mean);
        else
            *distribution = (struct rng_distribution){DISTRIBUTION_ROUNDED_NORMAL, .mean = mean,
                                                      .deviation = sqrt(mean)};
    }

    HOLD(&sequence->lock);
    sequence->state = sequence->state ?: algorithm->start(&sequence->origin);
    algorithm->generate(sequence->state, &request);
    poisson_free(&table);
}

void sequence_run_on_host(struct rng_sequence *sequence, const struct rng_request *request)
{
    unsigned host_mode = fpmode_enter();
    generate(sequence, *request);
    fpmode_leave(host_mode);
}

struct work {
    struct rng_sequence *sequence;
    struct rng_request request;
};

static void run(const void *arguments)
{
    const struct work *work = arguments;
    struct rng_request request = work->request;
    request.results =
        routine_writes(request.results, request.count * result_size(&request.distribution));
    generate(work->sequence, request);
}

static void retain(const void *arguments)
{
    ((const struct work *)arguments)->sequence->references++;
}

static void release(const void *arguments)
{
    sequence_release(((const struct work *)arguments)->sequence);
}

int sequence_submit(struct libcall *call, struct rng_sequence *sequence,
                    const struct rng_request *request)
{
    struct work work = {sequence, *request};
    return libcall_submit_routine(call, &(struct routine){call->name, run, &work, sizeof work,
                                                          .retain = retain, .release = release});
}
