/* The CTC loss by the forward-backward algorithm, with sums kept as logarithms. An alignment passes
 * through a sequence of states: a blank, the first label, a blank, and so on. */
#include "shim/libs/cudnn/compute/ctc.h"

#include <math.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/softmax.h"

struct ctc_sample {
    const int32_t *labels;
    int64_t states, steps;
    double *forward;  /* for each step and state */
    double *backward; /* for each state */
};

struct ctc_batch {
    struct tensor logs;      /* the logarithms of the probabilities */
    struct tensor occupancy; /* the share of all alignments that has each class at each step */
    struct ctc_sample *samples;
    double *costs;
};

static double log_add(double a, double b)
{
    double high = a > b ? a : b, low = a > b ? b : a;
    return low == -INFINITY ? high : high + log1p(exp(low - high));
}

static int32_t class_of(const struct ctc_sample *s, int64_t state)
{
    return state % 2 ? s->labels[state / 2] : 0;
}

/* Whether an alignment can reach `state` from two states before, skipping a blank. */
static bool follows_directly(const struct ctc_sample *s, int64_t state)
{
    return state >= 2 && state < s->states && class_of(s, state) != class_of(s, state - 2);
}

static double *row_of(const struct tensor *tensor, int64_t step, size_t sample)
{
    return (double *)tensor->data + step * tensor->strides[0] + sample * tensor->strides[1];
}

/* Fills in a sample's forward sums, and returns the logarithm of its labels' probability. */
static double sum_forward(const struct ctc_batch *batch, size_t index)
{
    const struct ctc_sample *s = &batch->samples[index];
    if (!s->steps)
        return s->states == 1 ? 0 : -INFINITY;
    for (int64_t step = 0; step < s->steps; step++) {
        double *now = s->forward + step * s->states;
        for (int64_t state = 0; state < s->states; state++) {
            double sum = state < 2 ? 0 : -INFINITY;
            if (step) {
                const double *before = now - s->states;
                sum = state ? log_add(before[state], before[state - 1]) : before[0];
                sum = follows_directly(s, state) ? log_add(sum, before[state - 2]) : sum;
            }
            now[state] = sum + row_of(&batch->logs, step, index)[class_of(s, state)];
        }
    }
    const double *end = s->forward + s->steps * s->states;
    return s->states > 1 ? log_add(end[-1], end[-2]) : end[-1];
}

static void sum_backward(const struct ctc_batch *batch, size_t index, double total)
{
    const struct ctc_sample *s = &batch->samples[index];
    double *rest = s->backward; /* the sums over the steps after the current one */
    for (int64_t state = 0; state < s->states; state++)
        rest[state] = state >= s->states - 2 ? 0 : -INFINITY;
    for (int64_t step = s->steps; step--;) {
        for (int64_t state = 0; state < s->states; state++) {
            row_of(&batch->occupancy, step, index)[class_of(s, state)] +=
                exp(s->forward[step * s->states + state] + rest[state] - total);
            rest[state] += row_of(&batch->logs, step, index)[class_of(s, state)];
        }
        for (int64_t state = 0; state < s->states - 1; state++) {
            rest[state] = log_add(rest[state], rest[state + 1]);
            if (follows_directly(s, state + 2))
                rest[state] = log_add(rest[state], rest[state + 2]);
        }
    }
}

static void align(const void *context, size_t index)
{
    const struct ctc_batch *batch = context;
    double total = sum_forward(batch, index);
    batch->costs[index] = -total;
    if (batch->occupancy.data && total != -INFINITY)
        sum_backward(batch, index, total);
}

ROW_FUNCTION(logarithm, log(IN(in, i, 0)))
ROW_FUNCTION(before_softmax, exp(IN(in, i, 0)) - IN(in, i, 1))
ROW_FUNCTION(before_normalizing, IN(in, i, 1) == 0 ? 1 : 1 - IN(in, i, 1) / exp(IN(in, i, 0)))

static struct tensor steps_of(const struct tensor *tensor, int64_t sample, int64_t first,
                              int64_t end)
{
    return tensor_slice(tensor_slice(*tensor, 1, sample, 1), 0, first, end - first);
}

static void store_gradient(const struct ctc *ctc, const struct ctc_batch *batch, int64_t sample)
{
    bool impossible = batch->costs[sample] == INFINITY;
    if (impossible && ctc->keeps_impossible)
        return;
    int64_t steps = impossible ? 0 : batch->samples[sample].steps;
    struct tensor used = steps_of(&ctc->gradients, sample, 0, steps);
    struct tensor unused = steps_of(&ctc->gradients, sample, steps, ctc->inputs.dims[0]);
    struct tensor logs = steps_of(&batch->logs, sample, 0, steps);
    struct tensor occupancy = steps_of(&batch->occupancy, sample, 0, steps);
    tensor_map(
        &used, OVERWRITE,
        FORMULA(ctc->takes_softmax ? before_softmax : before_normalizing, &logs, &occupancy));
    tensor_fill(&unused, 0);
}

void ctc_loss(const struct ctc *ctc)
{
    int64_t count = ctc->inputs.dims[1];
    struct tensor costs = tensor_doubles(&ctc->costs);
    struct ctc_batch batch = {
        .logs = tensor_doubles(&ctc->inputs),
        .samples = routine_scratch(count, sizeof(struct ctc_sample)),
        .costs = costs.data,
    };
    if (ctc->takes_softmax)
        softmax_forward((struct softmax){2, 2, .logarithmic = true}, &batch.logs, OVERWRITE,
                        &ctc->inputs);
    else
        tensor_map(&batch.logs, OVERWRITE, FORMULA(logarithm, &ctc->inputs));
    if (ctc->gradients.data) {
        batch.occupancy = tensor_doubles(&ctc->inputs);
        tensor_fill(&batch.occupancy, 0);
    }

    const int32_t *labels = ctc->labels;
    double cells = 0;
    for (int64_t i = 0; i < count; labels += ctc->label_lengths[i++]) {
        int64_t states = 2 * (int64_t)ctc->label_lengths[i] + 1, steps = ctc->input_lengths[i];
        double *sums = routine_scratch((steps + 1) * states, sizeof(double));
        batch.samples[i] = (struct ctc_sample){labels, states, steps, sums + states, sums};
        cells += (double)(steps * states);
    }
    parallel_for(count, 1 + 100 * cells / (double)count, align, &batch);
    tensor_copy(&ctc->costs, &costs);
    for (int64_t i = 0; ctc->gradients.data && i < count; i++)
        store_gradient(ctc, &batch, i);
}
