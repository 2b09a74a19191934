/* Runs the tiles of an attention graph one after another. Each operand has a buffer for one tile,
 * in which 16-bit numbers are widened to floats, and the steps work only on those buffers. */
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/matmul.h"
#include "shim/libs/cudnn/dropout.h"
#include "shim/libs/cudnn/graph/tiles.h"

enum {
    TILE_SCORES = 1 << 16, /* few enough for the caches */
    MIN_TILE_QUERIES = 64, /* enough for efficient matrix products */
};

struct tile {
    const int64_t *score_dims;
    int64_t member, head, first_query; /* `member` is the index in the batch */
    int64_t queries, keys;             /* how many the tile has */
    int64_t max_queries;
};

struct step_state {
    struct tensor tiles[MAX_STEP_OPERANDS];
    void *buffers[MAX_STEP_OPERANDS];
    const void *loaded[MAX_STEP_OPERANDS]; /* where each input's buffer was last filled from */
    struct tensor totals; /* of a partial result in memory, for one member of its batch */
};

static int64_t read_integer(const void *start, bool is_int64, int64_t index)
{
    size_t size = is_int64 ? sizeof(int64_t) : sizeof(int32_t);
    const void *element = routine_reads((const char *)start + index * size, size);
    return is_int64 ? *(const int64_t *)element : *(const int32_t *)element;
}

/* Where the tile starts along one axis of the operand. An operand with fewer heads or batch members
 * than the scores shares each among a group. */
static int64_t tile_start(const struct tile *tile, const struct opgraph_operand *operand, int axis)
{
    if (axis <= HEAD_AXIS)
        return (axis == HEAD_AXIS ? tile->head : tile->member) /
               (tile->score_dims[axis] / operand->tensor.dims[axis]);
    return operand->roles[axis] == OVER_QUERIES ? tile->first_query : 0;
}

static int64_t tile_size(const struct tile *tile, const struct opgraph_operand *operand, int axis)
{
    return axis <= HEAD_AXIS                      ? 1
           : operand->roles[axis] == OVER_QUERIES ? tile->queries
           : operand->roles[axis] == OVER_KEYS    ? tile->keys
                                                  : operand->tensor.dims[axis];
}

/* The value for the tile of an operand that has one integer for each batch member. */
static int64_t integer_of(const struct tile *tile, const struct opgraph_operand *operand)
{
    if (operand->kind == BY_VALUE)
        return operand->is_int64 ? *(const int64_t *)&operand->value
                                 : *(const int32_t *)&operand->value;
    const struct tensor *tensor = &operand->tensor;
    int64_t stride = tensor->strides[BATCH_AXIS];
    int64_t index = tile_start(tile, operand, BATCH_AXIS) * stride;
    int64_t value = read_integer(tensor->data, operand->is_int64, index);
    return operand->is_cumulative
               ? read_integer(tensor->data, operand->is_int64, index + stride) - value
               : value;
}

/* The tile's batch member of an operand in memory. */
static struct tensor member_of(const struct tile *tile, const struct opgraph_operand *operand)
{
    const struct ragged_offsets *ragged = &operand->ragged;
    int64_t member = tile_start(tile, operand, BATCH_AXIS);
    if (!ragged->multiplier)
        return tensor_slice(operand->tensor, BATCH_AXIS, member, 1);
    struct tensor units = operand->tensor;
    units.strides[BATCH_AXIS] = ragged->multiplier;
    return tensor_slice(units, BATCH_AXIS,
                        read_integer(ragged->data, ragged->is_int64, member * ragged->stride), 1);
}

/* Cuts the tile out of `member`, which has the shape of one batch member of the operand. */
static struct tensor cut_tile(const struct tile *tile, const struct opgraph_operand *operand,
                              struct tensor member)
{
    for (int axis = HEAD_AXIS; axis < ATTENTION_RANK; axis++)
        member = tensor_slice(member, axis, tile_start(tile, operand, axis),
                              tile_size(tile, operand, axis));
    return member;
}

