/* The forward pass of a recurrent network, and the backward passes for its data and its weights.
 * What does not depend on the previous step is one large matrix product over all the tokens. Half
 * and bf16 are computed, and kept between layers, in float. */
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/matmul.h"
#include "shim/libs/cudnn/rnn/cell.h"
#include "shim/libs/cudnn/rnn/packing.h"
#include "shim/libs/framework/workspace.h"

/* The reserve holds a dropout key for each layer, and then a tape for each pseudo-layer. */
static size_t keys_size(const struct rnn_network *net)
{
    return align_up(net->layers * sizeof(uint64_t), 64);
}

static int64_t field_width(const struct rnn_network *net, enum rnn_tape_field field, int layer)
{
    int64_t gates = gate_count(net) * net->hidden_size;
    switch (field) {
    case TAPE_INPUT: return input_size_of(net, layer);
    case TAPE_HIDDEN_BEFORE: return net->output_size;
    case TAPE_CELL_BEFORE: return net->cell == CUDNN_LSTM ? net->hidden_size : 0;
    case TAPE_INNER: return gate_count(net) > 1 ? net->hidden_size : 0;
    case TAPE_UNPROJECTED: return projects(net) ? net->hidden_size : 0;
    case TAPE_D_RECURRENT: return net->cell == CUDNN_GRU ? gates : 0;
    case TAPE_D_PROJECTED: return projects(net) ? net->output_size : 0;
    default: return gates;
    }
}

static size_t tape_size(const struct rnn_network *net, int64_t tokens, int layer)
{
    int64_t width = 0;
    for (enum rnn_tape_field field = 0; field < TAPE_FIELD_COUNT; field++)
        width += field_width(net, field, layer);
    return tokens * width * element_size(working_type(net->type));
}

static size_t tape_offset(const struct rnn_network *net, int64_t tokens, int pseudo_layer)
{
    int first = MIN(pseudo_layer, net->directions);
    return keys_size(net) + first * tape_size(net, tokens, 0) +
           (pseudo_layer - first) * tape_size(net, tokens, 1);
}

size_t reserve_size(const struct rnn_network *net, int64_t tokens)
{
    return tape_offset(net, tokens, net->layers * net->directions);
}

struct pass {
    const struct rnn_call *call;
    const struct rnn_network *net;
    enum element type; /* the type that the pass computes in */
    struct rnn_packing packing;
    struct tensor weights;
    char *reserve; /* in inference, room for one tape that the pseudo-layers use in turn */

    /* These have a row for each sequence. In a backward pass, the states are their gradients. */
    struct tensor hidden, cell, scratch;
};

static struct tensor new_matrix(const struct pass *p, int64_t rows, int64_t columns)
{
    return tensor_allocate(TENSOR_OF(p->type, rows, columns));
}

static struct pass start_pass(const struct rnn_call *call, enum access to_reserve)
{
    const struct rnn_network *net = &call->network;
    struct pass p = {call, net, working_type(net->type), .packing = packing_of(call)};
    int64_t tokens = p.packing.tokens;
    p.weights = tensor_on_device(weight_space_shape(net), call->weights);
    workspace_use("a recurrent network",
                  (struct workspace){call->reserve, .stated = call->reserve_bytes_given});
    p.reserve = call->training
                    ? bytes_access(call->reserve, reserve_size(net, tokens), to_reserve)
                    : routine_scratch(MAX(tape_size(net, tokens, 0), tape_size(net, tokens, 1)), 1);
    return p;
}

static void prepare_steps(struct pass *p, int64_t scratch_width)
{
    struct tensor given = tensor_access(&p->weights, ACCESS_READ);
    p->weights = given;
    if (given.type != p->type) {
        p->weights = tensor_allocate(tensor_like(p->type, &given));
        tensor_copy(&p->weights, &given);
    }
    p->hidden = new_matrix(p, p->packing.batch, p->net->output_size);
    p->cell = new_matrix(p, p->packing.batch, field_width(p->net, TAPE_CELL_BEFORE, 0));
    p->scratch = new_matrix(p, p->packing.batch, scratch_width);
}

static struct rnn_tape tape_of(const struct pass *p, int pseudo_layer)
{
    const struct rnn_network *net = p->net;
    int64_t tokens = p->packing.tokens;
    void *next = p->reserve + (p->call->training ? tape_offset(net, tokens, pseudo_layer) : 0);
    struct rnn_tape tape;
    for (enum rnn_tape_field field = 0; field < TAPE_FIELD_COUNT; field++) {
        int64_t width = field_width(net, field, pseudo_layer / net->directions);
        tape.fields[field] = tensor_at(TENSOR_OF(p->type, tokens, width), next);
        next = element_at(p->type, next, tokens * width);
    }
    if (net->cell != CUDNN_GRU)
        tape.fields[TAPE_D_RECURRENT] = tape.fields[TAPE_D_GATES];
    return tape;
}

/* The rows of everything that take part in one step. */
struct time_step {
    struct rnn_tape tape;
    struct tensor output, hidden, cell, scratch;
};

