/* Writes cuDNN's softmax, diagonal band mask and scaled dot-product attention (SDPA) operations as
 * products, pointwise functions and reductions, so that both forms of attention run alike. */
#include "shim/libs/cudnn/graph/lowering.h"

#include <math.h>

#define ATTR(name) CUDNN_ATTR_OPERATION_##name

/* Tensors are passed by value here. An optional one that was not given has the kind ABSENT. */
typedef struct opgraph_operand value;

static const value NOTHING;

static bool is_given(value tensor)
{
    return tensor.kind != ABSENT;
}

static value read_tensor(struct opgraph_builder *builder, const struct opgraph_descriptor *d,
                         cudnnBackendAttributeName_t name)
{
    value tensor = NOTHING;
    if (d && child_of(d, name))
        builder->status = builder->status ?: read_operand(child_of(d, name), &tensor);
    return tensor;
}

static value temporary(struct opgraph_builder *builder, enum element type, const int64_t *dims)
{
    return (value){.kind = VIRTUAL,
                   .is_internal = true,
                   .id = builder->internal_tensors++,
                   .tensor = tensor_row_major(type, ATTENTION_RANK, dims)};
}

static value constant(struct opgraph_builder *builder, double scalar)
{
    value tensor = temporary(builder, ELEMENT_F32, (int64_t[]){1, 1, 1, 1});
    tensor.kind = BY_VALUE;
    tensor.is_constant = true;
    tensor.value = element_of(ELEMENT_F32, scalar);
    return tensor;
}

/* Adds the step, and returns its result as an input for later steps. */
static value emit(struct opgraph_builder *builder, struct opgraph_step *step)
{
    value result = step->operands[0];
    step->operands[0].is_output = true;
    if (!builder->status && result.kind == BY_VALUE)
        builder->status = FAILURE(CUDNN_STATUS_BAD_PARAM, "a result is passed by value");
    builder->status = builder->status ?: complete_step(step);
    if (!builder->status)
        VEC_PUSH(&builder->steps, *step);
    return result;
}

static value apply_three(struct opgraph_builder *builder, cudnnPointwiseMode_t mode, value a,
                         value b, value c)
{
    struct opgraph_step step = {.kind = STEP_POINTWISE,
                                .operands = {NOTHING, a, b, c},
                                .pointwise.function = pointwise_of(mode)};
    int64_t dims[] = {1, 1, 1, 1};
    enum element type = ELEMENT_F32;
    EACH_STEP_OPERAND (input, &step) {
        for (int axis = 0; axis < ATTENTION_RANK; axis++)
            dims[axis] = MAX(dims[axis], input->tensor.dims[axis]);
        type = working_type(input->tensor.type) == ELEMENT_F64 ? ELEMENT_F64 : type;
    }
    step.operands[0] = temporary(builder, type, dims);
    return emit(builder, &step);
}

#define UNARY(builder, mode, a) apply_three(builder, CUDNN_POINTWISE_##mode, a, NOTHING, NOTHING)
#define BINARY(builder, mode, a, b) apply_three(builder, CUDNN_POINTWISE_##mode, a, b, NOTHING)
#define SELECT(builder, condition, a, b) \
    apply_three(builder, CUDNN_POINTWISE_BINARY_SELECT, a, b, condition)

/* Returns `a` itself if `b` was not given. */
static value apply_if_given(struct opgraph_builder *builder, cudnnPointwiseMode_t mode, value a,
                            value b)
{
    return is_given(b) ? apply_three(builder, mode, a, b, NOTHING) : a;
}

#define IF_GIVEN(builder, mode, a, b) apply_if_given(builder, CUDNN_POINTWISE_##mode, a, b)