/* The operand's buffer, in the shape of the tile. An input keeps the order of its axes. */
static struct tensor buffer_for(const struct tile *tile, const struct opgraph_operand *operand,
                                void **buffer)
{
    struct tile largest = {.queries = tile->max_queries, .keys = tile->score_dims[COLUMN_AXIS]};
    enum element type = operand->tensor.type == ELEMENT_I32 && operand->is_output
                            ? ELEMENT_I32
                            : working_type(operand->tensor.type);
    if (!*buffer)
        *buffer = routine_scratch(tile_size(&largest, operand, ROW_AXIS) *
                                      tile_size(&largest, operand, COLUMN_AXIS),
                                  element_size(type));
    int64_t rows = tile_size(tile, operand, ROW_AXIS);
    int64_t columns = tile_size(tile, operand, COLUMN_AXIS);
    const int64_t *strides = operand->tensor.strides;
    return tensor_at(!operand->is_output && strides[ROW_AXIS] < strides[COLUMN_AXIS]
                         ? tensor_transpose(TENSOR_OF(type, 1, 1, columns, rows))
                         : TENSOR_OF(type, 1, 1, rows, columns),
                     *buffer);
}

static void load_input(const struct tile *tile, const struct opgraph_operand *input,
                       struct step_state *state, int index)
{
    struct tensor *to = &state->tiles[index], previous = *to;
    *to = buffer_for(tile, input, &state->buffers[index]);
    if (!tensor_count(to))
        return;
    if (input->is_int64 || input->is_cumulative) {
        tensor_fill(to, (double)integer_of(tile, input));
    } else if (input->kind == BY_VALUE) {
        tensor_fill(to, __real__ element_get(input->tensor.type, &input->value));
    } else {
        /* Consecutive tiles often have the same keys and values. */
        struct tensor from = cut_tile(tile, input, member_of(tile, input));
        if (from.data != state->loaded[index] || !tensor_same_shape(to, &previous))
            tensor_copy(to, &from);
        state->loaded[index] = from.data;
    }
}

/* Elements are numbered in the whole mask, so the mask does not depend on the size of a tile. */
static void draw_mask(const struct tile *tile, const struct opgraph_step *step,
                      const struct tensor *to)
{
    const struct opgraph_operand *mask = &step->operands[RANDOM_MASK];
    struct tensor indices = tensor_indices(&mask->tensor);
    int64_t first = 0;
    for (int axis = 0; axis < ATTENTION_RANK; axis++) {
        first += tile_start(tile, mask, axis) * indices.strides[axis];
        indices.dims[axis] = to->dims[axis];
    }
    uint64_t key = dropout_key_of(integer_of(tile, &step->operands[RANDOM_SEED]),
                                  integer_of(tile, &step->operands[RANDOM_OFFSET]));
    dropout_fill_mask(to, step->keep_probability, key, first, &indices);
}

static void compute(const struct tile *tile, struct opgraph_step *step, struct step_state *state)
{
    struct tensor *tiles = state->tiles;
    if (step->kind == STEP_TRANSPOSE) {
        tiles[0] = tensor_transpose(tiles[1]);
        return;
    }
    tiles[0] = buffer_for(tile, &step->operands[0], &state->buffers[0]);
    if (!tensor_count(&tiles[0]))
        return;
    bool is_sum = step->kind == STEP_REDUCTION && step->reduction == CUDNN_REDUCE_TENSOR_ADD;
    bool is_copy =
        is_pointwise(step, CUDNN_POINTWISE_IDENTITY) && step->pointwise.function.scales[0] == 1;
    if (is_pointwise(step, CUDNN_POINTWISE_GEN_INDEX))
        step->pointwise.first_index = tile_start(tile, &step->operands[0], step->pointwise.axis);

    if ((is_sum || is_copy) && tiles[0].type == tiles[1].type &&
        tensor_same_shape(&tiles[0], &tiles[1]))
        tiles[0] = tiles[1];
    else if (step->kind == STEP_RANDOM)
        draw_mask(tile, step, &tiles[0]);
    else if (step->kind != STEP_MATMUL)
        step->run(step, tiles);
    else if (tiles[MATMUL_A].dims[COLUMN_AXIS])
        tensor_multiply(tiles[0], OVERWRITE, tiles[MATMUL_A], tiles[MATMUL_B]);
    else
        tensor_fill(&tiles[0], 0);
}

static void store_result(const struct tile *tile, const struct opgraph_step *step,
                         const struct step_state *state)
{
    const struct opgraph_operand *result = &step->operands[0];
    if (result->kind != IN_MEMORY || !tensor_count(&state->tiles[0]))
        return;
    struct tensor to =
        cut_tile(tile, result, step->is_partial ? state->totals : member_of(tile, result));
    tensor_map(&to, step->is_partial ? ACCUMULATE : OVERWRITE, FORMULA(NULL, &state->tiles[0]));
}

