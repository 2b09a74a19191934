/* NPP's mean and standard deviation, and its histograms. */
#include <math.h>

#include "shim/libs/npp/image.h"

/* Every size query gives this, since programs share one buffer among calls on images of several
 * sizes. */
static size_t buffer_size(void)
{
    return workspace_size_for(0);
}

static void take_buffer(struct npp_call *call, const void *buffer)
{
    call_require(call, buffer, NPP_NULL_POINTER_ERROR);
    call->call.workspace = (struct workspace){buffer, .needed = buffer_size()};
    call->is_empty = false; /* an empty image has results too */
}

NppStatus npp_moments_size(NppiSize size, size_t *bytes, UNUSED NppStreamContext context)
{
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, bytes);
    REQUIRE_OR(NPP_SIZE_ERROR, size.width >= 0 && size.height >= 0);
    *bytes = buffer_size();
    return NPP_SUCCESS;
}

struct moments {
    struct image from, mask;
    double *mean, *deviation;
};

/* The mean of (sample - centre)^power over the pixels that the mask picks, or 0 if it picks none.
 */
static double moment(const struct moments *m, double centre, int power)
{
    double sum = 0, count = 0;
    for (int y = 0; y < m->from.size.height; y++)
        for (int x = 0; x < m->from.size.width; x++)
            if (!m->mask.rows || m->mask.rows[y][x]) {
                const double offset = image_get(&m->from, x, y, 0) - centre;
                sum += power == 1 ? offset : offset * offset;
                count++;
            }
    return sum / MAX(count, 1);
}

static void run_moments(const void *arguments)
{
    struct moments m = *(const struct moments *)arguments;
    image_open(&m.from, ACCESS_READ);
    image_open(&m.mask, ACCESS_READ);
    const double mean = moment(&m, 0, 1), deviation = sqrt(moment(&m, mean, 2));
    memcpy(routine_writes(m.mean, sizeof mean), &mean, sizeof mean);
    memcpy(routine_writes(m.deviation, sizeof deviation), &deviation, sizeof deviation);
}

static NppStatus submit_moments(struct npp_call *call, const struct moments *moments,
                                const void *buffer)
{
    call_require(call, moments->mean && moments->deviation, NPP_NULL_POINTER_ERROR);
    take_buffer(call, buffer);
    return call_submit(call, run_moments, moments, sizeof *moments);
}

NppStatus npp_moments(const struct npp_overload *overload, const void *from, int from_step,
                      NppiSize size, void *buffer, double *mean, double *deviation,
                      NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct moments moments = {take_image(&call, call.from, from, from_step, size),
                                    .mean = mean, deviation};
    return submit_moments(&call, &moments, buffer);
}

NppStatus npp_moments_masked(const struct npp_overload *overload, const void *from, int from_step,
                             const Npp8u *mask, int mask_step, NppiSize size, void *buffer,
                             double *mean, double *deviation, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct moments moments = {take_image(&call, call.from, from, from_step, size),
                                    take_image(&call, MASK_FORMAT, mask, mask_step, size), mean,
                                    deviation};
    return submit_moments(&call, &moments, buffer);
}

/* Histograms. Bin i counts the samples from level i up to, but not including, level i + 1. */

struct bins {
    int *counts;
    int level_count, lower, upper;
    const void *levels; /* on the device; NULL if they are even, from `lower` to `upper` */
};

struct histograms {
    struct image from;
    struct bins channels[MAX_CHANNELS];
};

/* Where the range does not divide evenly, the first bins are wider by one. */
static int even_level(const struct bins *bins, int index)
{
    const int64_t range = (int64_t)bins->upper - bins->lower, count = bins->level_count - 1;
    return (int)(bins->lower + range / count * index + MAX(0, MIN(index, range % count)));
}

NppStatus npp_nppiEvenLevelsHost_32s(int *levels, int count, int lower, int upper)
{
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, levels);
    REQUIRE_OR(NPP_HISTOGRAM_NUMBER_OF_LEVELS_ERROR, count >= 2);
    for (int i = 0; i < count; i++)
        levels[i] = even_level(&(struct bins){.level_count = count, lower, upper}, i);
    return NPP_SUCCESS;
}

