/* NPP's routines that move samples unchanged: fills, copies, swaps of channels, mirrors and
 * transposition. */
#include "shim/libs/npp/image.h"

struct move {
    struct image from, to, mask;
    char constant[MAX_CHANNELS * sizeof(double)]; /* the pixel to store, if there is no source */
    int order[MAX_CHANNELS];                      /* the source of each channel */
    bool flips_x, flips_y, transposes;
};

#define IN_ORDER .order = {0, 1, 2, 3}

static void move_row(const void *context, size_t y)
{
    const struct move *move = context;
    const NppiSize size = move->to.size;
    const size_t bytes = move->to.format.sample_bytes;
    const int64_t row = move->flips_y ? size.height - 1 - y : y;
    for (int x = 0; x < size.width; x++) {
        if (move->mask.rows && !move->mask.rows[y][x])
            continue;
        const int64_t column = move->flips_x ? size.width - 1 - x : x;
        const char *pixel = !move->from.rows   ? move->constant
                            : move->transposes ? sample_at(&move->from, row, column, 0)
                                               : sample_at(&move->from, column, row, 0);
        for (int c = 0; c < move->to.format.used; c++)
            memcpy(sample_at(&move->to, x, y, c), pixel + move->order[c] * bytes, bytes);
    }
}

static void copy_rows_aside(struct image *image)
{
    const size_t bytes = image->size.width * pixel_bytes(image->format);
    char *copy = routine_scratch(image->size.height, bytes);
    for (int y = 0; y < image->size.height; y++)
        image->rows[y] = memcpy(copy + y * bytes, image->rows[y], bytes);
}

static void run_move(const void *arguments)
{
    struct move move = *(const struct move *)arguments;
    image_open(&move.from, ACCESS_READ);
    image_open(&move.mask, ACCESS_READ);
    image_open(&move.to, ACCESS_WRITE);
    if (move.from.start == move.to.start)
        copy_rows_aside(&move.from);
    for_each_row(&move.to, 1, move_row, &move);
}

static NppStatus submit_fill(struct npp_call call, struct move move, const void *pixel, void *to,
                             int to_step, NppiSize size)
{
    call_require(&call, pixel, NPP_NULL_POINTER_ERROR);
    if (pixel)
        memcpy(move.constant, pixel, (size_t)call.to.used * call.to.sample_bytes);
    move.to = take_image(&call, call.to, to, to_step, size);
    return call_submit(&call, run_move, &move, sizeof move);
}

static NppStatus submit_copy(struct npp_call call, struct move move, const void *from,
                             int from_step, void *to, int to_step, NppiSize size)
{
    move.from = take_image(&call, call.from, from, from_step, size);
    move.to = take_image(&call, call.to, to, to_step,
                         move.transposes ? (NppiSize){size.height, size.width} : size);
    return call_submit(&call, run_move, &move, sizeof move);
}

static struct move masked(struct npp_call *call, const Npp8u *mask, int mask_step, NppiSize size)
{
    return (struct move){.mask = take_image(call, MASK_FORMAT, mask, mask_step, size), IN_ORDER};
}

NppStatus npp_set(const struct npp_overload *overload, const void *pixel, void *to, int to_step,
                  NppiSize size, NppStreamContext context)
{
    return submit_fill(call_begin(overload, context.hStream), (struct move){IN_ORDER}, pixel, to,
                       to_step, size);
}

NppStatus npp_set_masked(const struct npp_overload *overload, const void *pixel, void *to,
                         int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                         NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct move move = masked(&call, mask, mask_step, size);
    return submit_fill(call, move, pixel, to, to_step, size);
}

NppStatus npp_set_value(const struct npp_overload *overload, double value, void *to, int to_step,
                        NppiSize size, NppStreamContext context)
{
    char pixel[sizeof value];
    sample_put(call_begin(overload, NULL).to, pixel, value);
    return npp_set(overload, pixel, to, to_step, size, context);
}

NppStatus npp_set_value_masked(const struct npp_overload *overload, double value, void *to,
                               int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                               NppStreamContext context)
{
    char pixel[sizeof value];
    sample_put(call_begin(overload, NULL).to, pixel, value);
    return npp_set_masked(overload, pixel, to, to_step, size, mask, mask_step, context);
}

NppStatus npp_copy(const struct npp_overload *overload, const void *from, int from_step, void *to,
                   int to_step, NppiSize size, NppStreamContext context)
{
    return submit_copy(call_begin(overload, context.hStream), (struct move){IN_ORDER}, from,
                       from_step, to, to_step, size);
}

NppStatus npp_copy_masked(const struct npp_overload *overload, const void *from, int from_step,
                          void *to, int to_step, NppiSize size, const Npp8u *mask, int mask_step,
                          NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct move move = masked(&call, mask, mask_step, size);
    return submit_copy(call, move, from, from_step, to, to_step, size);
}

NppStatus npp_swap_channels(const struct npp_overload *overload, const void *from, int from_step,
                            void *to, int to_step, NppiSize size, const int *order,
                            NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    struct move move = {0};
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, order);
    for (int c = 0; c < call.to.used; c++) {
        call_require(&call, order[c] >= 0 && order[c] < call.from.channels,
                     NPP_CHANNEL_ORDER_ERROR);
        move.order[c] = order[c];
    }
    return submit_copy(call, move, from, from_step, to, to_step, size);
}

NppStatus npp_swap_channels_in_place(const struct npp_overload *overload, void *image, int step,
                                     NppiSize size, const int *order, NppStreamContext context)
{
    return npp_swap_channels(overload, image, step, image, step, size, order, context);
}

NppStatus npp_transpose(const struct npp_overload *overload, const void *from, int from_step,
                        void *to, int to_step, NppiSize size, NppStreamContext context)
{
    return submit_copy(call_begin(overload, context.hStream),
                       (struct move){IN_ORDER, .transposes = true}, from, from_step, to, to_step,
                       size);
}

NppStatus npp_mirror(const struct npp_overload *overload, const void *from, int from_step, void *to,
                     int to_step, NppiSize size, NppiAxis axis, NppStreamContext context)
{
    REQUIRE_OR(NPP_MIRROR_FLIP_ERROR, axis <= NPP_BOTH_AXIS);
    const struct move move = {IN_ORDER, .flips_x = axis != NPP_HORIZONTAL_AXIS,
                              .flips_y = axis != NPP_VERTICAL_AXIS};
    return submit_copy(call_begin(overload, context.hStream), move, from, from_step, to, to_step,
                       size);
}

NppStatus npp_mirror_in_place(const struct npp_overload *overload, void *image, int step,
                              NppiSize size, NppiAxis axis, NppStreamContext context)
{
    return npp_mirror(overload, image, step, image, step, size, axis, context);
}
