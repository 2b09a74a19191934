/* The loop nest behind tensor_map() and tensor_reduce(). It orders and merges the axes, cuts the
 * innermost into rows, converts each row to doubles, and shares the rows among threads. */
#include "shim/libs/cudnn/compute/elementwise.h"

#include <math.h>
#include <stdlib.h>

#include "shim/libs/backend/parallel.h"

enum {
    ROW_LENGTH = 256,
    SHORT_ROW = 8,
    PART_NANOSECONDS = 10000, /* the work that a thread takes at a time */
    MAX_REDUCTION_PARTS = 64,
    MIN_TERMS_PER_TOTAL = 32, /* in each part of a reduction */
    MAX_OPERANDS = 1 + MAX_INPUTS,
};

/* The estimated time for one element: for each operand, and in addition for a costly formula. */
static const double OPERAND_NANOSECONDS = 0.3, COSTLY_NANOSECONDS = 8;

struct axis {
    int64_t size;
    int64_t strides[MAX_OPERANDS];
};

/* Operand 0 is the output. Rows lie along axis 0. */
struct loop_nest {
    struct tensor_formula formula;
    struct tensor operands[MAX_OPERANDS];
    int operand_count;
    struct axis axes[MAX_RANK];
    int rank;
    int64_t elements, rows, parts;
    double nanoseconds;

    void (*deliver)(const struct loop_nest *nest, int64_t part, int64_t offset, const double *row,
                    size_t length);
    struct blend blend;
    enum fold fold;
};

static void swap_axes(struct axis *a, struct axis *b)
{
    struct axis kept = *a;
    *a = *b;
    *b = kept;
}

/* Leaves out the axes of size 1, and sorts the rest by the strides of the operand `guide`. */
static void collect_axes(struct loop_nest *nest, int guide)
{
    for (int index = MAX_RANK; index--;) {
        struct axis axis = {.size = 1};
        for (int i = 0; i < nest->operand_count; i++) {
            const struct tensor *operand = &nest->operands[i];
            if (index < operand->rank && operand->dims[index] != 1) {
                axis.size = operand->dims[index];
                axis.strides[i] = operand->strides[index];
            }
        }
        if (axis.size == 1)
            continue;
        struct axis *place = &nest->axes[nest->rank++];
        for (*place = axis;
             place > nest->axes && labs(place[-1].strides[guide]) > labs(place->strides[guide]);
             place--)
            swap_axes(place - 1, place);
    }
    if (!nest->rank)
        nest->axes[nest->rank++].size = 1;
}

static bool continues(const struct axis *inner, const struct axis *outer)
{
    for (int i = 0; i < MAX_OPERANDS; i++)
        if (outer->strides[i] != inner->strides[i] * inner->size)
            return false;
    return true;
}

/* Merges axes that are contiguous in every operand. If rows are still short, a longer axis is
 * used. */
static void lengthen_rows(struct loop_nest *nest)
{
    struct axis *last = nest->axes;
    for (int i = 1; i < nest->rank; i++) {
        if (continues(last, &nest->axes[i]))
            last->size *= nest->axes[i].size;
        else
            *++last = nest->axes[i];
    }
    nest->rank = last - nest->axes + 1;
    for (int i = 1; i < nest->rank && nest->axes[0].size < SHORT_ROW; i++)
        if (nest->axes[i].size > nest->axes[0].size)
            swap_axes(&nest->axes[0], &nest->axes[i]);
}

/* The number of iterations along an axis. Axis 0 advances by a whole row. */
static int64_t steps_of(const struct loop_nest *nest, int axis)
{
    int64_t size = nest->axes[axis].size;
    return axis ? size : (size + ROW_LENGTH - 1) / ROW_LENGTH;
}

