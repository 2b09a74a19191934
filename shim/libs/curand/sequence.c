#include "shim/libs/curand/sequence.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "engine/fpmode.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/curand/poisson.h"

struct sequence {
    const struct algorithm *algorithm;
    struct origin origin;
    atomic_uint references;
    pthread_mutex_t lock;
    void *state;
};

struct sequence *sequence_create(const struct algorithm *algorithm, const struct origin *origin)
{
    struct sequence *sequence = xcalloc(1, sizeof *sequence);
    *sequence = (struct sequence){algorithm, *origin, 1, PTHREAD_MUTEX_INITIALIZER, NULL};
    return sequence;
}

void sequence_release(struct sequence *sequence)
{
    if (sequence && --sequence->references == 0) {
        free(sequence->state);
        free(sequence);
    }
}

static void generate(struct sequence *sequence, struct request request)
{
    const struct algorithm *algorithm = sequence->algorithm;
    struct distribution *distribution = &request.distribution;
    struct poisson table = {0};
    if (distribution->law == LAW_POISSON) {
        double mean = distribution->mean;
        distribution->poisson = &table;
        if (mean < algorithm->histogram_below)
            table = poisson_histogram(mean);
        else if (mean <= algorithm->normal_above)
            table = poisson_cumulative(mean);
        else
            *distribution =
                (struct distribution){LAW_ROUNDED_NORMAL, .mean = mean, .deviation = sqrt(mean)};
    }

    HOLD(&sequence->lock);
    sequence->state = sequence->state ?: algorithm->start(&sequence->origin);
    algorithm->generate(sequence->state, &request);
    poisson_free(&table);
}

void sequence_run_on_host(struct sequence *sequence, const struct request *request)
{
    unsigned host_mode = fpmode_enter();
    generate(sequence, *request);
    fpmode_leave(host_mode);
}

struct work {
    struct sequence *sequence;
    struct request request;
};

static void run(const void *arguments)
{
    const struct work *work = arguments;
    struct request request = work->request;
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

enum status sequence_submit(struct sequence *sequence, const struct request *request,
                            const void *stream, const char *name)
{
    struct work work = {sequence, *request};
    return routine_submit(stream, &(struct routine){name, run, &work, sizeof work, .retain = retain,
                                                    .release = release});
}
