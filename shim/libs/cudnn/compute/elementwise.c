#include "shim/libs/cudnn/compute/elementwise.h"

#include <math.h>
#include <stdlib.h>

#include "shim/libs/backend/parallel.h"

enum {
    ROW_LENGTH = 256,
    SHORT_ROW = 8,
    PART_NANOSECONDS = 10000, /* what one thread takes at a time */
    MAX_REDUCTION_PARTS = 64,
    MAX_OPERANDS = 1 + MAX_INPUTS,
};

struct axis {
    int64_t size;
    int64_t strides[MAX_OPERANDS];
};

/* Operand 0 is the output. Rows lie along axis 0. */
struct walk {
    struct formula formula;
    struct tensor operands[MAX_OPERANDS];
    int operand_count;
    struct axis axes[MAX_RANK];
    int rank;
    int64_t elements, rows, parts;
    double nanoseconds;

    void (*deliver)(const struct walk *walk, int64_t part, int64_t offset, const double *row,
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

/* Leaves out those of size 1, and sorts the rest by the strides of the operand `guide`. */
static void collect_axes(struct walk *walk, int guide)
{
    for (int index = MAX_RANK; index--;) {
        struct axis axis = {.size = 1};
        for (int i = 0; i < walk->operand_count; i++) {
            const struct tensor *operand = &walk->operands[i];
            if (index < operand->rank && operand->dims[index] != 1) {
                axis.size = operand->dims[index];
                axis.strides[i] = operand->strides[index];
            }
        }
        if (axis.size == 1)
            continue;
        struct axis *place = &walk->axes[walk->rank++];
        for (*place = axis;
             place > walk->axes && labs(place[-1].strides[guide]) > labs(place->strides[guide]);
             place--)
            swap_axes(place - 1, place);
    }
    if (!walk->rank)
        walk->axes[walk->rank++].size = 1;
}

static bool continues(const struct axis *inner, const struct axis *outer)
{
    for (int i = 0; i < MAX_OPERANDS; i++)
        if (outer->strides[i] != inner->strides[i] * inner->size)
            return false;
    return true;
}

static void lengthen_rows(struct walk *walk)
{
    struct axis *last = walk->axes;
    for (int i = 1; i < walk->rank; i++) {
        if (continues(last, &walk->axes[i]))
            last->size *= walk->axes[i].size;
        else
            *++last = walk->axes[i];
    }
    walk->rank = last - walk->axes + 1;
    for (int i = 1; i < walk->rank && walk->axes[0].size < SHORT_ROW; i++)
        if (walk->axes[i].size > walk->axes[0].size)
            swap_axes(&walk->axes[0], &walk->axes[i]);
}

/* How many steps an axis takes. */
static int64_t steps_of(const struct walk *walk, int axis)
{
    int64_t size = walk->axes[axis].size;
    return axis ? size : (size + ROW_LENGTH - 1) / ROW_LENGTH;
}

static void plan(struct walk *walk, int guide)
{
    int count = 1;
    for (; count < MAX_OPERANDS && walk->formula.inputs[count - 1]; count++)
        walk->operands[count] = tensor_reach(walk->formula.inputs[count - 1], ACCESS_READ);
    walk->operand_count = count;
    collect_axes(walk, guide);
    lengthen_rows(walk);
    walk->elements = walk->rows = 1;
    for (int axis = 0; axis < walk->rank; axis++) {
        walk->elements *= walk->axes[axis].size;
        walk->rows *= steps_of(walk, axis);
    }
    walk->nanoseconds = (0.3 * count + 8 * walk->formula.is_slow) * (double)walk->elements;
    walk->parts = MIN((int64_t)walk->nanoseconds / PART_NANOSECONDS + 1, walk->rows);
}

/* What was loaded last, which a broadcast input often needs again. */
struct buffer {
    _Alignas(64) double values[ROW_LENGTH];
    int64_t offset;
    size_t length;
};

VECTORISED static void repeat(double *row, double value, size_t length)
{
    for (size_t i = 0; i < length; i++)
        row[i] = value;
}

static const double *load(const struct walk *walk, int operand, int64_t offset, size_t length,
                          struct buffer *buffer)
{
    const struct tensor *tensor = &walk->operands[operand];
    int64_t step = walk->axes[0].strides[operand];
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

static int64_t offset_at(const struct walk *walk, int operand, const int64_t *position)
{
    int64_t offset = position[0] * ROW_LENGTH * walk->axes[0].strides[operand];
    for (int axis = 1; axis < walk->rank; axis++)
        offset += position[axis] * walk->axes[axis].strides[operand];
    return offset;
}

static void walk_part(const void *context, size_t part)
{
    const struct walk *walk = context;
    const struct formula *formula = &walk->formula;
    int64_t share = (walk->rows + walk->parts - 1) / walk->parts;
    int64_t first = part * share, end = MIN(first + share, walk->rows);
    int64_t position[MAX_RANK] = {0};
    for (int64_t axis = 0, rest = first; axis < walk->rank; rest /= steps_of(walk, axis++))
        position[axis] = rest % steps_of(walk, axis);

    struct buffer buffers[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++)
        buffers[i].length = 0;
    for (int64_t row = first; row < end; row++) {
        size_t length = MIN(walk->axes[0].size - position[0] * ROW_LENGTH, ROW_LENGTH);
        const double *in[MAX_INPUTS] = {0};
        for (int i = 1; i < walk->operand_count; i++)
            in[i - 1] = load(walk, i, offset_at(walk, i, position), length, &buffers[i]);
        if (formula->function)
            formula->function(buffers[0].values, in, length, formula->context);
        walk->deliver(walk, part, offset_at(walk, 0, position),
                      formula->function ? buffers[0].values : in[0], length);

        for (int axis = 0; axis < walk->rank && ++position[axis] == steps_of(walk, axis); axis++)
            position[axis] = 0;
    }
}

static void run(const struct walk *walk)
{
    if (walk->elements)
        parallel_for(walk->parts, walk->nanoseconds / (double)walk->parts, walk_part, walk);
}

VECTORISED static void blend_row(double *restrict old, const double *row, size_t length,
                                 struct blend blend)
{
    for (size_t i = 0; i < length; i++)
        old[i] =
            blend.beta == 0 ? blend.alpha * row[i] : blend.alpha * row[i] + blend.beta * old[i];
}

static void store(const struct walk *walk, UNUSED int64_t part, int64_t offset, const double *row,
                  size_t length)
{
    enum element type = walk->operands[0].type;
    void *to = element_at(type, walk->operands[0].data, offset);
    int64_t step = walk->axes[0].strides[0];
    double blended[ROW_LENGTH];
    if (walk->blend.beta != 0)
        elements_convert_strided(blended, ELEMENT_F64, 1, to, type, step, length);
    if (walk->blend.beta != 0 || walk->blend.alpha != 1) {
        blend_row(blended, row, length, walk->blend);
        row = blended;
    }
    if (to != row)
        elements_convert_strided(to, type, step, row, ELEMENT_F64, 1, length);
}

void tensor_map(const struct tensor *to, struct blend blend, struct formula formula)
{
    struct walk walk = {.formula = formula, .deliver = store, .blend = blend};
    walk.operands[0] = tensor_reach(to, blend_access(blend));
    plan(&walk, 0);
    run(&walk);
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

VECTORISED static double sum_of(const double *row, size_t length)
{
    typedef double lanes __attribute__((vector_size(32), aligned(8)));
    lanes even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        even += *(const lanes *)(row + i);
        odd += *(const lanes *)(row + i + 4);
    }
    even += odd;
    double sum = (even[0] + even[1]) + (even[2] + even[3]);
    for (; i < length; i++)
        sum += row[i];
    return sum;
}

VECTORISED static void fold_row(enum fold fold, double *restrict totals, int64_t step,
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

/* Each part has totals of its own. */
static void accumulate(const struct walk *walk, int64_t part, int64_t offset, const double *row,
                       size_t length)
{
    const struct tensor *totals = &walk->operands[0];
    fold_row(walk->fold, (double *)totals->data + part * tensor_count(totals) + offset,
             walk->axes[0].strides[0], row, length);
}

void tensor_reduce(const struct tensor *to, struct blend blend, enum fold fold,
                   struct formula formula)
{
    static const double identities[] = {
        [FOLD_SUM] = 0, [FOLD_PRODUCT] = 1, [FOLD_MIN] = INFINITY, [FOLD_MAX] = -INFINITY};
    struct walk walk = {.formula = formula, .deliver = accumulate, .fold = fold};
    struct tensor *totals = &walk.operands[0];
    *totals = tensor_like(ELEMENT_F64, to);
    plan(&walk, 1);

    /* Combining the parts must cost little beside making them. */
    int64_t count = tensor_count(totals);
    int64_t worthwhile = MIN(walk.elements / count / 32, MAX_REDUCTION_PARTS);
    walk.parts = MAX(MIN(walk.parts, worthwhile), 1);
    double *values = tensor_allocate(TENSOR_OF(ELEMENT_F64, walk.parts, count)).data;
    repeat(values, identities[fold], walk.parts * count);
    totals->data = values;

    run(&walk);
    for (int64_t part = 1; part < walk.parts; part++)
        fold_row(fold, values, 1, values + part * count, count);
    tensor_map(to, blend, FORMULA(NULL, totals));
}
