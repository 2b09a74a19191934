/* Recognises attention among a graph's steps. Starting from the product that gives the scores, it
 * finds the axes that run over queries and keys, and checks that tiles give the graph's results. */
#include "shim/libs/cudnn/graph/tiles.h"

#include "shim/libs/cudnn/descriptors.h"

static const char NOT_ATTENTION[] = "is not attention";

#define EACH_STEP(step, program)                                                               \
    for (__auto_type step = (program)->steps; step < (program)->steps + (program)->step_count; \
         step++)

#define EACH_INPUT(input, step)     \
    EACH_STEP_OPERAND (input, step) \
        if (input->kind != ABSENT && !input->is_output)

/* Attention has a softmax, or the exponential that restores one, between matrix products. The first
 * product of a backward pass may be the gradient of the scores, which has their shape. */
static int find_scores_step(const struct opgraph_program *program)
{
    int first = NO_STEP;
    bool has_exponential = false;
    EACH_STEP(step, program)
    {
        if (step->kind == STEP_MATMUL && has_exponential)
            return first;
        if (step->kind == STEP_MATMUL && first == NO_STEP)
            first = step - program->steps;
        has_exponential |= first != NO_STEP && is_pointwise(step, CUDNN_POINTWISE_EXP);
    }
    return NO_STEP;
}

/* Gives scalars four axes, and links each input to the step that computes it. */
static bool link_operands(struct opgraph_program *program, struct opgraph_step *step)
{
    const int64_t *scores = program->steps[program->scores_step].operands[0].tensor.dims;
    EACH_STEP_OPERAND (operand, step) {
        struct tensor *shape = &operand->tensor;
        operand->source = NO_STEP;
        if (operand->kind == ABSENT)
            continue;
        if (tensor_count(shape) == 1 && shape->rank != ATTENTION_RANK && !operand->is_cumulative)
            *shape = TENSOR_OF(shape->type, 1, 1, 1, 1);
        if (shape->rank != ATTENTION_RANK || scores[BATCH_AXIS] % shape->dims[BATCH_AXIS] ||
            scores[HEAD_AXIS] % shape->dims[HEAD_AXIS])
            return false;
        for (const struct opgraph_step *earlier = program->steps; earlier < step; earlier++)
            if (is_same_tensor(&earlier->operands[0], operand))
                operand->source = earlier - program->steps;
    }
    return step->kind != STEP_OTHER;
}

struct propagation {
    bool changed, conflicted;
};

/* Gives two axes that run over the same thing the same role. An axis of size 1 may also be a
 * broadcast, so it keeps the first role that it gets. */
static void match(struct propagation *state, struct opgraph_operand *a, int a_axis,
                  struct opgraph_operand *b, int b_axis)
{
    enum axis_role *first = &a->roles[a_axis], *second = &b->roles[b_axis];
    if (*first == *second || a->tensor.dims[a_axis] != b->tensor.dims[b_axis])
        return;
    if (*first == OVER_FEATURES || *second == OVER_FEATURES) {
        *first = *second = MAX(*first, *second);
        state->changed = true;
    } else if (a->tensor.dims[a_axis] > 1) {
        state->conflicted = true;
    }
}

static void match_both(struct propagation *state, struct opgraph_operand *a,
                       struct opgraph_operand *b)
{
    match(state, a, ROW_AXIS, b, ROW_AXIS);
    match(state, a, COLUMN_AXIS, b, COLUMN_AXIS);
}

static void propagate_roles(struct propagation *state, struct opgraph_program *program,
                            struct opgraph_step *step)
{
    struct opgraph_operand *result = &step->operands[0], *a = result + 1, *b = result + 2;
    EACH_INPUT(input, step)
    if (input->source != NO_STEP)
        match_both(state, input, &program->steps[input->source].operands[0]);
    if (step->kind == STEP_MATMUL) {
        match(state, result, ROW_AXIS, a, ROW_AXIS);
        match(state, result, COLUMN_AXIS, b, COLUMN_AXIS);
        match(state, a, COLUMN_AXIS, b, ROW_AXIS);
    } else if (step->kind == STEP_TRANSPOSE) {
        match(state, result, ROW_AXIS, a, COLUMN_AXIS);
        match(state, result, COLUMN_AXIS, a, ROW_AXIS);
    } else if (step->kind != STEP_RANDOM) {
        EACH_INPUT(input, step)
        match_both(state, result, input);
    }
}

