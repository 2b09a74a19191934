/* NPP's filters that reduce a window around each pixel to its sum, mean, maximum or minimum. */
#include <limits.h>
#include <math.h>

#include "shim/libs/npp/image.h"

/* Beyond the edges of `from`, its outermost pixels repeat. */
struct filter {
    enum npp_operation op;
    struct image from, to, mask; /* the mask picks pixels of the window */
    NppiSize window;
    int64_t left, top; /* of the first window in `from` */
};

static double reduce_window(const struct filter *f, int64_t left, int64_t top, int channel)
{
    double result = f->op == OP_MAX ? -INFINITY : f->op == OP_MIN ? INFINITY : 0;
    for (int j = 0; j < f->window.height; j++)
        for (int i = 0; i < f->window.width; i++) {
            if (f->mask.rows && !f->mask.rows[j][i])
                continue;
            const double value = image_get(&f->from, clamp(left + i, f->from.size.width),
                                           clamp(top + j, f->from.size.height), channel);
            result = f->op == OP_MAX   ? MAX(value, result)
                     : f->op == OP_MIN ? MIN(value, result)
                                       : result + value;
        }
    return f->op == OP_MEAN ? result / f->window.width / f->window.height : result;
}

static void filter_row(const void *context, size_t y)
{
    const struct filter *f = context;
    for (int x = 0; x < f->to.size.width; x++)
        for (int c = 0; c < f->to.format.used; c++)
            image_put(&f->to, x, y, c, reduce_window(f, f->left + x, f->top + (int64_t)y, c));
}

static void run_filter(const void *arguments)
{
    struct filter filter = *(const struct filter *)arguments;
    image_open(&filter.from, ACCESS_READ);
    image_open(&filter.mask, ACCESS_READ);
    image_open(&filter.to, ACCESS_WRITE);
    for_each_row(&filter.to, (double)filter.window.width * filter.window.height, filter_row,
                 &filter);
}

/* `exists` is the part of the source that may be read, relative to `from`. It is NULL if the
 * program vouches for every pixel that a window covers. */
static NppStatus submit(struct npp_call call, struct filter filter, const void *from, int from_step,
                        const NppiRect *exists, void *to, int to_step, NppiSize size,
                        NppiPoint anchor)
{
    const NppiSize window = filter.window;
    call_require(&call, from, NPP_NULL_POINTER_ERROR);
    filter.to = take_image(&call, call.to, to, to_step, size);
    call_require(&call,
                 window.width > 0 && window.height > 0 &&
                     window.width <= INT_MAX - (int64_t)size.width &&
                     window.height <= INT_MAX - (int64_t)size.height,
                 NPP_MASK_SIZE_ERROR);
    call_require(&call,
                 anchor.x >= 0 && anchor.x < window.width && anchor.y >= 0 &&
                     anchor.y < window.height,
                 NPP_ANCHOR_ERROR);
    TRY(call.call.status);
    NppiRect read = {-anchor.x, -anchor.y, size.width + window.width - 1,
                     size.height + window.height - 1};
    if (exists)
        read = intersect(read, *exists);
    filter.from = take_part(&call, call.from, from, from_step, read);
    filter.left = -anchor.x - read.x;
    filter.top = -anchor.y - read.y;
    return call_submit(&call, run_filter, &filter, sizeof filter);
}

NppStatus npp_filter(const struct npp_overload *overload, const void *from, int from_step, void *to,
                     int to_step, NppiSize size, NppiSize window, NppiPoint anchor,
                     NppStreamContext context)
{
    return submit(call_begin(overload, context.hStream),
                  (struct filter){overload->op, .window = window}, from, from_step, NULL, to,
                  to_step, size, anchor);
}

NppStatus npp_filter_border(const struct npp_overload *overload, const void *from, int from_step,
                            NppiSize whole, NppiPoint offset, void *to, int to_step, NppiSize size,
                            NppiSize window, NppiPoint anchor, NppiBorderType border,
                            NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    REQUIRE_OR(NPP_OUT_OFF_RANGE_ERROR,
               offset.x >= 0 && offset.x < whole.width && offset.y >= 0 && offset.y < whole.height);
    if (border != NPP_BORDER_REPLICATE)
        libcall_refuse(&call.call, "NPP's filter with a border that is not replicated");
    return submit(call, (struct filter){overload->op, .window = window}, from, from_step,
                  &(NppiRect){-offset.x, -offset.y, whole.width, whole.height}, to, to_step, size,
                  anchor);
}

NppStatus npp_morphology(const struct npp_overload *overload, const void *from, int from_step,
                         void *to, int to_step, NppiSize size, const Npp8u *mask, NppiSize window,
                         NppiPoint anchor, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct filter filter = {
        overload->op, .mask = take_image(&call, MASK_FORMAT, mask, window.width, window),
        .window = window};
    return submit(call, filter, from, from_step, NULL, to, to_step, size, anchor);
}

NppStatus npp_sum_across(const struct npp_overload *overload, const void *from, int from_step,
                         void *to, int to_step, NppiSize size, int length, int anchor,
                         NppStreamContext context)
{
    return submit(call_begin(overload, context.hStream),
                  (struct filter){OP_ADD, .window = {length, 1}}, from, from_step, NULL, to,
                  to_step, size, (NppiPoint){anchor, 0});
}

NppStatus npp_sum_down(const struct npp_overload *overload, const void *from, int from_step,
                       void *to, int to_step, NppiSize size, int length, int anchor,
                       NppStreamContext context)
{
    return submit(call_begin(overload, context.hStream),
                  (struct filter){OP_ADD, .window = {1, length}}, from, from_step, NULL, to,
                  to_step, size, (NppiPoint){0, anchor});
}
