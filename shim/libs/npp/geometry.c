/* NPP's routines that resample an image: Resize, Remap, Rotate and the warps. A pixel's centre has
 * whole coordinates. */
#include <math.h>

#include "shim/libs/npp/image.h"

enum { MAX_TAPS = 6 };

struct projection {
    double m[3][3];
};

struct resampling {
    struct image from, to;   /* the regions of interest */
    NppiRect source, target; /* where those lie in their images */
    int interpolation;

    /* Where a pixel of the destination comes from: the maps say, or else the projection. */
    struct image x_map, y_map;
    struct projection to_source;
    /* A pixel is written only if it comes from within these distances of the source's outermost. */
    double margin_before, margin_after;
};

/* Mitchell and Netravali's family of cubic filters. */
static double cubic(double b, double c, double t)
{
    if (t < 1)
        return (((12 - 9 * b - 6 * c) * t + (12 * b + 6 * c - 18)) * t * t + 6 - 2 * b) / 6;
    return ((((-b - 6 * c) * t + 6 * b + 30 * c) * t - 12 * b - 48 * c) * t + 8 * b + 24 * c) / 6;
}

/* 0 for a mode that we lack. */
static int tap_count(int interpolation)
{
    switch (interpolation) {
    case NPPI_INTER_NN: return 1;
    case NPPI_INTER_LINEAR: return 2;
    case NPPI_INTER_CUBIC ... NPPI_INTER_CUBIC2P_B05C03: return 4;
    case NPPI_INTER_LANCZOS: return MAX_TAPS;
    default: return 0;
    }
}

static double weight_at(int interpolation, double distance)
{
    const double angle = M_PI * distance;
    switch (interpolation) {
    case NPPI_INTER_NN: return 1;
    case NPPI_INTER_LINEAR: return 1 - distance;
    case NPPI_INTER_CUBIC2P_BSPLINE: return cubic(1, 0, distance);
    case NPPI_INTER_CUBIC2P_B05C03: return cubic(0.5, 0.3, distance);
    case NPPI_INTER_LANCZOS:
        return distance == 0 ? 1 : 3 * sin(angle) * sin(angle / 3) / (angle * angle);
    default: return cubic(0, 0.5, distance);
    }
}

/* The pixels along one axis that make a sample, with weights that add up to 1. */
struct taps {
    int count;
    int64_t index[MAX_TAPS];
    double weight[MAX_TAPS];
};

static struct taps taps_at(int interpolation, double place, int size)
{
    struct taps taps = {0};
    const int count = tap_count(interpolation);
    const double first = floor(place + 1 - count / 2.0);
    double sum = 0;
    for (int i = 0; i < count; i++) {
        const double weight = weight_at(interpolation, fabs(first + i - place));
        taps.index[taps.count] = clamp((int64_t)first + i, size);
        taps.weight[taps.count] = weight;
        taps.count += weight != 0; /* so that a neighbour's NaN does not spread */
        sum += weight;
    }
    for (int i = 0; i < taps.count; i++)
        taps.weight[i] /= sum;
    return taps;
}

/* Returns the divisor, whose sign tells the side of the horizon. */
static double project(const struct projection *p, double *x, double *y)
{
    double row[3];
    for (int i = 0; i < 3; i++)
        row[i] = p->m[i][0] * *x + p->m[i][1] * *y + p->m[i][2];
    *x = row[0] / row[2];
    *y = row[1] / row[2];
    return row[2];
}

static bool is_within(const struct resampling *r, double place, int size)
{
    return place >= -r->margin_before && place - (size - 1) < r->margin_after;
}

static void resample_row(const void *context, size_t row)
{
    const struct resampling *r = context;
    for (int column = 0; column < r->to.size.width; column++) {
        double x = (double)r->target.x + column, y = r->target.y + (double)row;
        if (r->x_map.rows) {
            x = image_get(&r->x_map, column, row, 0);
            y = image_get(&r->y_map, column, row, 0);
        } else {
            project(&r->to_source, &x, &y);
        }
        x -= r->source.x;
        y -= r->source.y;
        if (!is_within(r, x, r->source.width) || !is_within(r, y, r->source.height))
            continue;
        const struct taps across = taps_at(r->interpolation, x, r->source.width),
                          down = taps_at(r->interpolation, y, r->source.height);
        for (int c = 0; c < r->to.format.used; c++) {
            double sum = 0;
            for (int j = 0; j < down.count; j++)
                for (int i = 0; i < across.count; i++)
                    sum += down.weight[j] * across.weight[i] *
                           image_get(&r->from, across.index[i], down.index[j], c);
            image_put(&r->to, column, row, c, sum);
        }
    }
}

static void run_resampling(const void *arguments)
{
    struct resampling r = *(const struct resampling *)arguments;
    image_open(&r.from, ACCESS_READ);
    image_open(&r.x_map, ACCESS_READ);
    image_open(&r.y_map, ACCESS_READ);
    image_open(&r.to, ACCESS_WRITE);
    for_each_row(&r.to, 4 + pow(tap_count(r.interpolation), 2), resample_row, &r);
}

static NppiRect all_of(NppiSize size)
{
    return (NppiRect){0, 0, size.width, size.height};
}