static bool assign_roles(struct opgraph_program *program)
{
    struct opgraph_operand *scores = &program->steps[program->scores_step].operands[0];
    scores->roles[ROW_AXIS] = OVER_QUERIES;
    scores->roles[COLUMN_AXIS] = OVER_KEYS;
    struct propagation state = {.changed = true};
    while (state.changed) {
        state.changed = false;
        EACH_STEP(step, program)
        propagate_roles(&state, program, step);
    }
    EACH_STEP(step, program)
    EACH_STEP_OPERAND (operand, step)
        if (operand->roles[ROW_AXIS] == OVER_QUERIES && operand->roles[COLUMN_AXIS] == OVER_QUERIES)
            state.conflicted |= operand->tensor.dims[ROW_AXIS] > 1;
    return !state.conflicted;
}

static bool is_plain_integer(const struct opgraph_operand *operand)
{
    return operand->source == NO_STEP && !operand->ragged.multiplier &&
           (operand->is_int64 || operand->tensor.type == ELEMENT_I32) &&
           tensor_count_from(&operand->tensor, HEAD_AXIS) == 1;
}

/* Tiles leave out the same padding in every step, so each product must override its sizes with the
 * lengths that the scores have. */
static bool has_lengths_of(const struct opgraph_step *step, const struct opgraph_step *scores)
{
    const struct opgraph_operand *operands = step->operands;
    const enum axis_role roles[] = {[MATMUL_M] = operands[MATMUL_C].roles[ROW_AXIS],
                                    [MATMUL_N] = operands[MATMUL_C].roles[COLUMN_AXIS],
                                    [MATMUL_K] = operands[MATMUL_A].roles[COLUMN_AXIS]};
    for (int i = MATMUL_M; i <= MATMUL_K; i++) {
        const struct opgraph_operand *lengths =
            &scores->operands[roles[i] == OVER_QUERIES ? MATMUL_M : MATMUL_N];
        bool is_needed = roles[i] != OVER_FEATURES && lengths->kind != ABSENT;
        if (is_needed ? !is_same_tensor(&operands[i], lengths) || !is_plain_integer(&operands[i])
                      : operands[i].kind != ABSENT)
            return false;
    }
    return true;
}

static bool has_role(const struct opgraph_operand *operand, enum axis_role role)
{
    return operand->roles[ROW_AXIS] == role || operand->roles[COLUMN_AXIS] == role;
}

/* Whether the step combines elements that belong to different tiles. */
static bool crosses_tiles(const struct opgraph_step *step)
{
    const struct opgraph_operand *input = &step->operands[1];
    if (step->kind == STEP_MATMUL)
        return input->roles[COLUMN_AXIS] == OVER_QUERIES && input->tensor.dims[COLUMN_AXIS] > 1;
    for (int axis = 0; step->kind == STEP_REDUCTION && axis < ATTENTION_RANK; axis++)
        if (step->operands[0].tensor.dims[axis] < input->tensor.dims[axis] &&
            (axis <= HEAD_AXIS || input->roles[axis] == OVER_QUERIES))
            return true;
    return false;
}

/* A sum across tiles is complete only after the last of them, so only other sums may use it. Each
 * of its terms must be in exactly one tile. */