/* `output` is the layer's, with the directions side by side. */
static struct time_step step_of(const struct pass *p, const struct rnn_tape *tape,
                                const struct tensor *output, int pseudo_layer, int64_t number)
{
    int direction = pseudo_layer % p->net->directions;
    int64_t time = direction ? p->packing.steps - 1 - number : number;
    int64_t first = p->packing.starts[time], count = p->packing.starts[time + 1] - first;
    int64_t width = p->net->output_size;
    struct time_step step = {
        .output = tensor_slice(tensor_slice(*output, 0, first, count), 1, direction * width, width),
        .hidden = tensor_slice(p->hidden, 0, 0, count),
        .cell = tensor_slice(p->cell, 0, 0, count),
        .scratch = tensor_slice(p->scratch, 0, 0, count),
    };
    for (enum rnn_tape_field field = 0; field < TAPE_FIELD_COUNT; field++)
        step.tape.fields[field] = tensor_slice(tape->fields[field], 0, first, count);
    return step;
}

/* Gives a matrix an axis for the gate, along which an input that skips its weights broadcasts. */
static struct tensor by_gate(const struct rnn_network *net, const struct tensor *matrix)
{
    int64_t width = net->hidden_size;
    return tensor_at(TENSOR_OF(matrix->type, matrix->dims[0], matrix->dims[1] / width, width),
                     matrix->data);
}

/* to = from * transpose(matrix) + bias */
static void transform(const struct rnn_network *net, const struct tensor *to,
                      const struct tensor *from, const struct tensor *matrix,
                      const struct tensor *bias)
{
    struct blend blend = bias->rank ? ACCUMULATE : OVERWRITE;
    if (bias->rank)
        tensor_copy(to, bias);
    if (matrix->rank) {
        tensor_multiply(*to, blend, *from, tensor_transpose(*matrix));
        return;
    }
    struct tensor gates = by_gate(net, to), input = by_gate(net, from);
    tensor_map(&gates, blend, FORMULA(NULL, &input));
}

static void step_forward(const struct rnn_network *net, const struct rnn_weights *w,
                         const struct time_step *s)
{
    const struct tensor *fields = s->tape.fields;
    tensor_copy(&fields[TAPE_HIDDEN_BEFORE], &s->hidden);
    tensor_copy(&fields[TAPE_CELL_BEFORE], &s->cell);
    transform(net, &s->scratch, &s->hidden, &w->recurrent, &w->recurrent_bias);
    cell_forward(net, &s->tape, &s->scratch, projects(net) ? &fields[TAPE_UNPROJECTED] : &s->hidden,
                 &s->cell);
    if (projects(net))
        tensor_multiply(s->hidden, OVERWRITE, fields[TAPE_UNPROJECTED],
                        tensor_transpose(w->projection));
    tensor_copy(&s->output, &s->hidden);
}

static void pseudo_layer_forward(const struct pass *p, int index, const struct tensor *input,
                                 const struct tensor *output)
{
    const struct rnn_network *net = p->net;
    struct rnn_tape tape = tape_of(p, index);
    struct rnn_weights w = weights_in(net, &p->weights, index);
    tensor_copy(&tape.fields[TAPE_INPUT], input);
    transform(net, &tape.fields[TAPE_GATES], input, &w.input, &w.input_bias);

    pack_state(&p->packing, &p->hidden, p->call->first_hidden, net->type, index);
    pack_state(&p->packing, &p->cell, p->call->first_cell, net->type, index);
    for (int64_t number = 0; number < p->packing.steps; number++) {
        struct time_step step = step_of(p, &tape, output, index, number);
        step_forward(net, &w, &step);
    }
    unpack_state(&p->packing, p->call->last_hidden, net->type, index, &p->hidden);
    unpack_state(&p->packing, p->call->last_cell, net->type, index, &p->cell);
}

/* The matrices that pass between layers. The first is the network's input, and the layers write the
 * other two in turn. */
struct activations {
    struct tensor matrices[3];
};

static struct activations new_activations(const struct pass *p)
{
    struct activations activations;
    for (int i = 0; i < 3; i++)
        activations.matrices[i] = new_matrix(p, p->packing.tokens, input_size_of(p->net, i));
    return activations;
}

static const struct tensor *input_of_layer(const struct activations *activations, int layer)
{
    return &activations->matrices[layer ? 1 + layer % 2 : 0];
}

static void drop_out(const struct pass *p, int layer, const struct tensor *input)
{
    if (p->call->training && layer > 0 && p->net->dropout.probability > 0)
        dropout_apply(&p->net->dropout, ((uint64_t *)p->reserve)[layer], input, input);
}

