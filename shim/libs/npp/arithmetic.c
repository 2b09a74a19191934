/* NPP's routines that compute each sample from the same sample of one or two images: arithmetic,
 * logic, thresholds and conversions. */
#include <math.h>

#include "shim/libs/npp/image.h"

/* to = (left op right) * scale, where `constants` stand in for a missing `right`. */
struct formula {
    enum npp_operation op;
    struct image left, right, to;
    double constants[MAX_CHANNELS], scale;
};

/* Bits that leave the sample are lost. */
static double shift_left(struct format format, int64_t value, double count)
{
    const int spare = 64 - 8 * format.sample_bytes;
    const uint64_t top = (uint64_t)value << (int)MIN(count, 32) << spare;
    return format.kind == 's' ? (double)((int64_t)top >> spare) : (double)(top >> spare);
}

static double evaluate(const struct formula *formula, double a, double b)
{
    switch (formula->op) {
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_DISTANCE: return fabs(a - b);
    case OP_MAX: return a < b ? b : a;
    case OP_MIN: return a > b ? b : a;
    case OP_AND: return (double)((int64_t)a & (int64_t)b);
    case OP_OR: return (double)((int64_t)a | (int64_t)b);
    case OP_XOR: return (double)((int64_t)a ^ (int64_t)b);
    case OP_SHIFT_LEFT: return shift_left(formula->to.format, (int64_t)a, b);
    case OP_SHIFT_RIGHT: return (double)((int64_t)a >> (int)MIN(b, 32));
    case OP_ROUND_AWAY: return round(a);
    case OP_TRUNCATE: return trunc(a);
    default: return a;
    }
}

static void compute_row(const void *context, size_t y)
{
    const struct formula *f = context;
    for (int x = 0; x < f->to.size.width; x++)
        for (int c = 0; c < f->to.format.used; c++) {
            const double right = f->right.rows ? image_get(&f->right, x, y, c) : f->constants[c];
            image_put(&f->to, x, y, c, evaluate(f, image_get(&f->left, x, y, c), right) * f->scale);
        }
}

static void run_formula(const void *arguments)
{
    struct formula formula = *(const struct formula *)arguments;
    image_open(&formula.left, ACCESS_READ);
    image_open(&formula.right, ACCESS_READ);
    image_open(&formula.to, ACCESS_WRITE);
    for_each_row(&formula.to, 2, compute_row, &formula);
}

static NppStatus submit(struct npp_call call, struct formula formula, const void *from,
                        int from_step, void *to, int to_step, NppiSize size, int scale_factor)
{
    formula.left = take_image(&call, call.from, from, from_step, size);
    formula.to = take_image(&call, call.to, to, to_step, size);
    formula.scale = exp2(-(double)scale_factor);
    return call_submit(&call, run_formula, &formula, sizeof formula);
}

/* NPP's first image is the right operand: it is subtracted from the second, or divides it. */
NppStatus npp_with_images_scaled(const struct npp_overload *overload, const void *right,
                                 int right_step, const void *from, int from_step, void *to,
                                 int to_step, NppiSize size, int scale_factor,
                                 NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    const struct formula formula = {overload->op,
                                    .right = take_image(&call, call.from, right, right_step, size)};
    return submit(call, formula, from, from_step, to, to_step, size, scale_factor);
}

NppStatus npp_with_value_scaled(const struct npp_overload *overload, const void *from,
                                int from_step, double value, void *to, int to_step, NppiSize size,
                                int scale_factor, NppStreamContext context)
{
    return submit(call_begin(overload, context.hStream),
                  (struct formula){overload->op, .constants = {value}}, from, from_step, to,
                  to_step, size, scale_factor);
}

NppStatus npp_with_values_scaled(const struct npp_overload *overload, const void *from,
                                 int from_step, const void *values, void *to, int to_step,
                                 NppiSize size, int scale_factor, NppStreamContext context)
{
    struct npp_call call = call_begin(overload, context.hStream);
    struct formula formula = {.op = overload->op};
    const bool shifts = formula.op == OP_SHIFT_LEFT || formula.op == OP_SHIFT_RIGHT;
    const struct format format =
        shifts ? (struct format){'u', .sample_bytes = sizeof(Npp32u)} : call.from;
    REQUIRE_OR(NPP_NULL_POINTER_ERROR, values);
    for (ptrdiff_t c = 0; c < call.to.used; c++)
        formula.constants[c] = sample_get(format, (const char *)values + c * format.sample_bytes);
    return submit(call, formula, from, from_step, to, to_step, size, scale_factor);
}

