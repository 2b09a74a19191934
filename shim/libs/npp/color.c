/* NPP's routines that change the number of channels: luma, magnitudes of complex numbers, and
 * demosaicing. */
#include <math.h>

#include "shim/libs/npp/image.h"

struct combination {
    enum npp_operation op;
    struct image from, to;
};

static void combine_row(const void *context, size_t y)
{
    const struct combination *job = context;
    for (int x = 0; x < job->to.size.width; x++) {
        const double a = image_get(&job->from, x, y, 0), b = image_get(&job->from, x, y, 1);
        image_put(&job->to, x, y, 0,
                  job->op == OP_LUMA
                      ? 0.299 * a + 0.587 * b + 0.114 * image_get(&job->from, x, y, 2)
                  : job->op == OP_MAGNITUDE ? hypot(a, b)
                                            : a * a + b * b);
    }
}

static void run_combination(const void *arguments)
{
    struct combination job = *(const struct combination *)arguments;
    image_open(&job.from, ACCESS_READ);
    image_open(&job.to, ACCESS_WRITE);
    for_each_row(&job.to, 3, combine_row, &job);
}

NppStatus npp_combine_channels(const struct npp_overload *overload, const void *from, int from_step,
                               void *to, int to_step, NppiSize size, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct combination job = {overload->op,
                                    take_image(&call, call.from, from, from_step, size),
                                    take_image(&call, call.to, to, to_step, size)};
    return call_submit(&call, run_combination, &job, sizeof job);
}

enum { RED, GREEN, BLUE };

struct mosaic {
    struct image from, to;
    NppiPoint origin; /* of the destination in the source */
    NppiPoint red;    /* the place of the red pixel among the destination's first four */
};

/* Reflecting about the outermost pixels keeps a pixel's colour. */
static int64_t reflect(int64_t index, int size)
{
    const int64_t period = 2 * ((int64_t)size - 1), folded = (index + 2 * period) % period;
    return MIN(folded, period - folded);
}

static double sensed(const struct mosaic *m, int64_t x, int64_t y)
{
    return image_get(&m->from, reflect(m->origin.x + x, m->from.size.width),
                     reflect(m->origin.y + y, m->from.size.height), 0);
}

static double between(const struct mosaic *m, int64_t x, int64_t y, int dx, int dy)
{
    return (sensed(m, x - dx, y - dy) + sensed(m, x + dx, y + dy)) / 2;
}

/* Green is interpolated along the direction in which the pixel's own colour changes less. */
static double missing_green(const struct mosaic *m, int64_t x, int64_t y)
{
    const double across = fabs(sensed(m, x, y) - between(m, x, y, 2, 0)),
                 down = fabs(sensed(m, x, y) - between(m, x, y, 0, 2));
    if (across == down)
        return (between(m, x, y, 1, 0) + between(m, x, y, 0, 1)) / 2;
    return across < down ? between(m, x, y, 1, 0) : between(m, x, y, 0, 1);
}

static void demosaic_row(const void *context, size_t y)
{
    const struct mosaic *m = context;
    const bool has_red = (int)(y % 2) == m->red.y;
    const int of_row = has_red ? RED : BLUE, other = has_red ? BLUE : RED;
    for (int x = 0; x < m->to.size.width; x++) {
        const bool is_green = (x % 2 == m->red.x) != has_red;
        image_put(&m->to, x, y, GREEN, is_green ? sensed(m, x, y) : missing_green(m, x, y));
        image_put(&m->to, x, y, of_row, is_green ? between(m, x, y, 1, 0) : sensed(m, x, y));
        image_put(&m->to, x, y, other,
                  is_green ? between(m, x, y, 0, 1)
                           : (between(m, x, y, 1, 1) + between(m, x, y, 1, -1)) / 2);
    }
}

static void run_demosaic(const void *arguments)
{
    struct mosaic mosaic = *(const struct mosaic *)arguments;
    image_open(&mosaic.from, ACCESS_READ);
    image_open(&mosaic.to, ACCESS_WRITE);
    for_each_row(&mosaic.to, 5, demosaic_row, &mosaic);
}

NppStatus npp_debayer(const struct npp_overload *overload, const void *from, int from_step,
                      NppiSize size, NppiRect part, void *to, int to_step,
                      NppiBayerGridPosition grid, NppiInterpolationMode interpolation,
                      NppStreamContext context)
{
    static const NppiPoint reds[] = {[NPPI_BAYER_BGGR] = {1, 1},
                                     [NPPI_BAYER_RGGB] = {0, 0},
                                     [NPPI_BAYER_GBRG] = {0, 1},
                                     [NPPI_BAYER_GRBG] = {1, 0}};
    REQUIRE(grid < COUNT_OF(reds));
    REQUIRE_OR(NPP_INTERPOLATION_ERROR, interpolation == NPPI_INTER_UNDEFINED);
    struct npp_call call = call_begin(overload, context.hStream);
    const struct mosaic mosaic = {
        take_image(&call, call.from, from, from_step, size),
        take_image(&call, call.to, to, to_step, (NppiSize){part.width, part.height}),
        {part.x, part.y},
        reds[grid]};
    call_require(&call, part.width % 2 == 0 && part.height % 2 == 0, NPP_SIZE_ERROR);
    call_require(&call,
                 part.x >= 0 && part.y >= 0 && range_fits(part.x, part.width, size.width) &&
                     range_fits(part.y, part.height, size.height),
                 NPP_WRONG_INTERSECTION_ROI_ERROR);
    return call_submit(&call, run_demosaic, &mosaic, sizeof mosaic);
}
