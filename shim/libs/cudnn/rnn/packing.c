/* Sorts a batch of sequences by length, and copies tokens and states to and from that order. */
#include "shim/libs/cudnn/rnn/packing.h"

#include <stdlib.h>

#include "shim/libs/cudnn/compute/elementwise.h"

static int longest_first(const void *left, const void *right, void *context)
{
    const int32_t *lengths = context;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return lengths[b] - lengths[a] ?: (a > b) - (a < b);
}

struct rnn_packing packing_of(const struct rnn_call *call)
{
    struct rnn_packing p = {.batch = call->batch,
                            .order = routine_scratch(call->batch, sizeof(int64_t))};
    for (int64_t i = 0; i < p.batch; i++)
        p.order[i] = i;
    qsort_r(p.order, p.batch, sizeof *p.order, longest_first, (void *)call->lengths);

    p.steps = call->lengths[p.order[0]];
    p.starts = routine_scratch(p.steps + 1, sizeof *p.starts);
    p.starts[0] = 0;
    for (int64_t step = 0, active = p.batch; step < p.steps; step++) {
        while (call->lengths[p.order[active - 1]] <= step)
            active--;
        p.starts[step + 1] = p.tokens += active;
    }
    return p;
}

static struct tensor matrix_of(const struct rnn_packing *p, const struct rnn_data *sequences,
                               enum element type, enum access access)
{
    bool packed = sequences->layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    struct tensor shape =
        TENSOR_OF(type, packed ? p->tokens : sequences->max_length * p->batch, sequences->width);
    return tensor_at(
        shape, bytes_access(sequences->data, tensor_count(&shape) * element_size(type), access));
}

static int64_t row_in(const struct rnn_data *sequences, const struct rnn_packing *p, int64_t step,
                      int64_t token)
{
    int64_t sequence = p->order[token - p->starts[step]];
    switch (sequences->layout) {
    case CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED: return step * p->batch + sequence;
    case CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED: return sequence * sequences->max_length + step;
    default: return token;
    }
}

static void copy_row(const struct tensor *to, int64_t to_row, const struct tensor *from,
                     int64_t from_row)
{
    elements_convert(element_at(to->type, to->data, to_row * to->strides[0]), to->type,
                     element_at(from->type, from->data, from_row * from->strides[0]), from->type,
                     from->dims[1]);
}

void pack_sequences(const struct rnn_packing *p, const struct tensor *to,
                    const struct rnn_data *from, enum element type)
{
    struct tensor rows = matrix_of(p, from, type, ACCESS_READ);
    for (int64_t step = 0; step < p->steps; step++)
        for (int64_t token = p->starts[step]; token < p->starts[step + 1]; token++)
            copy_row(to, token, &rows, row_in(from, p, step, token));
}

void unpack_sequences(const struct rnn_packing *p, const struct rnn_data *to, enum element type,
                      const struct tensor *from)
{
    struct tensor rows = matrix_of(p, to, type, ACCESS_WRITE);
    if (rows.dims[0] > p->tokens)
        tensor_fill(&rows, to->padding);
    for (int64_t step = 0; step < p->steps; step++)
        for (int64_t token = p->starts[step]; token < p->starts[step + 1]; token++)
            copy_row(&rows, row_in(to, p, step, token), from, token);
}

static struct tensor state_of(const void *states, enum element type, int pseudo_layer,
                              const struct tensor *like, enum access access)
{
    size_t size = tensor_count(like) * element_size(type);
    return tensor_at(tensor_row_major(type, 2, like->dims),
                     bytes_access((const char *)states + pseudo_layer * size, size, access));
}

void pack_state(const struct rnn_packing *p, const struct tensor *to, const void *from,
                enum element type, int pseudo_layer)
{
    if (!from) {
        tensor_fill(to, 0);
        return;
    }
    struct tensor state = state_of(from, type, pseudo_layer, to, ACCESS_READ);
    for (int64_t i = 0; i < p->batch; i++)
        copy_row(to, i, &state, p->order[i]);
}

void unpack_state(const struct rnn_packing *p, void *to, enum element type, int pseudo_layer,
                  const struct tensor *from)
{
    if (!to)
        return;
    struct tensor state = state_of(to, type, pseudo_layer, from, ACCESS_WRITE);
    for (int64_t i = 0; i < p->batch; i++)
        copy_row(&state, p->order[i], from, i);
}