static struct resampling take_resampling(struct npp_call *call, const void *from, NppiSize whole,
                                         int from_step, NppiRect source, void *to, int to_step,
                                         NppiRect target, int interpolation)
{
    struct resampling r = {.source = intersect(source, all_of(whole)),
                           .target = target,
                           .interpolation = interpolation};
    r.from = take_part(call, call->from, from, from_step, r.source);
    r.to = take_part(call, call->to, to, to_step, target);
    call_require(call, whole.width > 0 && whole.height > 0, NPP_SIZE_ERROR);
    call_require(call, r.source.width && r.source.height, NPP_WRONG_INTERSECTION_ROI_ERROR);
    if (interpolation == NPPI_INTER_SUPER || interpolation == NPPI_INTER_LANCZOS3_ADVANCED ||
        (interpolation > 0 && (interpolation & NPPI_SMOOTH_EDGE)))
        libcall_refuse(&call->call, "NPP's supersampling, advanced Lanczos or smooth edges");
    call_require(call, tap_count(interpolation), NPP_INTERPOLATION_ERROR);
    return r;
}

/* The edges of the two regions are made to coincide. */
NppStatus npp_resize(const struct npp_overload *overload, const void *from, int from_step,
                     NppiSize whole, NppiRect source, void *to, int to_step, NppiSize to_size,
                     NppiRect target, int interpolation, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    struct resampling r = take_resampling(&call, from, whole, from_step, source, to, to_step,
                                          intersect(target, all_of(to_size)), interpolation);
    call_require(&call, target.width > 0 && target.height > 0, NPP_RESIZE_NO_OPERATION_ERROR);
    const double across = (double)source.width / target.width,
                 down = (double)source.height / target.height;
    r.to_source = (struct projection){{{across, 0, source.x - 0.5 + (0.5 - target.x) * across},
                                       {0, down, source.y - 0.5 + (0.5 - target.y) * down},
                                       {0, 0, 1}}};
    r.margin_before = r.margin_after = INT32_MAX;
    return call_submit(&call, run_resampling, &r, sizeof r);
}

NppStatus npp_remap(const struct npp_overload *overload, const void *from, NppiSize whole,
                    int from_step, NppiRect source, const void *x_map, int x_step,
                    const void *y_map, int y_step, void *to, int to_step, NppiSize size,
                    int interpolation, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    struct resampling r = take_resampling(&call, from, whole, from_step, source, to, to_step,
                                          all_of(size), interpolation);
    const struct format coordinates = {'f', MAX(call.from.sample_bytes, (int)sizeof(float)), 1, 1};
    r.x_map = take_image(&call, coordinates, x_map, x_step, size);
    r.y_map = take_image(&call, coordinates, y_map, y_step, size);
    r.margin_after = 1;
    return call_submit(&call, run_resampling, &r, sizeof r);
}

/* False if there is no inverse. */
static bool invert(const struct projection *p, struct projection *inverse)
{
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            inverse->m[j][i] = p->m[(i + 1) % 3][(j + 1) % 3] * p->m[(i + 2) % 3][(j + 2) % 3] -
                               p->m[(i + 1) % 3][(j + 2) % 3] * p->m[(i + 2) % 3][(j + 1) % 3];
    /* A projection's scale does not matter, so the adjugate serves. */
    double determinant = 0;
    for (int j = 0; j < 3; j++)
        determinant += p->m[0][j] * inverse->m[j][0];
    return isfinite(determinant) && determinant != 0;
}

/* Whether all four corners of the source land beyond one edge of the target. */
static bool misses_target(const struct resampling *r, const struct projection *forward)
{
    int left = 0, right = 0, above = 0, below = 0, in_front = 0;
    for (int corner = 0; corner < 4; corner++) {
        double x = r->source.x + (corner & 1 ? r->source.width - 1 : 0),
               y = r->source.y + (corner & 2 ? r->source.height - 1 : 0);
        in_front += project(forward, &x, &y) > 0;
        left += x - r->target.x <= -1;
        right += x - r->target.x >= r->target.width;
        above += y - r->target.y <= -1;
        below += y - r->target.y >= r->target.height;
    }
    return in_front % 4 == 0 && (left == 4 || right == 4 || above == 4 || below == 4);
}

static NppStatus submit_warp(struct npp_call *call, struct resampling r, struct projection given,
                             bool is_backward)
{
    struct projection inverse;
    call_require(call, invert(&given, &inverse), NPP_COEFFICIENT_ERROR);
    call_require(call, !misses_target(&r, is_backward ? &inverse : &given),
                 NPP_WRONG_INTERSECTION_QUAD_WARNING);
    r.to_source = is_backward ? given : inverse;
    r.margin_before = r.margin_after = 1e-6; /* for rounding, as in a turn by 90 degrees */
    return call_submit(call, run_resampling, &r, sizeof r);
}

NppStatus npp_warp(const struct npp_overload *overload, const void *from, NppiSize whole,
                   int from_step, NppiRect source, void *to, int to_step, NppiRect target,
                   const void *coefficients, int interpolation, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const enum npp_operation op = overload->op;
    const struct resampling r =
        take_resampling(&call, from, whole, from_step, source, to, to_step, target, interpolation);
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, coefficients);
    struct projection given = {.m[2][2] = 1};
    memcpy(given.m, coefficients,
           (op == OP_AFFINE || op == OP_AFFINE_BACK ? 2 : 3) * sizeof *given.m);
    return submit_warp(&call, r, given, op == OP_AFFINE_BACK || op == OP_PERSPECTIVE_BACK);
}

NppStatus npp_rotate(const struct npp_overload *overload, const void *from, NppiSize whole,
                     int from_step, NppiRect source, void *to, int to_step, NppiRect target,
                     double degrees, double x_shift, double y_shift, int interpolation,
                     NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct resampling r =
        take_resampling(&call, from, whole, from_step, source, to, to_step, target, interpolation);
    const double cosine = cos(degrees * M_PI / 180), sine = sin(degrees * M_PI / 180);
    return submit_warp(
        &call, r,
        (struct projection){{{cosine, sine, x_shift}, {-sine, cosine, y_shift}, {0, 0, 1}}}, false);
}
