/* Fills a request by taking turns among an algorithm's subsequences, in parallel. A round is one
 * turn of every subsequence. */
#include "shim/libs/curand/interleave.h"

#include "shim/libs/backend/parallel.h"

/* A thread works on a tile of neighbouring subsequences, whose words for one round fit in the L1
 * cache. */
enum { TILE_RESULTS = 512 };

struct interleave_job {
    struct rng_subsequences *subsequences;
    const struct rng_distribution *distribution;
    size_t turn, tile_width, tile_count;
    size_t begin, end; /* in results, from the start of the round in which the request starts */
    char *results;
};

static void take_spare_normals(const struct interleave_job *job, unsigned subsequence, size_t count,
                               uint32_t *results)
{
    const struct rng_distribution standard = {DISTRIBUTION_NORMAL, .deviation = 1};
    for (size_t i = 0; i < count; i++) {
        struct spare_normal *spare = &job->subsequences->spares[subsequence + i];
        float pair[2] = {spare->value};
        if (!spare->present) {
            uint32_t words[2];
            job->subsequences->draw(job->subsequences, subsequence + i, 1, 2, words);
            distribute(&standard, job->subsequences->words, words, pair, 2);
        }
        *spare = (struct spare_normal){!spare->present, pair[1]};
        results[i] = round_normal(job->distribution, pair[0]);
    }
}

/* Makes the results from `begin` to `end`, which lie in one tile and one round. If a request ends
 * within a turn, the next request takes that turn again and drops the results already given. */
static void take_turns(const struct interleave_job *job, size_t begin, size_t end)
{
    struct rng_subsequences *subsequences = job->subsequences;
    const size_t size = result_size(job->distribution), dropped = begin % job->turn;
    const unsigned subsequence = begin / job->turn % subsequences->count;
    const unsigned whole = end / job->turn - begin / job->turn, begun = end % job->turn != 0;
    const unsigned each = job->turn * words_per_result(job->distribution, subsequences->words);
    char *results = job->results + (begin - job->begin) * size;
    if (job->distribution->kind == DISTRIBUTION_ROUNDED_NORMAL && job->turn == 1)
        return take_spare_normals(job, subsequence, whole, (uint32_t *)results);

    uint32_t words[2 * TILE_RESULTS];
    subsequences->draw(subsequences, subsequence, whole, each, words);
    if (begun)
        subsequences->peek(subsequences, subsequence + whole, each, words + whole * each);
    if (!dropped && !begun)
        return distribute(job->distribution, subsequences->words, words, results, end - begin);
    _Alignas(double) char all[TILE_RESULTS * sizeof(double)];
    distribute(job->distribution, subsequences->words, words, all, (whole + begun) * job->turn);
    memcpy(results, all + dropped * size, (end - begin) * size);
}

static void run_tile(const void *context, size_t index)
{
    const struct interleave_job *job = context;
    const size_t round = job->subsequences->count * job->turn, width = job->tile_width * job->turn;
    const size_t tile = (job->begin / width + index) % job->tile_count;
    for (size_t start = tile * width; start < job->end; start += round)
        if (start + width > job->begin)
            take_turns(job, MAX(start, job->begin), MIN(start + width, job->end));
}

void generate_interleaved(void *state, const struct rng_request *request)
{
    struct rng_subsequences *subsequences = state;
    struct interleave_job job = {subsequences, &request->distribution, subsequences->turn,
                                 .results = request->results};
    job.begin = request->position % (subsequences->count * subsequences->turn);
    if (subsequences->turn == 1 && is_normal(job.distribution)) {
        job.turn *= 2;
        job.begin *= 2;
    }
    job.end = job.begin + request->count;
    job.tile_width = TILE_RESULTS / job.turn; /* divides every algorithm's count of subsequences */
    job.tile_count = subsequences->count / job.tile_width;

    size_t tiles = MIN((job.end - 1) / TILE_RESULTS - job.begin / TILE_RESULTS + 1, job.tile_count);
    double nanoseconds = job.distribution->kind > DISTRIBUTION_UNIFORM ? 12 : 2;
    parallel_for(tiles, nanoseconds * (double)request->count / (double)tiles, run_tile, &job);
}
