/* Softmax and its gradient, as element-wise maps and reductions in double. */
#include "shim/libs/cudnn/compute/softmax.h"

#include <math.h>

#include "shim/libs/cudnn/compute/elementwise.h"

static struct tensor totals_for(struct softmax softmax, struct tensor x)
{
    for (int axis = softmax.first_axis; axis <= softmax.last_axis; axis++)
        x.dims[axis] = 1;
    return tensor_doubles(&x);
}

ROW_FUNCTION(exp_of_difference, exp(IN(in, i, 0) - IN(in, i, 1)))
ROW_FUNCTION(logarithm, log(IN(in, i, 0)))
ROW_FUNCTION(share, exp(IN(in, i, 0) - IN(in, i, 1)) / IN(in, i, 2))
ROW_FUNCTION(logarithmic_share, IN(in, i, 0) - IN(in, i, 1) - IN(in, i, 2))

/* The maximum and the logarithm of the sum are subtracted separately. If they were added first, a
 * mask such as -FLT_MAX would absorb the logarithm. */
void softmax_forward(struct softmax softmax, const struct tensor *y, struct blend blend,
                     const struct tensor *x)
{
    struct tensor maxima = totals_for(softmax, *x), sums = tensor_doubles(&maxima);
    tensor_reduce(&maxima, OVERWRITE, FOLD_MAX, FORMULA(NULL, x));
    tensor_reduce(&sums, OVERWRITE, FOLD_SUM, costly(FORMULA(exp_of_difference, x, &maxima)));
    if (softmax.logarithmic)
        tensor_map(&sums, OVERWRITE, FORMULA(logarithm, &sums));
    tensor_map(y, blend,
               costly(FORMULA(softmax.logarithmic ? logarithmic_share : share, x, &maxima, &sums)));
}

ROW_FUNCTION(product, IN(in, i, 0) * IN(in, i, 1))
ROW_FUNCTION(gradient, (IN(in, i, 0) - IN(in, i, 2)) * IN(in, i, 1))
ROW_FUNCTION(logarithmic_gradient, IN(in, i, 0) - exp(IN(in, i, 1)) * IN(in, i, 2))

void softmax_backward(struct softmax softmax, const struct tensor *dx, struct blend blend,
                      const struct tensor *dy, const struct tensor *y)
{
    struct tensor sums = totals_for(softmax, *y);
    tensor_reduce(&sums, OVERWRITE, FOLD_SUM, FORMULA(softmax.logarithmic ? NULL : product, dy, y));
    tensor_map(dx, blend,
               FORMULA(softmax.logarithmic ? logarithmic_gradient : gradient, dy, y, &sums));
}
