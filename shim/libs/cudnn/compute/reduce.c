/* Computes each of cuDNN's reductions as a function of every element, followed by a sum, product,
 * minimum or maximum. */
#include "shim/libs/cudnn/compute/reduce.h"

#include <math.h>

#include "shim/libs/cudnn/compute/elementwise.h"

static inline double term(const struct reduction *reduction, double x)
{
    bool ignored = isnan(x) && !reduction->propagates_nan;
    switch (reduction->operation) {
    case CUDNN_REDUCE_TENSOR_MIN: return ignored ? INFINITY : x;
    case CUDNN_REDUCE_TENSOR_MAX: return ignored ? -INFINITY : x;
    case CUDNN_REDUCE_TENSOR_AMAX: return ignored ? 0 : fabs(x);
    case CUDNN_REDUCE_TENSOR_NORM1: return fabs(x);
    case CUDNN_REDUCE_TENSOR_NORM2: return x * x;
    case CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS: return x == 0 ? 1 : x;
    default: return x;
    }
}

static enum fold fold_of(cudnnReduceTensorOp_t operation)
{
    switch (operation) {
    case CUDNN_REDUCE_TENSOR_MIN: return FOLD_MIN;
    case CUDNN_REDUCE_TENSOR_MAX:
    case CUDNN_REDUCE_TENSOR_AMAX: return FOLD_MAX;
    case CUDNN_REDUCE_TENSOR_MUL:
    case CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS: return FOLD_PRODUCT;
    default: return FOLD_SUM;
    }
}

ROW_FUNCTION(terms, term(context, IN(in, i, 0)))
ROW_FUNCTION(root, sqrt(IN(in, i, 0)))
ROW_FUNCTION(index_if_selected,
             term(context, IN(in, i, 0)) == IN(in, i, 1) || isnan(term(context, IN(in, i, 0)))
                 ? IN(in, i, 2)
                 : INFINITY)

static void find_indices(const struct reduction *reduction, const struct tensor *selected)
{
    struct tensor reduced = reduction->x;
    for (int axis = 0; axis < reduced.rank; axis++)
        reduced.dims[axis] /= selected->dims[axis];
    struct tensor indices = tensor_indices(&reduced);
    tensor_reduce(&reduction->indices, OVERWRITE, FOLD_MIN,
                  FORMULA_WITH(reduction, index_if_selected, &reduction->x, selected, &indices));
}

void reduce(const struct reduction *reduction)
{
    cudnnReduceTensorOp_t operation = reduction->operation;
    struct tensor totals = tensor_doubles(&reduction->y);
    struct blend scaling = OVERWRITE;
    if (operation == CUDNN_REDUCE_TENSOR_AVG)
        scaling.alpha = (double)tensor_count(&totals) / (double)tensor_count(&reduction->x);
    tensor_reduce(&totals, scaling, fold_of(operation),
                  FORMULA_WITH(reduction, terms, &reduction->x));
    if (reduction->indices.data)
        find_indices(reduction, &totals);
    tensor_map(&reduction->y, reduction->blend,
               FORMULA(operation == CUDNN_REDUCE_TENSOR_NORM2 ? root : NULL, &totals));
}