NppStatus npp_with_images(const struct npp_overload *overload, const void *right, int right_step,
                          const void *from, int from_step, void *to, int to_step, NppiSize size,
                          NppStreamContext context)
{
    return npp_with_images_scaled(overload, right, right_step, from, from_step, to, to_step, size,
                                  0, context);
}

NppStatus npp_with_images_scaled_in_place(const struct npp_overload *overload, const void *right,
                                          int right_step, void *image, int step, NppiSize size,
                                          int scale_factor, NppStreamContext context)
{
    return npp_with_images_scaled(overload, right, right_step, image, step, image, step, size,
                                  scale_factor, context);
}

NppStatus npp_with_images_in_place(const struct npp_overload *overload, const void *right,
                                   int right_step, void *image, int step, NppiSize size,
                                   NppStreamContext context)
{
    return npp_with_images_scaled_in_place(overload, right, right_step, image, step, size, 0,
                                           context);
}

NppStatus npp_with_value(const struct npp_overload *overload, const void *from, int from_step,
                         double value, void *to, int to_step, NppiSize size,
                         NppStreamContext context)
{
    return npp_with_value_scaled(overload, from, from_step, value, to, to_step, size, 0, context);
}

NppStatus npp_with_value_scaled_in_place(const struct npp_overload *overload, double value,
                                         void *image, int step, NppiSize size, int scale_factor,
                                         NppStreamContext context)
{
    return npp_with_value_scaled(overload, image, step, value, image, step, size, scale_factor,
                                 context);
}

NppStatus npp_with_value_in_place(const struct npp_overload *overload, double value, void *image,
                                  int step, NppiSize size, NppStreamContext context)
{
    return npp_with_value_scaled_in_place(overload, value, image, step, size, 0, context);
}

NppStatus npp_with_values(const struct npp_overload *overload, const void *from, int from_step,
                          const void *values, void *to, int to_step, NppiSize size,
                          NppStreamContext context)
{
    return npp_with_values_scaled(overload, from, from_step, values, to, to_step, size, 0, context);
}

NppStatus npp_with_values_scaled_in_place(const struct npp_overload *overload, const void *values,
                                          void *image, int step, NppiSize size, int scale_factor,
                                          NppStreamContext context)
{
    return npp_with_values_scaled(overload, image, step, values, image, step, size, scale_factor,
                                  context);
}

NppStatus npp_with_values_in_place(const struct npp_overload *overload, const void *values,
                                   void *image, int step, NppiSize size, NppStreamContext context)
{
    return npp_with_values_scaled_in_place(overload, values, image, step, size, 0, context);
}

NppStatus npp_threshold(const struct npp_overload *overload, const void *from, int from_step,
                        void *to, int to_step, NppiSize size, double threshold, NppCmpOp comparison,
                        NppStreamContext context)
{
    REQUIRE_OR(NVIDIA_REFUSES_TOO(NPP_NOT_SUPPORTED_MODE_ERROR),
               comparison == NPP_CMP_LESS || comparison == NPP_CMP_GREATER);
    const struct formula formula = {comparison == NPP_CMP_LESS ? OP_MAX : OP_MIN,
                                    .constants = {threshold}};
    return submit(call_begin(overload, context.hStream), formula, from, from_step, to, to_step,
                  size, 0);
}

NppStatus npp_threshold_in_place(const struct npp_overload *overload, void *image, int step,
                                 NppiSize size, double threshold, NppCmpOp comparison,
                                 NppStreamContext context)
{
    return npp_threshold(overload, image, step, image, step, size, threshold, comparison, context);
}

NppStatus npp_convert_rounding(const struct npp_overload *overload, const void *from, int from_step,
                               void *to, int to_step, NppiSize size, NppRoundMode mode,
                               NppStreamContext context)
{
    static const enum npp_operation roundings[] = {[NPP_RND_NEAR] = OP_NONE,
                                                   [NPP_RND_FINANCIAL] = OP_ROUND_AWAY,
                                                   [NPP_RND_ZERO] = OP_TRUNCATE};
    REQUIRE_OR(NVIDIA_REFUSES_TOO(NPP_ROUND_MODE_NOT_SUPPORTED_ERROR), mode < COUNT_OF(roundings));
    return submit(call_begin(overload, context.hStream), (struct formula){.op = roundings[mode]},
                  from, from_step, to, to_step, size, 0);
}

NppStatus npp_convert(const struct npp_overload *overload, const void *from, int from_step,
                      void *to, int to_step, NppiSize size, NppStreamContext context)
{
    return npp_convert_rounding(overload, from, from_step, to, to_step, size, NPP_RND_NEAR,
                                context);
}
