/* The operations of cuDNN's graph API: for each, how its descriptors are read into a step, and how
 * that step runs. */
#include <math.h>

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/matmul.h"
#include "shim/libs/cudnn/compute/normalize.h"
#include "shim/libs/cudnn/compute/reduce.h"
#include "shim/libs/cudnn/convolution.h"
#include "shim/libs/cudnn/descriptors.h"
#include "shim/libs/cudnn/graph/program.h"

#define ATTR(name) CUDNN_ATTR_OPERATION_##name

enum { MAX_DESCRIBED_RANK = 12 };

static cudnnStatus_t read_ragged_offsets(const struct opgraph_descriptor *d,
                                         struct opgraph_operand *operand)
{
    const struct opgraph_descriptor *child = child_of(d, CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC);
    int64_t multiplier = integer_or(d, CUDNN_ATTR_TENSOR_RAGGED_OFFSET_MULTIPLIER, 1);
    REQUIRE(multiplier == 1 || (multiplier > 1 && child));
    if (!child || operand->kind == VIRTUAL)
        return CUDNN_STATUS_SUCCESS;
    struct opgraph_operand offsets;
    TRY(read_operand(child, &offsets));
    REQUIRE(operand->kind == IN_MEMORY && offsets.kind == IN_MEMORY && !offsets.ragged.multiplier);
    REQUIRE(offsets.is_int64 || offsets.tensor.type == ELEMENT_I32);
    REQUIRE(offsets.tensor.dims[0] >= operand->tensor.dims[BATCH_AXIS]);
    operand->ragged = (struct ragged_offsets){multiplier, offsets.id, offsets.tensor.strides[0],
                                              offsets.is_int64, NULL};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t read_operand(const struct opgraph_descriptor *d, struct opgraph_operand *operand)
{
    struct opgraph_attribute dims = descriptor_get(d, CUDNN_ATTR_TENSOR_DIMENSIONS);
    struct opgraph_attribute strides = descriptor_get(d, CUDNN_ATTR_TENSOR_STRIDES);
    bool is_virtual = integer_or(d, CUDNN_ATTR_TENSOR_IS_VIRTUAL, false);
    bool by_value = integer_or(d, CUDNN_ATTR_TENSOR_IS_BY_VALUE, false);
    *operand = (struct opgraph_operand){
        .kind = is_virtual ? VIRTUAL
                : by_value ? BY_VALUE
                           : IN_MEMORY,
        .id = integer_or(d, CUDNN_ATTR_TENSOR_UNIQUE_ID, 0),
        .alignment = integer_or(d, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 0),
        .tensor.rank = dims.count,
    };
    REQUIRE(strides.count == dims.count && dims.count <= MAX_DESCRIBED_RANK);
    if (dims.count > MAX_RANK)
        return REFUSAL("cuDNN's graph API with more than %d dimensions", MAX_RANK);
    REQUIRE(operand->alignment > 0);
    if (integer_or(d, CUDNN_ATTR_TENSOR_VECTOR_COUNT, 1) > 1 ||
        integer_or(d, CUDNN_ATTR_TENSOR_REORDERING_MODE, 0) != CUDNN_TENSOR_REORDERING_NONE)
        return REFUSAL("cuDNN's graph API with vectorised or reordered tensors");

    struct tensor *tensor = &operand->tensor;
    memcpy(tensor->dims, dims.values, dims.count * sizeof *tensor->dims);
    memcpy(tensor->strides, strides.values, dims.count * sizeof *tensor->strides);
    TRY(check_extent(tensor));
    int long_axes = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        long_axes += tensor->dims[axis] > 1;
    REQUIRE(!by_value || long_axes <= 1);
    if (operand->kind == BY_VALUE && long_axes)
        return REFUSAL("cuDNN's graph API with a vector that is passed by value");
    cudnnDataType_t type = integer_or(d, CUDNN_ATTR_TENSOR_DATA_TYPE, 0);
    operand->is_int64 = type == CUDNN_DATA_INT64;
    if (operand->is_int64)
        type = CUDNN_DATA_DOUBLE;
    else if (type == CUDNN_DATA_BOOLEAN && is_virtual)
        type = CUDNN_DATA_UINT8;
    TRY(element_for(type, &tensor->type));
    REQUIRE(operand->alignment % element_size(tensor->type) == 0);
    return read_ragged_offsets(d, operand);
}

/* Reads the tensors that `names` lists into the step's operands, in order. Bit N of `outputs` is
 * set if the step writes operand N. */
static cudnnStatus_t read_operands(const struct opgraph_descriptor *operation,
                                   struct opgraph_step *step, unsigned outputs,
                                   const cudnnBackendAttributeName_t *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct opgraph_descriptor *tensor = child_of(operation, names[i]);
        struct opgraph_operand *operand = &step->operands[i];
        if (!tensor)
            continue;
        TRY(read_operand(tensor, operand));
        operand->is_output = outputs >> i & 1;
        REQUIRE(!operand->is_output || operand->kind != BY_VALUE);
    }
    return CUDNN_STATUS_SUCCESS;
}