static void plan_loops(struct loop_nest *nest, int guide)
{
    int count = 1;
    for (; count < MAX_OPERANDS && nest->formula.inputs[count - 1]; count++)
        nest->operands[count] = tensor_access(nest->formula.inputs[count - 1], ACCESS_READ);
    nest->operand_count = count;
    collect_axes(nest, guide);
    lengthen_rows(nest);
    nest->elements = nest->rows = 1;
    for (int axis = 0; axis < nest->rank; axis++) {
        nest->elements *= nest->axes[axis].size;
        nest->rows *= steps_of(nest, axis);
    }
    nest->nanoseconds =
        (OPERAND_NANOSECONDS * count + COSTLY_NANOSECONDS * nest->formula.is_costly) *
        (double)nest->elements;
    nest->parts = MIN((int64_t)nest->nanoseconds / PART_NANOSECONDS + 1, nest->rows);
}

/* An operand's latest row, which a broadcast input often needs again. */
struct row_buffer {
    _Alignas(64) double values[ROW_LENGTH];
    int64_t offset;
    size_t length;
};

SIMD_CLONES static void repeat(double *row, double value, size_t length)
{
    for (size_t i = 0; i < length; i++)
        row[i] = value;
}

static const double *load(const struct loop_nest *nest, int operand, int64_t offset, size_t length,
                          struct row_buffer *buffer)
{
    const struct tensor *tensor = &nest->operands[operand];
    int64_t step = nest->axes[0].strides[operand];
    if (buffer->length >= length && buffer->offset == offset)
        return buffer->values;
    if (tensor->is_index) {
        for (size_t i = 0; i < length; i++)
            buffer->values[i] = (double)(offset + (int64_t)i * step);
    } else if (tensor->type == ELEMENT_F64 && step == 1) {
        return (double *)tensor->data + offset;
    } else if (tensor->type == ELEMENT_F64 && step == 0) {
        repeat(buffer->values, ((double *)tensor->data)[offset], length);
    } else if (step == 0) {
        const void *from = element_at(tensor->type, tensor->data, offset);
        repeat(buffer->values, __real__ element_get(tensor->type, from), length);
    } else {
        const void *from = element_at(tensor->type, tensor->data, offset);
        elements_convert_strided(buffer->values, ELEMENT_F64, 1, from, tensor->type, step, length);
    }
    buffer->offset = offset;
    buffer->length = length;
    return buffer->values;
}

static int64_t offset_at(const struct loop_nest *nest, int operand, const int64_t *position)
{
    int64_t offset = position[0] * ROW_LENGTH * nest->axes[0].strides[operand];
    for (int axis = 1; axis < nest->rank; axis++)
        offset += position[axis] * nest->axes[axis].strides[operand];
    return offset;
}

static void run_part(const void *context, size_t part)
{
    const struct loop_nest *nest = context;
    const struct tensor_formula *formula = &nest->formula;
    int64_t share = (nest->rows + nest->parts - 1) / nest->parts;
    int64_t first = part * share, end = MIN(first + share, nest->rows);
    int64_t position[MAX_RANK] = {0};
    for (int64_t axis = 0, rest = first; axis < nest->rank; rest /= steps_of(nest, axis++))
        position[axis] = rest % steps_of(nest, axis);

    struct row_buffer buffers[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++)
        buffers[i].length = 0;
    for (int64_t row = first; row < end; row++) {
        size_t length = MIN(nest->axes[0].size - position[0] * ROW_LENGTH, ROW_LENGTH);
        const double *in[MAX_INPUTS] = {0};
        for (int i = 1; i < nest->operand_count; i++)
            in[i - 1] = load(nest, i, offset_at(nest, i, position), length, &buffers[i]);
        if (formula->function)
            formula->function(buffers[0].values, in, length, formula->context);
        nest->deliver(nest, part, offset_at(nest, 0, position),
                      formula->function ? buffers[0].values : in[0], length);

        for (int axis = 0; axis < nest->rank && ++position[axis] == steps_of(nest, axis); axis++)
            position[axis] = 0;
    }
}

static void run(const struct loop_nest *nest)
{
    if (nest->elements)
        parallel_for(nest->parts, nest->nanoseconds / (double)nest->parts, run_part, nest);
}

SIMD_CLONES static void blend_row(double *restrict old, const double *row, size_t length,
                                  struct blend blend)
{
    for (size_t i = 0; i < length; i++)
        old[i] =
            blend.beta == 0 ? blend.alpha * row[i] : blend.alpha * row[i] + blend.beta * old[i];
}