static const char *plan_partial_sum(struct opgraph_program *program, struct opgraph_step *step)
{
    const int64_t *scores = program->steps[program->scores_step].operands[0].tensor.dims;
    bool is_sum = step->kind == STEP_REDUCTION && step->reduction == CUDNN_REDUCE_TENSOR_ADD;
    bool continues_sum = false;
    EACH_INPUT(input, step)
    {
        if (input->source == NO_STEP || !program->steps[input->source].is_partial)
            continue;
        if (!is_sum)
            return "computes with a sum over queries, heads or the batch";
        continues_sum = true;
    }
    step->is_partial = continues_sum || crosses_tiles(step);
    if (!step->is_partial || continues_sum)
        return NULL;

    const struct opgraph_operand *terms = &step->operands[step->kind == STEP_MATMUL ? 0 : 1];
    /* Run as it is written, cudnn-frontend's graph for a sink's gradient has the wrong sign. */
    if (is_sum && terms->tensor.dims[COLUMN_AXIS] == 1 && !has_role(terms, OVER_KEYS))
        return "computes the gradient of an attention sink";
    bool is_in_one_tile =
        terms->tensor.dims[BATCH_AXIS] == scores[BATCH_AXIS] &&
        terms->tensor.dims[HEAD_AXIS] == scores[HEAD_AXIS] &&
        (step->kind == STEP_MATMUL || has_role(terms, OVER_QUERIES) || scores[ROW_AXIS] == 1);
    if (!is_in_one_tile || (!is_sum && step->kind != STEP_MATMUL))
        return "reduces over queries, heads or the batch other than as attention does";
    return NULL;
}

/* In the backward pass of ragged grouped-query attention, cudnn-frontend puts each head's gradient
 * in the workspace and then sums them. Those tensors borrow the offsets of the smaller sums, so
 * they cannot be stored as described, and nothing outside the graph reads them. */
static void drop_per_head_gradient(struct opgraph_program *program, const struct opgraph_step *sum)
{
    const struct opgraph_operand *total = &sum->operands[0], *terms = &sum->operands[1];
    if (terms->source != NO_STEP && terms->ragged.multiplier && total->ragged.multiplier &&
        terms->ragged.id == total->ragged.id &&
        terms->tensor.dims[HEAD_AXIS] > total->tensor.dims[HEAD_AXIS])
        program->steps[terms->source].operands[0].kind = VIRTUAL;
}

/* Whether the step subtracts a statistic of each row from the row's scores, or divides by it. */
static bool normalizes_rows(const struct opgraph_step *step)
{
    const double *scales = step->pointwise.function.scales;
    return (is_pointwise(step, CUDNN_POINTWISE_SUB) || is_pointwise(step, CUDNN_POINTWISE_DIV)) &&
           scales[0] == 1 && scales[1] == 1 && has_role(&step->operands[1], OVER_KEYS) &&
           step->operands[2].roles[ROW_AXIS] == OVER_QUERIES &&
           step->operands[2].tensor.dims[COLUMN_AXIS] == 1;
}

static const char *plan_step(struct opgraph_program *program, struct opgraph_step *step)
{
    EACH_STEP_OPERAND (operand, step)
        if (operand->kind != VIRTUAL && operand->source == NO_STEP &&
            (operand->is_int64 || operand->is_cumulative) &&
            (operand->is_output || !is_plain_integer(operand)))
            return "has 64-bit integers other than lengths, offsets and seeds";
    if (is_pointwise(step, CUDNN_POINTWISE_DIV) &&
        (step->operands[0].is_int64 || !is_floating(step->operands[0].tensor.type)))
        return "divides integers";
    if (step->kind == STEP_MATMUL && !has_lengths_of(step, &program->steps[program->scores_step]))
        return "overrides the sizes of its products inconsistently";
    if (step->kind == STEP_RANDOM && (!is_plain_integer(&step->operands[RANDOM_SEED]) ||
                                      !is_plain_integer(&step->operands[RANDOM_OFFSET])))
        return "computes its random seed or offset";
    if (step->kind == STEP_REDUCTION)
        drop_per_head_gradient(program, step);
    if (normalizes_rows(step))
        step->pointwise.allows_masked_rows = true;
    return plan_partial_sum(program, step);
}

const char *plan_tiles(struct opgraph_program *program)
{
    program->scores_step = find_scores_step(program);
    if (program->scores_step == NO_STEP ||
        program->steps[program->scores_step].operands[0].tensor.rank != ATTENTION_RANK)
        return NOT_ATTENTION;
    EACH_STEP(step, program)
    if (!link_operands(program, step))
        return NOT_ATTENTION;
    if (!assign_roles(program))
        return NOT_ATTENTION;
    EACH_STEP(step, program)
    {
        const char *obstacle = plan_step(program, step);
        if (obstacle)
            return obstacle;
    }
    program->is_tiled = true;
    return NULL;
}