void rnn_forward(const void *call)
{
    struct pass p = start_pass(call, ACCESS_WRITE);
    const struct rnn_network *net = p.net;
    struct activations activations = new_activations(&p);
    prepare_steps(&p, gate_count(net) * net->hidden_size);
    pack_sequences(&p.packing, input_of_layer(&activations, 0), &p.call->x, net->type);
    for (int layer = 0; layer < net->layers; layer++) {
        if (p.call->training && layer > 0)
            ((uint64_t *)p.reserve)[layer] = dropout_draw_key(&net->dropout);
        drop_out(&p, layer, input_of_layer(&activations, layer));
        for (int direction = 0; direction < net->directions; direction++)
            pseudo_layer_forward(&p, layer * net->directions + direction,
                                 input_of_layer(&activations, layer),
                                 input_of_layer(&activations, layer + 1));
    }
    unpack_sequences(&p.packing, &p.call->y, net->type, input_of_layer(&activations, net->layers));
}

static void step_backward(const struct rnn_network *net, const struct rnn_weights *w,
                          const struct time_step *s)
{
    const struct tensor *fields = s->tape.fields;
    tensor_map(&s->hidden, ACCUMULATE, FORMULA(NULL, &s->output));
    if (projects(net)) {
        tensor_copy(&fields[TAPE_D_PROJECTED], &s->hidden);
        tensor_multiply(s->scratch, OVERWRITE, s->hidden, w->projection);
    }
    bool bypasses =
        cell_backward(net, &s->tape, projects(net) ? &s->scratch : &s->hidden, &s->cell);
    tensor_multiply(s->hidden, bypasses ? ACCUMULATE : OVERWRITE, fields[TAPE_D_RECURRENT],
                    w->recurrent);
}

static void pseudo_layer_backward(const struct pass *p, int index, const struct tensor *d_input,
                                  const struct tensor *d_output)
{
    const struct rnn_network *net = p->net;
    struct rnn_tape tape = tape_of(p, index);
    struct rnn_weights w = weights_in(net, &p->weights, index);
    pack_state(&p->packing, &p->hidden, p->call->last_hidden, net->type, index);
    pack_state(&p->packing, &p->cell, p->call->last_cell, net->type, index);
    for (int64_t number = p->packing.steps; number--;) {
        struct time_step step = step_of(p, &tape, d_output, index, number);
        step_backward(net, &w, &step);
    }
    unpack_state(&p->packing, p->call->first_hidden, net->type, index, &p->hidden);
    unpack_state(&p->packing, p->call->first_cell, net->type, index, &p->cell);

    struct blend blend = index % net->directions ? ACCUMULATE : OVERWRITE;
    if (w.input.rank) {
        tensor_multiply(*d_input, blend, tape.fields[TAPE_D_GATES], w.input);
    } else if (p->packing.tokens) {
        struct tensor gates = by_gate(net, &tape.fields[TAPE_D_GATES]),
                      input = by_gate(net, d_input);
        tensor_reduce(&input, blend, FOLD_SUM, FORMULA(NULL, &gates));
    }
}

void rnn_backward_data(const void *call)
{
    struct pass p = start_pass(call, ACCESS_UPDATE);
    const struct rnn_network *net = p.net;
    struct activations activations = new_activations(&p);
    prepare_steps(&p, net->hidden_size);
    pack_sequences(&p.packing, input_of_layer(&activations, net->layers), &p.call->y, net->type);
    for (int layer = net->layers; layer--;) {
        for (int direction = 0; direction < net->directions; direction++)
            pseudo_layer_backward(&p, layer * net->directions + direction,
                                  input_of_layer(&activations, layer),
                                  input_of_layer(&activations, layer + 1));
        drop_out(&p, layer, input_of_layer(&activations, layer));
    }
    unpack_sequences(&p.packing, &p.call->x, net->type, input_of_layer(&activations, 0));
}

/* Computes the gradients of transform()'s matrix and bias, where those exist. */
static void differentiate(const struct tensor *d_matrix, const struct tensor *d_bias,
                          struct blend blend, const struct tensor *d_to, const struct tensor *from)
{
    if (d_matrix->rank)
        tensor_multiply(*d_matrix, blend, tensor_transpose(*d_to), *from);
    if (d_bias && d_bias->rank)
        tensor_reduce(d_bias, blend, FOLD_SUM, FORMULA(NULL, d_to));
}

void rnn_backward_weights(const void *call)
{
    struct pass p = start_pass(call, ACCESS_READ);
    struct blend blend = p.call->adds_gradients ? ACCUMULATE : OVERWRITE;
    for (int index = 0; index < p.net->layers * p.net->directions; index++) {
        struct rnn_tape tape = tape_of(&p, index);
        const struct tensor *t = tape.fields;
        struct rnn_weights d = weights_in(p.net, &p.weights, index);
        differentiate(&d.input, &d.input_bias, blend, &t[TAPE_D_GATES], &t[TAPE_INPUT]);
        differentiate(&d.recurrent, &d.recurrent_bias, blend, &t[TAPE_D_RECURRENT],
                      &t[TAPE_HIDDEN_BEFORE]);
        differentiate(&d.projection, NULL, blend, &t[TAPE_D_PROJECTED], &t[TAPE_UNPROJECTED]);
    }
}