static void run_tile(const struct tile *tile, struct opgraph_program *program,
                     struct step_state *states)
{
    for (size_t i = 0; i < program->step_count; i++) {
        struct opgraph_step *step = &program->steps[i];
        for (int index = 1; index < MAX_STEP_OPERANDS; index++) {
            const struct opgraph_operand *input = &step->operands[index];
            if (input->source != NO_STEP)
                states[i].tiles[index] = states[input->source].tiles[0];
            else if (input->kind != ABSENT)
                load_input(tile, input, &states[i], index);
        }
        compute(tile, step, &states[i]);
        store_result(tile, step, &states[i]);
    }
}

/* Stores a partial result's totals if the tile's batch member is the last that adds to them.
 * `whole` is a tile that has all of the member's queries. */
static void store_totals(const struct tile *whole, const struct opgraph_operand *result,
                         const struct tensor *totals)
{
    if ((whole->member + 1) % (whole->score_dims[BATCH_AXIS] / result->tensor.dims[BATCH_AXIS]))
        return;
    struct tensor to = member_of(whole, result), from = *totals;
    for (int axis = ROW_AXIS; result->ragged.multiplier && axis < ATTENTION_RANK; axis++)
        to.dims[axis] = from.dims[axis] = tile_size(whole, result, axis);
    if (tensor_count(&to))
        tensor_copy(&to, &from);
    tensor_fill(totals, 0);
}

static int64_t sequence_length(const struct tile *tile, const struct opgraph_operand *lengths,
                               int axis)
{
    int64_t room = tile->score_dims[axis];
    int64_t length = lengths->kind == ABSENT ? room : integer_of(tile, lengths);
    if (length > room)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "sequence %ld has length %ld, but room for only %ld",
                      tile->member, length, room);
    return MAX(length, 0);
}

static void run_member(struct tile whole, struct opgraph_program *program,
                       struct step_state *states)
{
    const struct opgraph_operand *scores = program->steps[program->scores_step].operands;
    whole.queries = sequence_length(&whole, &scores[MATMUL_M], ROW_AXIS);
    whole.keys = sequence_length(&whole, &scores[MATMUL_N], COLUMN_AXIS);
    for (struct tile tile = whole; tile.head < tile.score_dims[HEAD_AXIS]; tile.head++) {
        /* A member with no queries has one empty tile, which makes its keys' gradients 0. */
        tile.first_query = 0;
        do {
            tile.queries = MIN(whole.queries - tile.first_query, tile.max_queries);
            run_tile(&tile, program, states);
            tile.first_query += tile.queries;
        } while (tile.first_query < whole.queries);
    }
    for (size_t i = 0; i < program->step_count; i++)
        if (states[i].totals.data)
            store_totals(&whole, &program->steps[i].operands[0], &states[i].totals);
}

/* Clears the totals of a partial result, or the padding that no tile will write. */
static void prepare_result(const struct opgraph_step *step, struct step_state *state,
                           bool has_padding)
{
    const struct opgraph_operand *result = &step->operands[0];
    if (result->kind == IN_MEMORY && step->is_partial) {
        const int64_t *dims = result->tensor.dims;
        state->totals =
            tensor_allocate(TENSOR_OF(working_type(result->tensor.type), 1, dims[HEAD_AXIS],
                                      dims[ROW_AXIS], dims[COLUMN_AXIS]));
        tensor_fill(&state->totals, 0);
    } else if (result->kind == IN_MEMORY && has_padding && !result->ragged.multiplier) {
        tensor_fill(&result->tensor, 0);
    }
}

void run_tiles(struct opgraph_program *program)
{
    const struct opgraph_operand *scores = program->steps[program->scores_step].operands;
    bool has_padding = scores[MATMUL_M].kind != ABSENT || scores[MATMUL_N].kind != ABSENT;
    struct step_state *states = routine_scratch(program->step_count, sizeof *states);
    memset(states, 0, program->step_count * sizeof *states);
    for (size_t i = 0; i < program->step_count; i++)
        prepare_result(&program->steps[i], &states[i], has_padding);

    const int64_t *dims = scores[MATMUL_C].tensor.dims;
    struct tile tile = {
        .score_dims = dims,
        .max_queries = MIN(MAX(TILE_SCORES / dims[COLUMN_AXIS], MIN_TILE_QUERIES), dims[ROW_AXIS]),
    };
    for (; tile.member < dims[BATCH_AXIS]; tile.member++)
        run_member(tile, program, states);
}