#define NAMES(...)                  \
    (cudnnBackendAttributeName_t[]) \
    {                               \
        __VA_ARGS__                 \
    }
#define READ_OPERANDS(operation, step, outputs, ...) \
    read_operands(operation, step, outputs, NAMES(__VA_ARGS__), COUNT_OF((NAMES(__VA_ARGS__))))
#define BIT(index) (1u << (index))

static const struct tensor *shape_of(const struct opgraph_step *step, int index)
{
    return &step->operands[index].tensor;
}

static bool has_operand(const struct opgraph_step *step, int index)
{
    return step->operands[index].kind != ABSENT;
}

/* Convolution */

cudnnStatus_t read_window(const struct opgraph_descriptor *d, struct window *window)
{
    static const cudnnBackendAttributeName_t names[] = {
        CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_ATTR_CONVOLUTION_DILATIONS,
        CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS};
    *window = (struct window){.rank = integer_or(d, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 0)};
    REQUIRE(window->rank <= MAX_DESCRIBED_WINDOW_RANK);
    REQUIRE(AT_MOST(integer_or(d, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 0), CUDNN_CROSS_CORRELATION));
    const int64_t *lists[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct opgraph_attribute list = descriptor_get(d, names[i]);
        REQUIRE(list.count == window->rank);
        lists[i] = list.values;
    }
    for (int i = 0; i < window->rank; i++) {
        window->axes[i] =
            (struct window_axis){1, lists[0][i], lists[1][i], lists[2][i], lists[3][i]};
        TRY(check_window_axis(&window->axes[i]));
    }
    return CUDNN_STATUS_SUCCESS;
}

/* Groups may have an axis of their own, just before the channels that they divide. */
static cudnnStatus_t merge_groups(struct tensor *tensor, int axis)
{
    int64_t *dims = tensor->dims + axis, *strides = tensor->strides + axis;
    if (dims[0] > 1 && dims[1] > 1 && strides[0] != dims[1] * strides[1])
        return REFUSAL("cuDNN's graph API with gaps between the groups of a convolution");
    strides[0] = dims[1] > 1 ? strides[1] : strides[0];
    dims[0] *= dims[1];
    size_t rest = (--tensor->rank - axis - 1) * sizeof *dims;
    memmove(dims + 1, dims + 2, rest);
    memmove(strides + 1, strides + 2, rest);
    return CUDNN_STATUS_SUCCESS;
}

static void run_convolution(const struct opgraph_step *step, const struct tensor *tensors)
{
    struct convolution convolution = step->convolution;
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        convolution.tensors[role].data = tensors[role].data;
        convolution.tensors[role].on_device = tensors[role].on_device;
    }
    convolve(&convolution);
}