static void store(const struct loop_nest *nest, UNUSED int64_t part, int64_t offset,
                  const double *row, size_t length)
{
    enum element type = nest->operands[0].type;
    void *to = element_at(type, nest->operands[0].data, offset);
    int64_t step = nest->axes[0].strides[0];
    double blended[ROW_LENGTH];
    if (nest->blend.beta != 0)
        elements_convert_strided(blended, ELEMENT_F64, 1, to, type, step, length);
    if (nest->blend.beta != 0 || nest->blend.alpha != 1) {
        blend_row(blended, row, length, nest->blend);
        row = blended;
    }
    if (to != row)
        elements_convert_strided(to, type, step, row, ELEMENT_F64, 1, length);
}

void tensor_map(const struct tensor *to, struct blend blend, struct tensor_formula formula)
{
    struct loop_nest nest = {.formula = formula, .deliver = store, .blend = blend};
    nest.operands[0] = tensor_access(to, blend_access(blend));
    plan_loops(&nest, 0);
    run(&nest);
}

static inline double fold_two(enum fold fold, double a, double b)
{
    switch (fold) {
    case FOLD_SUM: return a + b;
    case FOLD_PRODUCT: return a * b;
    case FOLD_MIN: return b < a || isnan(b) ? b : a;
    default: return b > a || isnan(b) ? b : a;
    }
}

SIMD_CLONES static double sum_of(const double *row, size_t length)
{
    typedef double four_doubles __attribute__((vector_size(32), aligned(8)));
    four_doubles even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        even += *(const four_doubles *)(row + i);
        odd += *(const four_doubles *)(row + i + 4);
    }
    even += odd;
    double sum = (even[0] + even[1]) + (even[2] + even[3]);
    for (; i < length; i++)
        sum += row[i];
    return sum;
}

SIMD_CLONES static void fold_row(enum fold fold, double *restrict totals, int64_t step,
                                 const double *row, size_t length)
{
    if (fold == FOLD_SUM && step == 0)
        *totals += sum_of(row, length);
    else if (fold == FOLD_SUM && step == 1)
        for (size_t i = 0; i < length; i++)
            totals[i] += row[i];
    else
        for (size_t i = 0; i < length; i++)
            totals[i * step] = fold_two(fold, totals[i * step], row[i]);
}

/* Folds a row into the totals of its part, so that threads share nothing. */
static void accumulate(const struct loop_nest *nest, int64_t part, int64_t offset,
                       const double *row, size_t length)
{
    const struct tensor *totals = &nest->operands[0];
    fold_row(nest->fold, (double *)totals->data + part * tensor_count(totals) + offset,
             nest->axes[0].strides[0], row, length);
}

void tensor_reduce(const struct tensor *to, struct blend blend, enum fold fold,
                   struct tensor_formula formula)
{
    static const double identities[] = {
        [FOLD_SUM] = 0, [FOLD_PRODUCT] = 1, [FOLD_MIN] = INFINITY, [FOLD_MAX] = -INFINITY};
    struct loop_nest nest = {.formula = formula, .deliver = accumulate, .fold = fold};
    struct tensor *totals = &nest.operands[0];
    *totals = tensor_like(ELEMENT_F64, to);
    plan_loops(&nest, 1);

    /* Combining the parts' totals must cost little beside computing them. */
    int64_t count = tensor_count(totals);
    int64_t worthwhile = MIN(nest.elements / count / MIN_TERMS_PER_TOTAL, MAX_REDUCTION_PARTS);
    nest.parts = MAX(MIN(nest.parts, worthwhile), 1);
    double *values = tensor_allocate(TENSOR_OF(ELEMENT_F64, nest.parts, count)).data;
    repeat(values, identities[fold], nest.parts * count);
    totals->data = values;

    run(&nest);
    for (int64_t part = 1; part < nest.parts; part++)
        fold_row(fold, values, 1, values + part * count, count);
    tensor_map(to, blend, FORMULA(NULL, totals));
}
