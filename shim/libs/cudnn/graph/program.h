/* An operation graph of cuDNN, compiled to a list of steps that run in order. A program is one
 * block of memory, so that a copy with the addresses filled in can be a routine's arguments. */
#pragma once

#include "shim/libs/cudnn/compute/pointwise.h"
#include "shim/libs/cudnn/convolve.h"
#include "shim/libs/cudnn/graph/descriptor.h"

enum { MAX_STEP_OPERANDS = 12 };

/* The axes of attention's tensors. */
enum { BATCH_AXIS, HEAD_AXIS, ROW_AXIS, COLUMN_AXIS, ATTENTION_RANK };

/* What the rows or the columns of a tensor stand for in attention. */
enum axis_role { OVER_FEATURES, OVER_QUERIES, OVER_KEYS, AXIS_ROLE_COUNT };

/* The integers that say where each batch member of a ragged tensor starts. */
struct ragged_offsets {
    int64_t multiplier; /* elements for each unit of an offset; 0 if the tensor is not ragged */
    int64_t id, stride;
    bool is_int64;
    const void *data;
};

struct opgraph_operand {
    enum { ABSENT, IN_MEMORY, BY_VALUE, VIRTUAL } kind;
    bool is_output;
    bool is_internal;   /* made by lowering, so `id` is not one of the program's */
    bool is_int64;      /* `tensor.type` then only gives the size of an element */
    bool is_cumulative; /* batch member N's value is element N + 1 minus element N */
    int64_t id;
    int64_t alignment;
    struct tensor tensor;
    struct any_element value; /* if the kind is BY_VALUE */
    bool is_constant;         /* `value` is part of the graph, not of the variant pack */
    struct ragged_offsets ragged;

    /* Set by plan_tiles(). */
    enum axis_role roles[ATTENTION_RANK];
    int source; /* the index of the step that computes an input, or NO_STEP */
};

enum { NO_STEP = -1 };

/* The operands of a matrix product, and of a step that draws a random mask. In these and in the
 * other kinds of step that have a name, operand 0 is the only result. */
enum { MATMUL_C, MATMUL_A, MATMUL_B, MATMUL_M, MATMUL_N, MATMUL_K };
enum { RANDOM_MASK, RANDOM_SEED, RANDOM_OFFSET };

struct opgraph_step {
    enum step_kind {
        STEP_OTHER,
        STEP_POINTWISE,
        STEP_REDUCTION,
        STEP_MATMUL,
        STEP_TRANSPOSE, /* only runs in tiles, and has no `run` */
        STEP_RANDOM,    /* likewise */
    } kind;
    bool is_partial; /* set by plan_tiles(): the result is the sum of several tiles' results */

    /* `tensors` has each operand's tensor, with its data. */
    void (*run)(const struct opgraph_step *step, const struct tensor *tensors);
    struct opgraph_operand operands[MAX_STEP_OPERANDS];
    union {
        struct convolution convolution;
        struct {
            struct pointwise function;
            int axis;            /* GEN_INDEX counts along it, */
            int64_t first_index; /* and starts here */
            /* For the SUB and DIV of a softmax: a fully masked row gives zeros, and not NaN. */
            bool allows_masked_rows;
        } pointwise;
        double keep_probability;
        cudnnReduceTensorOp_t reduction;
        struct {
            cudnnBackendNormMode_t mode;
            bool training;
        } normalization;
    };
};

struct opgraph_program {
    size_t workspace_size;
    bool has_virtual_input; /* so it can only be the subgraph of an attention operation */
    bool is_tiled;
    int scores_step; /* if it is tiled: a product whose rows are queries and columns are keys */
    size_t step_count;
    struct opgraph_step steps[];
};

#define EACH_STEP_OPERAND(operand, step)                                                         \
    for (__auto_type operand = (step)->operands; operand < (step)->operands + MAX_STEP_OPERANDS; \
         operand++)

static inline bool is_same_tensor(const struct opgraph_operand *a, const struct opgraph_operand *b)
{
    return a->kind != ABSENT && b->kind != ABSENT && a->id == b->id &&
           a->is_internal == b->is_internal;
}

static inline bool is_pointwise(const struct opgraph_step *step, cudnnPointwiseMode_t mode)
{
    return step->kind == STEP_POINTWISE && step->pointwise.function.mode == mode;
}

/* Each of these functions checks the descriptor that it reads. */
cudnnStatus_t read_operand(const struct opgraph_descriptor *tensor,
                           struct opgraph_operand *operand);
cudnnStatus_t read_window(const struct opgraph_descriptor *convolution, struct window *window);
cudnnStatus_t read_pointwise(const struct opgraph_descriptor *pointwise,
                             struct pointwise *function);
bool is_operation(cudnnBackendDescriptorType_t type);
cudnnStatus_t read_step(const struct opgraph_descriptor *operation, struct opgraph_step *step);

/* Checks a step whose kind has a name and whose operands and settings are filled in, and sets its
 * `run`. */
cudnnStatus_t complete_step(struct opgraph_step *step);

/* Sets `graph->program`. */
cudnnStatus_t compile_graph(struct opgraph_descriptor *graph);