/* Subtracts a statistic of each row from the row's scores, or divides by it. */
static value normalize_rows(struct opgraph_builder *builder, cudnnPointwiseMode_t mode,
                            value scores, value statistic)
{
    value result = apply_three(builder, mode, scores, statistic, NOTHING);
    if (!builder->status)
        builder->steps.items[builder->steps.count - 1].pointwise.allows_masked_rows = true;
    return result;
}

/* Does nothing if `to` was not given. */
static void copy(struct opgraph_builder *builder, value to, value from)
{
    if (!is_given(to) || builder->status)
        return;
    if (!tensor_same_shape(&to.tensor, &from.tensor))
        builder->status = FAILURE(CUDNN_STATUS_BAD_PARAM, "tensor %ld has the wrong shape", to.id);
    emit(builder,
         &(struct opgraph_step){.kind = STEP_POINTWISE,
                                .operands = {to, from},
                                .pointwise.function = pointwise_of(CUDNN_POINTWISE_IDENTITY)});
}

static value reduce_into(struct opgraph_builder *builder, cudnnReduceTensorOp_t operation, value to,
                         value from)
{
    return emit(builder, &(struct opgraph_step){.kind = STEP_REDUCTION,
                                                .operands = {to, from},
                                                .reduction = operation});
}

static value reduce_rows(struct opgraph_builder *builder, cudnnReduceTensorOp_t operation, value x)
{
    struct tensor shape = x.tensor;
    shape.dims[COLUMN_AXIS] = 1;
    return reduce_into(builder, operation, temporary(builder, working_type(shape.type), shape.dims),
                       x);
}

/* The indices along one axis of `x`, in a tensor that broadcasts along the other axes. */
static value indices_along(struct opgraph_builder *builder, value x, int axis)
{
    int64_t dims[] = {1, 1, 1, 1};
    dims[axis] = x.tensor.dims[axis];
    return emit(
        builder,
        &(struct opgraph_step){
            .kind = STEP_POINTWISE,
            .operands = {temporary(builder, ELEMENT_I32, dims), constant(builder, 0)},
            .pointwise = {.function = pointwise_of(CUDNN_POINTWISE_GEN_INDEX), .axis = axis}});
}

static value transpose(struct opgraph_builder *builder, value x)
{
    struct tensor shape = tensor_swap_axes(x.tensor, ROW_AXIS, COLUMN_AXIS);
    value result = temporary(builder, shape.type, shape.dims);
    return emit(builder, &(struct opgraph_step){.kind = STEP_TRANSPOSE, .operands = {result, x}});
}

/* `m`, `n` and `k` are optional sequence lengths that take the place of the product's sizes. */
static value multiply(struct opgraph_builder *builder, value a, value b, value m, value n, value k)
{
    struct tensor shape = a.tensor;
    shape.dims[COLUMN_AXIS] = b.tensor.dims[COLUMN_AXIS];
    value result = temporary(builder, ELEMENT_F32, shape.dims);
    return emit(builder,
                &(struct opgraph_step){.kind = STEP_MATMUL, .operands = {result, a, b, m, n, k}});
}

/* Reads sequence lengths, which are given either as they are or as running totals. */
static value read_lengths(struct opgraph_builder *builder, const struct opgraph_descriptor *d,
                          cudnnBackendAttributeName_t plain, cudnnBackendAttributeName_t cumulative)
{
    value totals = read_tensor(builder, d, cumulative);
    if (!is_given(totals))
        return read_tensor(builder, d, plain);
    if (child_of(d, plain) || totals.kind != IN_MEMORY || totals.tensor.dims[BATCH_AXIS] < 2)
        builder->status = FAILURE(CUDNN_STATUS_BAD_PARAM, "bad cumulative sequence lengths");
    totals.is_cumulative = true;
    totals.tensor.dims[BATCH_AXIS]--;
    return totals;
}