static cudnnStatus_t read_convolution(const struct opgraph_descriptor *operation,
                                      struct opgraph_step *step, enum convolution_role result,
                                      cudnnBackendAttributeName_t settings,
                                      cudnnBackendAttributeName_t alpha,
                                      cudnnBackendAttributeName_t beta)
{
    const struct opgraph_descriptor *d = child_of(operation, settings);
    struct convolution *convolution = &step->convolution;
    struct tensor *tensors = convolution->tensors;
    step->run = run_convolution;
    *convolution = (struct convolution){
        .result = result,
        .blend = {real_or(operation, alpha, 1), real_or(operation, beta, 0)},
        .flipped = integer_or(d, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 0) == CUDNN_CONVOLUTION,
    };
    TRY(read_window(d, &convolution->window));
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        tensors[role] = *shape_of(step, role);
        if (tensors[role].rank == 3 + convolution->window.rank)
            TRY(merge_groups(&tensors[role], role == ROLE_W ? 0 : 1));
    }
    REQUIRE(tensors[ROLE_W].rank > 2);
    REQUIRE(convolution->blend.beta == 0 || step->operands[result].kind != VIRTUAL);
    convolution->groups = MAX(tensors[ROLE_X].dims[1] / tensors[ROLE_W].dims[1], 1);
    TRY(complete_convolution(convolution));
    REQUIRE_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, convolution_load(convolution));
    return CUDNN_STATUS_SUCCESS;
}

