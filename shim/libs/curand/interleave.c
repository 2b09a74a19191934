#include "shim/libs/curand/interleave.h"

#include "shim/libs/backend/parallel.h"

/* Lanes are worked on in tiles, whose words for one round of turns stay in the nearest cache. */
enum { TILE_RESULTS = 512 };

struct job {
    struct lanes *lanes;
    const struct distribution *distribution;
    size_t turn, tile_lanes, tile_count;
    size_t begin, end; /* in results, from the start of the round in which the request starts */
    char *results;
};

static void take_spare_normals(const struct job *job, unsigned lane, size_t count,
                               uint32_t *results)
{
    const struct distribution standard = {LAW_NORMAL, .deviation = 1};
    for (size_t i = 0; i < count; i++) {
        struct spare *spare = &job->lanes->spares[lane + i];
        float pair[2] = {spare->value};
        if (!spare->present) {
            uint32_t words[2];
            job->lanes->draw(job->lanes, lane + i, 1, 2, words);
            distribute(&standard, job->lanes->words, words, pair, 2);
        }
        *spare = (struct spare){!spare->present, pair[1]};
        results[i] = round_normal(job->distribution, pair[0]);
    }
}

/* Makes the results from `begin` to `end`, which lie in one tile and one round. A turn that the
 * request only begins is taken again by the next, which drops the results already given. */
static void take_turns(const struct job *job, size_t begin, size_t end)
{
    struct lanes *lanes = job->lanes;
    const size_t size = result_size(job->distribution), dropped = begin % job->turn;
    const unsigned lane = begin / job->turn % lanes->count;
    const unsigned whole = end / job->turn - begin / job->turn, begun = end % job->turn != 0;
    const unsigned each = job->turn * words_per_result(job->distribution, lanes->words);
    char *results = job->results + (begin - job->begin) * size;
    if (job->distribution->law == LAW_ROUNDED_NORMAL && job->turn == 1)
        return take_spare_normals(job, lane, whole, (uint32_t *)results);

    uint32_t words[2 * TILE_RESULTS];
    lanes->draw(lanes, lane, whole, each, words);
    if (begun)
        lanes->peek(lanes, lane + whole, each, words + whole * each);
    if (!dropped && !begun)
        return distribute(job->distribution, lanes->words, words, results, end - begin);
    _Alignas(double) char all[TILE_RESULTS * sizeof(double)];
    distribute(job->distribution, lanes->words, words, all, (whole + begun) * job->turn);
    memcpy(results, all + dropped * size, (end - begin) * size);
}

static void run_tile(const void *context, size_t index)
{
    const struct job *job = context;
    const size_t round = job->lanes->count * job->turn, width = job->tile_lanes * job->turn;
    const size_t tile = (job->begin / width + index) % job->tile_count;
    for (size_t start = tile * width; start < job->end; start += round)
        if (start + width > job->begin)
            take_turns(job, MAX(start, job->begin), MIN(start + width, job->end));
}

void lanes_generate(void *state, const struct request *request)
{
    struct lanes *lanes = state;
    struct job job = {lanes, &request->distribution, lanes->turn, .results = request->results};
    job.begin = request->position % (lanes->count * lanes->turn);
    if (lanes->turn == 1 && is_normal(job.distribution)) {
        job.turn *= 2;
        job.begin *= 2;
    }
    job.end = job.begin + request->count;
    job.tile_lanes = TILE_RESULTS / job.turn; /* which divides every algorithm's count */
    job.tile_count = lanes->count / job.tile_lanes;

    size_t tiles = MIN((job.end - 1) / TILE_RESULTS - job.begin / TILE_RESULTS + 1, job.tile_count);
    double nanoseconds = job.distribution->law > LAW_UNIFORM ? 12 : 2;
    parallel_for(tiles, nanoseconds * (double)request->count / (double)tiles, run_tile, &job);
}
