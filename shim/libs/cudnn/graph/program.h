/* An operation graph of cuDNN, compiled to a list of steps that run in order. A program is one
 * block of memory, so that a copy with the addresses filled in can be a routine's arguments. */
#pragma once

#include "shim/libs/cudnn/compute/pointwise.h"
#include "shim/libs/cudnn/convolve.h"
#include "shim/libs/cudnn/graph/descriptor.h"

enum { MAX_STEP_OPERANDS = 12 };

struct opgraph_operand {
    enum { ABSENT, IN_MEMORY, BY_VALUE, VIRTUAL } kind;
    bool is_output;
    int64_t id;
    int64_t alignment;
    struct tensor tensor;
    struct any_element value; /* if the kind is BY_VALUE */
};

struct opgraph_step {
    /* `tensors` has each operand's tensor, with its data. */
    void (*run)(const struct opgraph_step *step, const struct tensor *tensors);
    struct opgraph_operand operands[MAX_STEP_OPERANDS];
    union {
        struct convolution convolution;
        struct {
            struct pointwise function;
            int axis;
        } pointwise;
        cudnnReduceTensorOp_t reduction;
        struct {
            cudnnBackendNormMode_t mode;
            bool training;
        } normalization;
    };
};

struct opgraph_program {
    size_t workspace_size;
    size_t step_count;
    struct opgraph_step steps[];
};

/* Each of these functions checks the descriptor that it reads. */
cudnnStatus_t read_operand(const struct opgraph_descriptor *tensor,
                           struct opgraph_operand *operand);
cudnnStatus_t read_window(const struct opgraph_descriptor *convolution, struct window *window);
cudnnStatus_t read_pointwise(const struct opgraph_descriptor *pointwise,
                             struct pointwise *function);
bool is_operation(cudnnBackendDescriptorType_t type);
cudnnStatus_t read_step(const struct opgraph_descriptor *operation, struct opgraph_step *step);

/* Sets `graph->program`. */
cudnnStatus_t compile_graph(struct opgraph_descriptor *graph);