#define CONVOLUTION_READER(function, DIRECTION, result, X, W, Y)                      \
    static cudnnStatus_t function(const struct opgraph_descriptor *operation,         \
                                  struct opgraph_step *step)                          \
    {                                                                                 \
        TRY(READ_OPERANDS(operation, step, BIT(result), ATTR(DIRECTION##_##X),        \
                          ATTR(DIRECTION##_##W), ATTR(DIRECTION##_##Y)));             \
        return read_convolution(operation, step, result, ATTR(DIRECTION##_CONV_DESC), \
                                ATTR(DIRECTION##_ALPHA), ATTR(DIRECTION##_BETA));     \
    }

CONVOLUTION_READER(read_forward, CONVOLUTION_FORWARD, ROLE_Y, X, W, Y)
CONVOLUTION_READER(read_backward_data, CONVOLUTION_BWD_DATA, ROLE_X, DX, W, DY)
CONVOLUTION_READER(read_backward_filter, CONVOLUTION_BWD_FILTER, ROLE_W, X, DW, DY)

/* Pointwise: the operands are the result, then the inputs. */

cudnnStatus_t read_pointwise(const struct opgraph_descriptor *d, struct pointwise *p)
{
    *p = pointwise_of(integer_or(d, CUDNN_ATTR_POINTWISE_MODE, 0));
    REQUIRE(pointwise_arity(p->mode) > 0);
    p->propagates_nan = integer_or(d, CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN);
    p->lower = real_or(d, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, p->lower);
    p->upper = real_or(d, CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, p->upper);
    p->slope = real_or(d, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, p->slope);
    p->elu_alpha = real_or(d, CUDNN_ATTR_POINTWISE_ELU_ALPHA, p->elu_alpha);
    p->softplus_beta = real_or(d, CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, p->softplus_beta);
    p->swish_beta = real_or(d, CUDNN_ATTR_POINTWISE_SWISH_BETA, p->swish_beta);
    return CUDNN_STATUS_SUCCESS;
}

ROW_FUNCTION(subtract_unless_masked,
             IN(in, i, 0) == -INFINITY ? IN(in, i, 0) : IN(in, i, 0) - IN(in, i, 1))
ROW_FUNCTION(divide_unless_masked,
             IN(in, i, 0) == 0 && IN(in, i, 1) == 0 ? 0 : IN(in, i, 0) / IN(in, i, 1))

static void generate_indices(const struct opgraph_step *step, const struct tensor *to)
{
    struct tensor indices = tensor_indices(to);
    for (int axis = 0; axis < indices.rank; axis++)
        indices.strides[axis] = axis == step->pointwise.axis;
    struct tensor first = tensor_constant(&(double){(double)step->pointwise.first_index});
    struct pointwise sum = pointwise_of(CUDNN_POINTWISE_ADD);
    sum.scales[0] = sum.scales[1] = step->pointwise.function.scales[0];
    pointwise_apply(&sum, to, OVERWRITE, &indices, &first, NULL);
}

static void run_pointwise(const struct opgraph_step *step, const struct tensor *tensors)
{
    row_function *masked =
        is_pointwise(step, CUDNN_POINTWISE_SUB) ? subtract_unless_masked : divide_unless_masked;
    if (is_pointwise(step, CUDNN_POINTWISE_GEN_INDEX))
        generate_indices(step, &tensors[0]);
    else if (step->pointwise.allows_masked_rows)
        tensor_map(&tensors[0], OVERWRITE, FORMULA(masked, &tensors[1], &tensors[2]));
    else
        pointwise_apply(&step->pointwise.function, &tensors[0], OVERWRITE, &tensors[1], &tensors[2],
                        &tensors[3]);
}

static cudnnStatus_t read_pointwise_step(const struct opgraph_descriptor *operation,
                                         struct opgraph_step *step)
{
    const struct opgraph_descriptor *d = child_of(operation, ATTR(POINTWISE_PW_DESCRIPTOR));
    struct pointwise *function = &step->pointwise.function;
    if (child_of(operation, ATTR(POINTWISE_DXDESC)))
        TRY(READ_OPERANDS(operation, step, BIT(0), ATTR(POINTWISE_DXDESC), ATTR(POINTWISE_XDESC),
                          ATTR(POINTWISE_DYDESC)));
    else
        TRY(READ_OPERANDS(operation, step, BIT(0), ATTR(POINTWISE_YDESC), ATTR(POINTWISE_XDESC),
                          ATTR(POINTWISE_BDESC), ATTR(POINTWISE_TDESC)));
    TRY(read_pointwise(d, function));
    function->scales[0] = real_or(operation, ATTR(POINTWISE_ALPHA1), 1);
    function->scales[1] = real_or(operation, ATTR(POINTWISE_ALPHA2), 1);
    step->pointwise.axis = integer_or(d, CUDNN_ATTR_POINTWISE_AXIS, -1);
    step->kind = STEP_POINTWISE;
    return complete_step(step);
}

static cudnnStatus_t complete_pointwise(struct opgraph_step *step)
{
    const struct pointwise *function = &step->pointwise.function;
    step->run = run_pointwise;
    REQUIRE(has_operand(step, 0));
    for (int i = 1; i <= pointwise_arity(function->mode); i++)
        REQUIRE(has_operand(step, i) &&
                (tensor_count(shape_of(step, i)) == 1 ||
                 tensor_broadcasts_to(shape_of(step, i), shape_of(step, 0))));
    if (function->mode == CUDNN_POINTWISE_GEN_INDEX)
        REQUIRE(AT_MOST(step->pointwise.axis, shape_of(step, 0)->rank - 1));
    return CUDNN_STATUS_SUCCESS;
}

/* Reduction: the operands are the result, then the input. */

static void run_reduction(const struct opgraph_step *step, const struct tensor *tensors)
{
    reduce(&(struct reduction){.operation = step->reduction,
                               .propagates_nan = true,
                               .y = tensors[0],
                               .x = tensors[1],
                               .blend = OVERWRITE});
}

static cudnnStatus_t read_reduction(const struct opgraph_descriptor *operation,
                                    struct opgraph_step *step)
{
    TRY(READ_OPERANDS(operation, step, BIT(0), ATTR(REDUCTION_YDESC), ATTR(REDUCTION_XDESC)));
    const struct opgraph_descriptor *d = child_of(operation, ATTR(REDUCTION_DESC));
    step->reduction = integer_or(d, CUDNN_ATTR_REDUCTION_OPERATOR, 0);
    step->kind = STEP_REDUCTION;
    return complete_step(step);
}

static cudnnStatus_t complete_reduction(struct opgraph_step *step)
{
    /* The gradients of grouped-query attention are summed over each group of heads. */
    struct tensor y = *shape_of(step, 0);
    if (y.rank == ATTENTION_RANK && shape_of(step, 1)->dims[HEAD_AXIS] % y.dims[HEAD_AXIS] == 0)
        y.dims[HEAD_AXIS] = 1;
    REQUIRE(tensor_broadcasts_to(&y, shape_of(step, 1)));
    step->run = run_reduction;
    return CUDNN_STATUS_SUCCESS;
}

/* Matrix product */

/* Allocates row-major matrices of the same size as `matrices`, with the batch axes of `c`. */
static struct tensor expanded(const struct tensor *matrices, const struct tensor *c,
                              enum element type)
{
    struct tensor shape = *matrices;
    memcpy(shape.dims, c->dims, (c->rank - 2) * sizeof *c->dims);
    return tensor_allocate(tensor_row_major(type, shape.rank, shape.dims));
}

static struct tensor as_batch(const struct tensor *tensor)
{
    const int64_t *last = tensor->dims + tensor->rank - 2;
    int64_t batch = tensor_count(tensor) / (last[0] * last[1]);
    return tensor_at(TENSOR_OF(tensor->type, batch, last[0], last[1]), tensor->data);
}

static void run_matmul(UNUSED const struct opgraph_step *step, const struct tensor *tensors)
{
    enum element type = is_floating(tensors[1].type) ? working_type(tensors[1].type) : ELEMENT_F64;
    struct tensor dense[3];
    for (int i = 0; i < 3; i++)
        dense[i] = expanded(&tensors[i], &tensors[0], type);
    tensor_copy(&dense[1], &tensors[1]);
    tensor_copy(&dense[2], &tensors[2]);
    tensor_multiply(as_batch(&dense[0]), OVERWRITE, as_batch(&dense[1]), as_batch(&dense[2]));
    tensor_copy(&tensors[0], &dense[0]);
}

static cudnnStatus_t read_matmul(const struct opgraph_descriptor *operation,
                                 struct opgraph_step *step)
{
    TRY(READ_OPERANDS(operation, step, BIT(0), ATTR(MATMUL_CDESC), ATTR(MATMUL_ADESC),
                      ATTR(MATMUL_BDESC), ATTR(MATMUL_GEMM_M_OVERRIDE_DESC),
                      ATTR(MATMUL_GEMM_N_OVERRIDE_DESC), ATTR(MATMUL_GEMM_K_OVERRIDE_DESC)));
    const struct opgraph_descriptor *d = child_of(operation, ATTR(MATMUL_DESC));
    if (real_or(d, CUDNN_ATTR_MATMUL_PADDING_VALUE, 0) != 0 &&
        (has_operand(step, MATMUL_M) || has_operand(step, MATMUL_N)))
        return REFUSAL("cuDNN's graph API with a matrix product whose padding is not 0");
    step->kind = STEP_MATMUL;
    return complete_step(step);
}

static cudnnStatus_t complete_matmul(struct opgraph_step *step)
{
    const struct tensor *c = shape_of(step, 0), *a = shape_of(step, 1), *b = shape_of(step, 2);
    int row = c->rank - 2, column = c->rank - 1;
    REQUIRE_OR(CUDNN_LACKS, a->rank == c->rank && b->rank == c->rank);
    REQUIRE(c->rank >= 2);
    REQUIRE(a->dims[row] == c->dims[row] && b->dims[column] == c->dims[column] &&
            a->dims[column] == b->dims[row]);
    for (int axis = 0; axis < row; axis++) {
        int64_t fewer = MIN(a->dims[axis], b->dims[axis]), more = MAX(a->dims[axis], b->dims[axis]);
        REQUIRE(c->dims[axis] == more && more % fewer == 0);
    }
    if ((c->dims[row] | c->dims[column] | a->dims[column]) > INT32_MAX)
        return REFUSAL("cuDNN's graph API on a matrix with a side of 2^31 or more");
    REQUIRE_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, openblas_load());
    step->run = run_matmul;
    return CUDNN_STATUS_SUCCESS;
}

/* Reshape: the operands are the result, then the input. */

static bool has_same_layout(const struct tensor *a, const struct tensor *b)
{
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return tensor_same_shape(a, b);
}

static cudnnStatus_t read_reshape(const struct opgraph_descriptor *operation,
                                  struct opgraph_step *step)
{
    TRY(READ_OPERANDS(operation, step, BIT(0), ATTR(RESHAPE_YDESC), ATTR(RESHAPE_XDESC)));
    struct tensor transposed = tensor_swap_axes(*shape_of(step, 1), ROW_AXIS, COLUMN_AXIS);
    if (integer_or(operation, ATTR(RESHAPE_MODE), 0) != CUDNN_RESHAPE_VIEW_ONLY ||
        transposed.rank != ATTENTION_RANK || !has_same_layout(&transposed, shape_of(step, 0)))
        return REFUSAL("cuDNN's graph API with a reshape that is not attention's transposition");
    step->kind = STEP_TRANSPOSE;
    return CUDNN_STATUS_SUCCESS;
}

/* Random mask */

static cudnnStatus_t read_random(const struct opgraph_descriptor *operation,
                                 struct opgraph_step *step)
{
    struct opgraph_attribute seed = descriptor_get(operation, ATTR(RNG_SEED));
    if (seed.type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
        return REFUSAL("cuDNN's graph API with a random seed that is not a tensor");
    TRY(READ_OPERANDS(operation, step, BIT(RANDOM_MASK), ATTR(RNG_YDESC), ATTR(RNG_SEED),
                      ATTR(RNG_OFFSET_DESC)));
    step->keep_probability =
        real_or(child_of(operation, ATTR(RNG_DESC)), CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, 0);
    step->kind = STEP_RANDOM;
    return complete_step(step);
}

static cudnnStatus_t complete_random(struct opgraph_step *step)
{
    for (int i = RANDOM_SEED; i <= RANDOM_OFFSET; i++)
        REQUIRE(has_operand(step, i) && tensor_count(shape_of(step, i)) == 1);
    /* cudnn-frontend computes the probability as a double for the forward pass and as a float for
     * the backward pass, and both must get the same mask. */
    step->keep_probability = (float)MIN(step->keep_probability, 1);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t complete_step(struct opgraph_step *step)
{
    switch (step->kind) {
    case STEP_POINTWISE: return complete_pointwise(step);
    case STEP_REDUCTION: return complete_reduction(step);
    case STEP_MATMUL: return complete_matmul(step);
    case STEP_RANDOM: return complete_random(step);
    default: return CUDNN_STATUS_SUCCESS;
    }
}

/* Normalisation */

enum { NORM_X, NORM_SCALE, NORM_MEAN, NORM_INVERSE, NORM_EPSILON, NORM_SHARED };
enum {
    NORM_Y = NORM_SHARED,
    NORM_BIAS,
    NORM_FACTOR,
    OLD_MEAN,
    OLD_VARIANCE,
    NEW_MEAN,
    NEW_VARIANCE
};
enum { NORM_DX = NORM_SHARED, NORM_DY, NORM_DSCALE, NORM_DBIAS };

static double scalar_or_zero(const struct tensor *tensor)
{
    return tensor->data
               ? __real__ element_get(tensor->type, tensor_access(tensor, ACCESS_READ).data)
               : 0;
}

/* The shape of the mean and the variance, for a graph that does not describe them. */
static struct tensor statistics_shape(const struct opgraph_step *step)
{
    struct tensor shape = tensor_at(*shape_of(step, NORM_X), NULL);
    for (int axis = 0; axis < shape.rank; axis++) {
        bool is_kept = step->normalization.mode == CUDNN_BATCH_NORM ? axis == 1
                       : step->normalization.mode == CUDNN_INSTANCE_NORM
                           ? axis <= 1
                           : shape_of(step, NORM_SCALE)->dims[axis] == 1;
        shape.dims[axis] = is_kept ? shape.dims[axis] : 1;
    }
    return shape;
}

static struct normalization normalization_of(const struct opgraph_step *step,
                                             const struct tensor *tensors)
{
    return (struct normalization){
        .x = tensors[NORM_X],
        .scale = tensors[NORM_SCALE],
        .mean = tensors[NORM_MEAN],
        .inverse_deviation =
            has_operand(step, NORM_INVERSE) ? tensors[NORM_INVERSE] : statistics_shape(step),
        .uncentred = step->normalization.mode == CUDNN_RMS_NORM,
        .epsilon = scalar_or_zero(&tensors[NORM_EPSILON]),
    };
}

static void run_norm_forward(const struct opgraph_step *step, const struct tensor *t)
{
    struct normalization n = normalization_of(step, t);
    struct running_statistics running = {t[OLD_MEAN], t[OLD_VARIANCE], t[NEW_MEAN], t[NEW_VARIANCE],
                                         scalar_or_zero(&t[NORM_FACTOR])};
    n.bias = t[NORM_BIAS];
    if (step->normalization.training)
        normalize_training(&n, &running, &t[NORM_Y], OVERWRITE);
    else
        normalize_inference(&n, NULL, &t[NORM_Y], OVERWRITE);
}

static void run_norm_backward(const struct opgraph_step *step, const struct tensor *t)
{
    struct normalization n = normalization_of(step, t);
    normalize_backward(&n, &(struct normalization_gradients){t[NORM_DY], t[NORM_DX], t[NORM_DSCALE],
                                                             t[NORM_DBIAS], OVERWRITE, OVERWRITE});
}

static bool absent_or_shaped(const struct opgraph_step *step, int index, const struct tensor *shape)
{
    return !has_operand(step, index) || tensor_same_shape(shape_of(step, index), shape);
}

static cudnnStatus_t check_normalization(const struct opgraph_step *step)
{
    cudnnBackendNormMode_t mode = step->normalization.mode;
    if (mode == CUDNN_GROUP_NORM || mode == CUDNN_ADA_LAYER_NORM)
        return REFUSAL("cuDNN's graph API with group or adaptive normalisation");
    REQUIRE(AT_MOST(mode, CUDNN_RMS_NORM));
    REQUIRE(tensor_same_shape(shape_of(step, NORM_Y), shape_of(step, NORM_X)));
    REQUIRE(tensor_broadcasts_to(shape_of(step, NORM_SCALE), shape_of(step, NORM_X)));
    REQUIRE(!has_operand(step, NORM_INVERSE) ||
            tensor_broadcasts_to(shape_of(step, NORM_INVERSE), shape_of(step, NORM_X)));
    REQUIRE(absent_or_shaped(step, NORM_MEAN, shape_of(step, NORM_INVERSE)));
    REQUIRE(mode == CUDNN_RMS_NORM ||
            has_operand(step, NORM_MEAN) == has_operand(step, NORM_INVERSE));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t read_norm_forward(const struct opgraph_descriptor *operation,
                                       struct opgraph_step *step)
{
    step->normalization.mode = integer_or(operation, ATTR(NORM_FWD_MODE), 0);
    /* Only batch normalisation uses given statistics for inference. The others always compute
     * them. */
    step->normalization.training =
        step->normalization.mode != CUDNN_BATCH_NORM ||
        integer_or(operation, ATTR(NORM_FWD_PHASE), 0) == CUDNN_NORM_FWD_TRAINING;
    unsigned statistics = step->normalization.training ? BIT(NORM_MEAN) | BIT(NORM_INVERSE) : 0;
    TRY(READ_OPERANDS(
        operation, step, BIT(NORM_Y) | BIT(NEW_MEAN) | BIT(NEW_VARIANCE) | statistics,
        ATTR(NORM_FWD_XDESC), ATTR(NORM_FWD_SCALE_DESC), ATTR(NORM_FWD_MEAN_DESC),
        ATTR(NORM_FWD_INV_VARIANCE_DESC), ATTR(NORM_FWD_EPSILON_DESC), ATTR(NORM_FWD_YDESC),
        ATTR(NORM_FWD_BIAS_DESC), ATTR(NORM_FWD_EXP_AVG_FACTOR_DESC),
        ATTR(NORM_FWD_INPUT_RUNNING_MEAN_DESC), ATTR(NORM_FWD_INPUT_RUNNING_VAR_DESC),
        ATTR(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC), ATTR(NORM_FWD_OUTPUT_RUNNING_VAR_DESC)));
    TRY(check_normalization(step));
    REQUIRE(has_operand(step, step->normalization.training ? NORM_EPSILON : NORM_INVERSE));
    REQUIRE(absent_or_shaped(step, NORM_BIAS, shape_of(step, NORM_SCALE)));
    struct tensor shape =
        has_operand(step, NORM_INVERSE) ? *shape_of(step, NORM_INVERSE) : statistics_shape(step);
    for (int i = OLD_MEAN; i <= NEW_VARIANCE; i++)
        REQUIRE(has_operand(step, i) == has_operand(step, OLD_MEAN) &&
                absent_or_shaped(step, i, &shape));
    REQUIRE(!has_operand(step, OLD_MEAN) || has_operand(step, NORM_FACTOR));
    step->run = run_norm_forward;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t read_norm_backward(const struct opgraph_descriptor *operation,
                                        struct opgraph_step *step)
{
    step->normalization.mode = integer_or(operation, ATTR(NORM_BWD_MODE), 0);
    TRY(READ_OPERANDS(operation, step, BIT(NORM_DX) | BIT(NORM_DSCALE) | BIT(NORM_DBIAS),
                      ATTR(NORM_BWD_XDESC), ATTR(NORM_BWD_SCALE_DESC), ATTR(NORM_BWD_MEAN_DESC),
                      ATTR(NORM_BWD_INV_VARIANCE_DESC), ATTR(NORM_BWD_EPSILON_DESC),
                      ATTR(NORM_BWD_DXDESC), ATTR(NORM_BWD_DYDESC), ATTR(NORM_BWD_DSCALE_DESC),
                      ATTR(NORM_BWD_DBIAS_DESC)));
    TRY(check_normalization(step));
    REQUIRE(has_operand(step, NORM_INVERSE) || has_operand(step, NORM_EPSILON));
    REQUIRE(tensor_same_shape(shape_of(step, NORM_DY), shape_of(step, NORM_X)));
    REQUIRE(absent_or_shaped(step, NORM_DSCALE, shape_of(step, NORM_SCALE)) &&
            absent_or_shaped(step, NORM_DBIAS, shape_of(step, NORM_SCALE)));
    step->run = run_norm_backward;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t (*const readers[])(const struct opgraph_descriptor *operation,
                                        struct opgraph_step *step) = {
    [CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR] = read_forward,
    [CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR] = read_backward_data,
    [CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR] = read_backward_filter,
    [CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR] = read_pointwise_step,
    [CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR] = read_reduction,
    [CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR] = read_matmul,
    [CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR] = read_reshape,
    [CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR] = read_random,
    [CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR] = read_norm_forward,
    [CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR] = read_norm_backward,
};

bool is_operation(cudnnBackendDescriptorType_t type)
{
    return type < COUNT_OF(readers) && readers[type];
}

cudnnStatus_t read_step(const struct opgraph_descriptor *operation, struct opgraph_step *step)
{
    REQUIRE(is_operation(operation->type));
    memset(step, 0, sizeof *step);
    return readers[operation->type](operation, step);
}