#define READ_LENGTHS(builder, d, OPERATION, SIDE) \
    read_lengths(builder, d, ATTR(OPERATION##_SEQ_LEN_##SIDE), ATTR(OPERATION##_CU_SEQ_LEN_##SIDE))

/* Softmax */

/* `d` is an optional softmax operation, which names a sink and the statistics to store. So does
 * `stats`. A sink is one more score in each row, which has no column in the result. */
static value softmax(struct opgraph_builder *builder, const struct opgraph_descriptor *d, value x,
                     value stats)
{
    value sink = read_tensor(builder, d, ATTR(SOFTMAX_SINK_DESC));
    value largest = IF_GIVEN(builder, MAX, reduce_rows(builder, CUDNN_REDUCE_TENSOR_MAX, x), sink);
    value powers = UNARY(builder, EXP, normalize_rows(builder, CUDNN_POINTWISE_SUB, x, largest));
    value sum = reduce_rows(builder, CUDNN_REDUCE_TENSOR_ADD, powers);
    if (is_given(sink))
        sum = BINARY(
            builder, ADD, sum,
            UNARY(builder, EXP, normalize_rows(builder, CUDNN_POINTWISE_SUB, sink, largest)));
    copy(builder, read_tensor(builder, d, ATTR(SOFTMAX_MAX_DESC)), largest);
    copy(builder, read_tensor(builder, d, ATTR(SOFTMAX_SUM_EXP_DESC)), sum);

    value log_sum = BINARY(builder, ADD, largest, UNARY(builder, LOG, sum));
    copy(builder, stats, log_sum);
    if (d && integer_or(d, ATTR(SOFTMAX_STATS_LOG2), false))
        log_sum = BINARY(builder, MUL, log_sum, constant(builder, M_LOG2E));
    copy(builder, read_tensor(builder, d, ATTR(SOFTMAX_STATS_DESC)), log_sum);
    return normalize_rows(builder, CUDNN_POINTWISE_DIV, powers, sum);
}

static cudnnStatus_t lower_softmax(struct opgraph_builder *builder,
                                   const struct opgraph_descriptor *d)
{
    value x = read_tensor(builder, d, ATTR(SOFTMAX_XDESC));
    if (x.tensor.rank != ATTENTION_RANK)
        return REFUSAL("cuDNN's graph API with a softmax in %d dimensions", x.tensor.rank);
    copy(builder, read_tensor(builder, d, ATTR(SOFTMAX_YDESC)), softmax(builder, d, x, NOTHING));
    return builder->status;
}

/* When cudnn-frontend spells out a softmax with a sink, it declares the rows' maxima with the shape
 * of the scores. The reduction is then a mere copy, and the pointwise MAX with the sink is the
 * operation whose result has one column. */
static bool is_maximum_with_sink(const struct opgraph_descriptor *d)
{
    if (d->type != CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR ||
        integer_or(child_of(d, ATTR(POINTWISE_PW_DESCRIPTOR)), CUDNN_ATTR_POINTWISE_MODE, 0) !=
            CUDNN_POINTWISE_MAX)
        return false;
    struct opgraph_builder reader = {0};
    value x = read_tensor(&reader, d, ATTR(POINTWISE_XDESC));
    value y = read_tensor(&reader, d, ATTR(POINTWISE_YDESC));
    value sink = read_tensor(&reader, d, ATTR(POINTWISE_BDESC));
    return x.kind == VIRTUAL && x.tensor.rank == ATTENTION_RANK && x.tensor.dims[COLUMN_AXIS] > 1 &&
           y.tensor.dims[COLUMN_AXIS] == 1 && sink.kind == IN_MEMORY &&
           tensor_count(&sink.tensor) == sink.tensor.dims[HEAD_AXIS] &&
           real_or(d, ATTR(POINTWISE_ALPHA1), 1) == 1 && real_or(d, ATTR(POINTWISE_ALPHA2), 1) == 1;
}

static cudnnStatus_t lower_maximum_with_sink(struct opgraph_builder *builder,
                                             const struct opgraph_descriptor *d)
{
    value largest = reduce_rows(builder, CUDNN_REDUCE_TENSOR_MAX,
                                read_tensor(builder, d, ATTR(POINTWISE_XDESC)));
    copy(builder, read_tensor(builder, d, ATTR(POINTWISE_YDESC)),
         BINARY(builder, MAX, largest, read_tensor(builder, d, ATTR(POINTWISE_BDESC))));
    return builder->status;
}

/* Diagonal band mask */

static cudnnStatus_t lower_band_mask(struct opgraph_builder *builder,
                                     const struct opgraph_descriptor *d)
{
    value x = read_tensor(builder, d, ATTR(DIAGONAL_BAND_MASK_XDESC));
    value fill = read_tensor(builder, d, ATTR(DIAGONAL_BAND_MASK_BDESC));
    value left = read_tensor(builder, d, ATTR(DIAGONAL_BAND_MASK_LEFT_BOUND_DESC));
    value right = read_tensor(builder, d, ATTR(DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC));
    cudnnPointwiseMode_t comparison = integer_or(d, ATTR(DIAGONAL_BAND_MASK_COMPARISON_MODE), 0);
    REQUIRE(comparison >= CUDNN_POINTWISE_CMP_EQ && comparison <= CUDNN_POINTWISE_CMP_LE);
    if (x.tensor.rank != ATTENTION_RANK || (is_given(left) && is_given(right)))
        return REFUSAL("cuDNN's graph API with a band mask that has two bounds or not four axes");

    /* The column of each row's diagonal. Sequence lengths align it with the bottom right corner. */
    value diagonal = indices_along(builder, x, ROW_AXIS);
    diagonal =
        IF_GIVEN(builder, ADD, diagonal, READ_LENGTHS(builder, d, DIAGONAL_BAND_MASK, KVDESC));
    diagonal =
        IF_GIVEN(builder, SUB, diagonal, READ_LENGTHS(builder, d, DIAGONAL_BAND_MASK, QDESC));
    value column = indices_along(builder, x, COLUMN_AXIS);
    value kept = is_given(left)
                     ? apply_three(builder, comparison, BINARY(builder, ADD, column, left),
                                   diagonal, NOTHING)
                     : apply_three(builder, comparison, IF_GIVEN(builder, ADD, diagonal, right),
                                   column, NOTHING);
    copy(builder, read_tensor(builder, d, ATTR(DIAGONAL_BAND_MASK_YDESC)),
         SELECT(builder, kept, x, is_given(fill) ? fill : constant(builder, -INFINITY)));
    return builder->status;
}

/* Attention */

/* What the forward and the backward operation have in common. */
struct attention {
    value q, k, v, o, stats, scale, query_lengths, key_lengths, seed, offset;
    double dropout;
    const struct opgraph_descriptor *subgraph; /* optional; it changes the scaled scores */
    int64_t input_id, output_id;               /* of the subgraph */
};

#define READ_ATTENTION(builder, d, PASS)                                     \
    (struct attention)                                                       \
    {                                                                        \
        .q = read_tensor(builder, d, ATTR(PASS##_QDESC)),                    \
        .k = read_tensor(builder, d, ATTR(PASS##_KDESC)),                    \
        .v = read_tensor(builder, d, ATTR(PASS##_VDESC)),                    \
        .o = read_tensor(builder, d, ATTR(PASS##_ODESC)),                    \
        .stats = read_tensor(builder, d, ATTR(PASS##_STATSDESC)),            \
        .scale = read_tensor(builder, d, ATTR(PASS##_SCALEDESC)),            \
        .query_lengths = READ_LENGTHS(builder, d, PASS, QDESC),              \
        .key_lengths = READ_LENGTHS(builder, d, PASS, KVDESC),               \
        .seed = read_tensor(builder, d, ATTR(PASS##_DROPOUT_SEED_DESC)),     \
        .offset = read_tensor(builder, d, ATTR(PASS##_DROPOUT_OFFSET_DESC)), \
        .dropout = real_or(d, ATTR(PASS##_DROPOUT_PROBABILITY), 0),          \
        .subgraph = child_of(d, ATTR(PASS##_SUBGRAPH)),                      \
        .input_id = integer_or(d, ATTR(PASS##_SUBGRAPH_INPUT_UID), 0),       \
        .output_id = integer_or(d, ATTR(PASS##_SUBGRAPH_OUTPUT_UID), 0),     \
    }

static cudnnStatus_t check_attention(const struct attention *a)
{
    const struct tensor *q = &a->q.tensor, *k = &a->k.tensor, *v = &a->v.tensor;
    REQUIRE(q->rank == ATTENTION_RANK && k->rank == q->rank && v->rank == q->rank);
    REQUIRE(k->dims[BATCH_AXIS] == q->dims[BATCH_AXIS] &&
            v->dims[BATCH_AXIS] == q->dims[BATCH_AXIS]);
    REQUIRE(!is_given(a->scale) || tensor_count(&a->scale.tensor) == 1);
    REQUIRE(a->dropout >= 0 && a->dropout < 1);
    if (q->type != ELEMENT_F16 && q->type != ELEMENT_BF16 && q->type != ELEMENT_F32)
        return REFUSAL("cuDNN's attention on other types than half, bfloat16 and float");
    if (is_given(a->query_lengths) != is_given(a->key_lengths))
        return REFUSAL("cuDNN's attention with the lengths of only the queries or only the keys");
    return CUDNN_STATUS_SUCCESS;
}

/* Finds a virtual tensor of the program's that the steps so far read or write. */
static value find_virtual(struct opgraph_builder *builder, int64_t id, bool is_output)
{
    VEC_EACH (step, &builder->steps) {
        EACH_STEP_OPERAND (operand, step) {
            if (operand->kind == VIRTUAL && !operand->is_internal && operand->id == id &&
                operand->is_output == is_output) {
                value found = *operand;
                found.is_output = false;
                return found;
            }
        }
    }
    builder->status =
        builder->status ?: FAILURE(CUDNN_STATUS_BAD_PARAM, "the subgraph lacks tensor %ld", id);
    return NOTHING;
}

/* The scores that the softmax takes. */
static value attention_scores(struct opgraph_builder *builder, const struct attention *a)
{
    value scores = multiply(builder, a->q, transpose(builder, a->k), a->query_lengths,
                            a->key_lengths, NOTHING);
    scores = IF_GIVEN(builder, MUL, scores, a->scale);
    if (!a->subgraph)
        return scores;
    append_graph(builder, a->subgraph);
    copy(builder, find_virtual(builder, a->input_id, false), scores);
    return find_virtual(builder, a->output_id, true);
}

/* The factor by which dropout multiplies each weight, or NOTHING without dropout. The mask itself
 * is stored in the optional tensor `dump`. */
static value dropout_factors(struct opgraph_builder *builder, const struct attention *a,
                             value weights, value dump)
{
    if (a->dropout == 0)
        return NOTHING;
    value mask = temporary(builder, ELEMENT_F32, weights.tensor.dims);
    emit(builder, &(struct opgraph_step){.kind = STEP_RANDOM,
                                         .operands = {mask, a->seed, a->offset},
                                         .keep_probability = 1 - a->dropout});
    copy(builder, dump, mask);
    return BINARY(builder, MUL, mask, constant(builder, 1 / (1 - a->dropout)));
}

static cudnnStatus_t lower_attention_forward(struct opgraph_builder *builder,
                                             const struct opgraph_descriptor *d)
{
    struct attention a = READ_ATTENTION(builder, d, SDPA_FWD);
    TRY(check_attention(&a));
    value weights = softmax(builder, child_of(d, ATTR(SDPA_FWD_SOFTMAX_DESC)),
                            attention_scores(builder, &a), a.stats);
    value dump = read_tensor(builder, d, ATTR(SDPA_FWD_DROPOUT_RNG_DUMP_DESC));
    weights = IF_GIVEN(builder, MUL, weights, dropout_factors(builder, &a, weights, dump));
    copy(builder, a.o, multiply(builder, weights, a.v, a.query_lengths, NOTHING, a.key_lengths));
    return builder->status;
}

static const struct opgraph_step *step_that_writes(const struct opgraph_builder *builder,
                                                   const value *tensor)
{
    VEC_EACH (step, &builder->steps)
        EACH_STEP_OPERAND (operand, step)
            if (operand->is_output && is_same_tensor(operand, tensor))
                return step;
    return NULL;
}

/* Whether the values of `tensor` are computed from those of `input`. */
static bool depends_on(const struct opgraph_builder *builder, const value *tensor,
                       const value *input)
{
    if (is_same_tensor(tensor, input))
        return true;
    const struct opgraph_step *step = step_that_writes(builder, tensor);
    if (!step || is_pointwise(step, CUDNN_POINTWISE_GEN_INDEX))
        return false;
    EACH_STEP_OPERAND (operand, step)
        if (!operand->is_output && depends_on(builder, operand, input))
            return true;
    return false;
}

/* Turns the gradient of the subgraph's output into that of its input, through a chain of sums,
 * products and masks. The optional `dbias` is the gradient of the one tensor that the chain adds
 * from memory. */
static cudnnStatus_t differentiate_subgraph(struct opgraph_builder *builder,
                                            const struct attention *a, value *gradient, value dbias)
{
    value input = find_virtual(builder, a->input_id, false);
    value scores = find_virtual(builder, a->output_id, true);
    int biases = 0;
    while (!builder->status && !is_same_tensor(&scores, &input)) {
        const struct opgraph_step *found = step_that_writes(builder, &scores);
        REQUIRE(found);
        struct opgraph_step step = *found; /* adding steps moves the original */
        bool is_first = depends_on(builder, &step.operands[1], &input);
        value other = step.operands[is_first ? 2 : 1], condition = step.operands[3];
        scores = step.operands[is_first ? 1 : 2];
        bool is_linear = step.kind == STEP_POINTWISE && !depends_on(builder, &other, &input) &&
                         step.pointwise.function.scales[0] == 1 &&
                         step.pointwise.function.scales[1] == 1;
        if (is_linear && is_pointwise(&step, CUDNN_POINTWISE_ADD)) {
            if (is_given(dbias) && other.kind == IN_MEMORY && biases++ == 0)
                reduce_into(builder, CUDNN_REDUCE_TENSOR_ADD, dbias, *gradient);
        } else if (is_linear && is_pointwise(&step, CUDNN_POINTWISE_MUL)) {
            *gradient = BINARY(builder, MUL, *gradient, other);
        } else if (is_linear && is_pointwise(&step, CUDNN_POINTWISE_BINARY_SELECT)) {
            value zero = constant(builder, 0);
            *gradient = SELECT(builder, condition, is_first ? *gradient : zero,
                               is_first ? zero : *gradient);
        } else if (!is_linear || !is_pointwise(&step, CUDNN_POINTWISE_IDENTITY)) {
            return REFUSAL("cuDNN's backward attention with a subgraph that is not a chain of "
                           "sums, products and masks");
        }
    }
    TRY(builder->status);
    REQUIRE(!is_given(dbias) || biases == 1);
    return CUDNN_STATUS_SUCCESS;
}

/* Stores the gradient of the keys or the values, summed over the heads that share them. */
static void store_key_gradient(struct opgraph_builder *builder, const struct attention *a, value to,
                               value by_score, value by_query)
{
    reduce_into(builder, CUDNN_REDUCE_TENSOR_ADD, to,
                multiply(builder, transpose(builder, by_score), by_query, a->key_lengths, NOTHING,
                         a->query_lengths));
}

static cudnnStatus_t lower_attention_backward(struct opgraph_builder *builder,
                                              const struct opgraph_descriptor *d)
{
    struct attention a = READ_ATTENTION(builder, d, SDPA_BWD);
    value d_o = read_tensor(builder, d, ATTR(SDPA_BWD_DODDESC));
    value dq = read_tensor(builder, d, ATTR(SDPA_BWD_DQDESC));
    value dk = read_tensor(builder, d, ATTR(SDPA_BWD_DKDESC));
    value dv = read_tensor(builder, d, ATTR(SDPA_BWD_DVDESC));
    value dbias = read_tensor(builder, d, ATTR(SDPA_BWD_DBIAS_DESC));
    TRY(check_attention(&a));
    REQUIRE(tensor_same_shape(&dk.tensor, &a.k.tensor) &&
            tensor_same_shape(&dv.tensor, &a.v.tensor) &&
            tensor_same_shape(&d_o.tensor, &a.o.tensor));
    REQUIRE(a.subgraph || !is_given(dbias));
    if (child_of(d, ATTR(SDPA_BWD_DSINK_DESC)))
        return REFUSAL("cuDNN's attention with the gradient of a sink");

    /* The statistics include any sink, so the sink itself is not needed. */
    value scores = attention_scores(builder, &a);
    value weights =
        UNARY(builder, EXP, normalize_rows(builder, CUDNN_POINTWISE_SUB, scores, a.stats));
    value factors = dropout_factors(builder, &a, weights, NOTHING);
    store_key_gradient(builder, &a, dv, IF_GIVEN(builder, MUL, weights, factors), d_o);

    value dweights =
        multiply(builder, d_o, transpose(builder, a.v), a.query_lengths, a.key_lengths, NOTHING);
    value row_sums = reduce_rows(builder, CUDNN_REDUCE_TENSOR_ADD, BINARY(builder, MUL, d_o, a.o));
    value dscores =
        BINARY(builder, MUL, weights,
               BINARY(builder, SUB, IF_GIVEN(builder, MUL, dweights, factors), row_sums));
    if (a.subgraph)
        TRY(differentiate_subgraph(builder, &a, &dscores, dbias));
    dscores = IF_GIVEN(builder, MUL, dscores, a.scale);
    store_key_gradient(builder, &a, dk, dscores, a.q);
    copy(builder, dq, multiply(builder, dscores, a.k, a.query_lengths, NOTHING, a.key_lengths));
    return builder->status;
}

static cudnnStatus_t (*const lowerings[])(struct opgraph_builder *builder,
                                          const struct opgraph_descriptor *operation) = {
    [CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR] = lower_softmax,
    [CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR] = lower_band_mask,
    [CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR] = lower_attention_forward,
    [CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR] = lower_attention_backward,
};

bool is_compound_operation(cudnnBackendDescriptorType_t type)
{
    return type < COUNT_OF(lowerings) && lowerings[type];
}

cudnnStatus_t append_operation(struct opgraph_builder *builder,
                               const struct opgraph_descriptor *operation)
{
    TRY(builder->status);
    if (is_compound_operation(operation->type))
        return builder->status = lowerings[operation->type](builder, operation);
    if (is_maximum_with_sink(operation))
        return lower_maximum_with_sink(builder, operation);
    struct opgraph_step step;
    TRY(builder->status = read_step(operation, &step));
    VEC_PUSH(&builder->steps, step);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t append_graph(struct opgraph_builder *builder, const struct opgraph_descriptor *graph)
{
    struct opgraph_attribute operations = descriptor_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    for (int64_t i = 0; i < operations.count; i++)
        TRY(append_operation(builder, ((struct opgraph_descriptor **)operations.values)[i]));
    return CUDNN_STATUS_SUCCESS;
}