static const double *read_levels(const struct bins *bins, bool are_floats)
{
    const struct format format = {are_floats ? 'f' : 's', .sample_bytes = sizeof(int)};
    const int *given =
        routine_reads(bins->levels, bins->levels ? bins->level_count * sizeof *given : 0);
    double *levels = routine_scratch(bins->level_count, sizeof *levels);
    for (int i = 0; i < bins->level_count; i++)
        levels[i] = bins->levels ? sample_get(format, &given[i]) : even_level(bins, i);
    return levels;
}

static void count_channel(const struct image *image, int channel, const struct bins *bins)
{
    const double *levels = read_levels(bins, image->format.kind == 'f');
    const int last = bins->level_count - 1;
    int *counts =
        memset(routine_writes(bins->counts, last * sizeof *counts), 0, last * sizeof *counts);
    for (int y = 0; y < image->size.height; y++)
        for (int x = 0; x < image->size.width; x++) {
            const double value = image_get(image, x, y, channel);
            int low = 0, high = last;
            while (high - low > 1) {
                const int middle = low + (high - low) / 2;
                *(value < levels[middle] ? &high : &low) = middle;
            }
            counts[low] += value >= levels[0] && value < levels[last];
        }
}

static void run_histograms(const void *arguments)
{
    struct histograms h = *(const struct histograms *)arguments;
    image_open(&h.from, ACCESS_READ);
    for (int c = 0; c < h.from.format.used; c++)
        count_channel(&h.from, c, &h.channels[c]);
}

/* Either `levels` is given, or `lower` and `upper`. */
static NppStatus submit_histograms(struct npp_call call, const void *from, int from_step,
                                   NppiSize size, int *const *counts, const int *level_counts,
                                   const void *const *levels, const int *lower, const int *upper,
                                   const void *buffer)
{
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, counts && level_counts && (levels || (lower && upper)));
    struct histograms h = {.from = take_image(&call, call.from, from, from_step, size)};
    take_buffer(&call, buffer);
    for (int c = 0; c < call.from.used; c++) {
        call_require(&call, counts[c] && (!levels || levels[c]), NPP_NULL_POINTER_ERROR);
        call_require(&call, level_counts[c] >= 2, NPP_HISTOGRAM_NUMBER_OF_LEVELS_ERROR);
        h.channels[c] = levels
                            ? (struct bins){counts[c], level_counts[c], .levels = levels[c]}
                            : (struct bins){counts[c], level_counts[c], lower[c], upper[c], NULL};
    }
    return call_submit(&call, run_histograms, &h, sizeof h);
}

NppStatus npp_even_histograms(const struct npp_overload *overload, const void *from, int from_step,
                              NppiSize size, int *const *counts, const int *level_counts,
                              const int *lower, const int *upper, void *buffer,
                              NppStreamContext context)
{
    return submit_histograms(call_begin(overload, context.hStream), from, from_step, size, counts,
                             level_counts, NULL, lower, upper, buffer);
}

NppStatus npp_even_histogram(const struct npp_overload *overload, const void *from, int from_step,
                             NppiSize size, int *counts, int level_count, int lower, int upper,
                             void *buffer, NppStreamContext context)
{
    return npp_even_histograms(overload, from, from_step, size, &counts, &level_count, &lower,
                               &upper, buffer, context);
}

NppStatus npp_range_histograms(const struct npp_overload *overload, const void *from, int from_step,
                               NppiSize size, int *const *counts, const void *levels,
                               const int *level_counts, void *buffer, NppStreamContext context)
{
    return submit_histograms(call_begin(overload, context.hStream), from, from_step, size, counts,
                             level_counts, levels, NULL, NULL, buffer);
}

NppStatus npp_range_histogram(const struct npp_overload *overload, const void *from, int from_step,
                              NppiSize size, int *counts, const void *levels, int level_count,
                              void *buffer, NppStreamContext context)
{
    return npp_range_histograms(overload, from, from_step, size, &counts, &levels, &level_count,
                                buffer, context);
}

NppStatus npp_histogram_size(NppiSize size, int level_count, size_t *bytes,
                             NppStreamContext context)
{
    REQUIRE_OR(NPP_HISTOGRAM_NUMBER_OF_LEVELS_ERROR, level_count >= 2);
    return npp_moments_size(size, bytes, context);
}

NppStatus npp_histograms_size(NppiSize size, const int *level_counts, size_t *bytes,
                              NppStreamContext context)
{
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, level_counts);
    return npp_histogram_size(size, level_counts[0], bytes, context);
}
