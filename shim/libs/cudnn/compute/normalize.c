/* The forward and backward passes of normalisation, as element-wise maps and reductions in
 * double. */
#include "shim/libs/cudnn/compute/normalize.h"

#include <math.h>

#include "shim/libs/cudnn/compute/elementwise.h"

struct statistics {
    struct tensor mean, variance, inverse_deviation; /* in double */
};

/* How many elements of x each statistic describes. */
static double population(const struct normalization *n)
{
    return (double)tensor_count(&n->x) / (double)tensor_count(&n->inverse_deviation);
}

static struct tensor doubles_or_zeros(const struct tensor *from, const struct tensor *shape)
{
    struct tensor copy = tensor_doubles(from->data ? from : shape);
    if (from->data)
        tensor_copy(&copy, from);
    else
        tensor_fill(&copy, 0);
    return copy;
}

ROW_FUNCTION(inverse_root, 1 / sqrt(IN(in, i, 0) + *(const double *)context))

static struct tensor invert(const struct normalization *n, const struct tensor *variance)
{
    struct tensor inverse = tensor_doubles(variance);
    tensor_map(&inverse, OVERWRITE, FORMULA_WITH(&n->epsilon, inverse_root, variance));
    return inverse;
}

ROW_FUNCTION(squared_difference, (IN(in, i, 0) - IN(in, i, 1)) * (IN(in, i, 0) - IN(in, i, 1)))

static struct statistics compute_statistics(const struct normalization *n)
{
    struct blend average = {1 / population(n), 0};
    struct statistics s = {
        .mean = tensor_doubles(&n->inverse_deviation),
        .variance = tensor_doubles(&n->inverse_deviation),
    };
    if (n->uncentred)
        tensor_fill(&s.mean, 0);
    else
        tensor_reduce(&s.mean, average, FOLD_SUM, FORMULA(NULL, &n->x));
    tensor_reduce(&s.variance, average, FOLD_SUM, FORMULA(squared_difference, &n->x, &s.mean));
    s.inverse_deviation = invert(n, &s.variance);
    return s;
}

static struct statistics saved_statistics(const struct normalization *n,
                                          const struct tensor *variance)
{
    return (struct statistics){
        .mean = doubles_or_zeros(&n->mean, &n->inverse_deviation),
        .inverse_deviation =
            variance ? invert(n, variance) : tensor_as_doubles(&n->inverse_deviation),
    };
}

ROW_FUNCTION(normalized, (IN(in, i, 0) - IN(in, i, 1)) * IN(in, i, 2) * IN(in, i, 3) + IN(in, i, 4))

static void apply(const struct normalization *n, const struct statistics *s, const struct tensor *y,
                  struct blend blend)
{
    struct tensor scale = tensor_as_doubles(&n->scale), bias = doubles_or_zeros(&n->bias, &scale);
    tensor_map(y, blend,
               FORMULA(normalized, &n->x, &s->mean, &s->inverse_deviation, &scale, &bias));
}

ROW_FUNCTION(weighted_sum, ((const double *)context)[0] * IN(in, i, 0) +
                               ((const double *)context)[1] * IN(in, i, 1))

static void update(const struct tensor *updated, const struct tensor *old, double factor,
                   const struct tensor *batch, double correction)
{
    if (!updated->data)
        return;
    const double weights[] = {factor * correction, 1 - factor};
    if (factor == 1) /* the old values may never have been set */
        tensor_map(updated, (struct blend){correction, 0}, FORMULA(NULL, batch));
    else
        tensor_map(updated, OVERWRITE, FORMULA_WITH(weights, weighted_sum, batch, old));
}

void normalize_training(const struct normalization *n, const struct running_statistics *running,
                        const struct tensor *y, struct blend blend)
{
    struct statistics s = compute_statistics(n);
    apply(n, &s, y, blend);
    if (n->mean.data)
        tensor_copy(&n->mean, &s.mean);
    if (n->inverse_deviation.data)
        tensor_copy(&n->inverse_deviation, &s.inverse_deviation);
    double count = population(n);
    update(&running->new_mean, &running->old_mean, running->factor, &s.mean, 1);
    update(&running->new_variance, &running->old_variance, running->factor, &s.variance,
           count / fmax(count - 1, 1));
}

void normalize_inference(const struct normalization *n, const struct tensor *variance,
                         const struct tensor *y, struct blend blend)
{
    struct statistics s = saved_statistics(n, variance);
    apply(n, &s, y, blend);
}

ROW_FUNCTION(product, IN(in, i, 0) * IN(in, i, 1))
ROW_FUNCTION(times_normalized, IN(in, i, 0) * (IN(in, i, 1) - IN(in, i, 2)) * IN(in, i, 3))
ROW_FUNCTION(input_gradient,
             IN(in, i, 3) * (IN(in, i, 0) * IN(in, i, 4) - IN(in, i, 5) -
                             (IN(in, i, 1) - IN(in, i, 2)) * IN(in, i, 3) * IN(in, i, 6)))

void normalize_backward(const struct normalization *n, const struct normalization_gradients *g)
{
    struct statistics s =
        n->inverse_deviation.data ? saved_statistics(n, NULL) : compute_statistics(n);
    struct tensor scale = tensor_as_doubles(&n->scale);

    /* Every sum below runs at least over the axes along which neither the statistics nor the scale
     * vary, so that part is done once. For batch normalisation it is the whole sum. */
    struct tensor varying = scale;
    for (int axis = 0; axis < varying.rank; axis++)
        varying.dims[axis] = MAX(scale.dims[axis], s.mean.dims[axis]);
    struct tensor sums = tensor_doubles(&varying), moments = tensor_doubles(&varying);
    tensor_reduce(&sums, OVERWRITE, FOLD_SUM, FORMULA(NULL, &g->dy));
    tensor_reduce(&moments, OVERWRITE, FOLD_SUM,
                  FORMULA(times_normalized, &g->dy, &n->x, &s.mean, &s.inverse_deviation));
    if (g->dbias.data)
        tensor_reduce(&g->dbias, g->parameter_blend, FOLD_SUM, FORMULA(NULL, &sums));
    if (g->dscale.data)
        tensor_reduce(&g->dscale, g->parameter_blend, FOLD_SUM, FORMULA(NULL, &moments));

    struct blend average = {1 / population(n), 0};
    struct tensor via_mean = tensor_doubles(&s.mean), via_variance = tensor_doubles(&s.mean);
    if (n->uncentred)
        tensor_fill(&via_mean, 0);
    else
        tensor_reduce(&via_mean, average, FOLD_SUM, FORMULA(product, &sums, &scale));
    tensor_reduce(&via_variance, average, FOLD_SUM, FORMULA(product, &moments, &scale));
    tensor_map(&g->dx, g->dx_blend,
               FORMULA(input_gradient, &g->dy, &n->x, &s.mean, &s.inverse_deviation, &scale,
                       &via_mean, &via_variance));
}
