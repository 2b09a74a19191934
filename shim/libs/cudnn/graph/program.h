/* An operation graph as steps that run one after another. It is flat, so that a copy with the
 * addresses filled in can be a routine's arguments. */
#pragma once

#include "shim/libs/cudnn/compute/pointwise.h"
#include "shim/libs/cudnn/convolve.h"
#include "shim/libs/cudnn/graph/descriptor.h"

enum { MAX_STEP_OPERANDS = 12 };

struct operand {
    enum { ABSENT, IN_MEMORY, BY_VALUE, VIRTUAL } kind;
    bool is_output;
    int64_t id;
    int64_t alignment;
    struct tensor tensor;
    struct any_element value; /* BY_VALUE */
};

struct step {
    /* `tensors` are those of the operands, with their data. */
    void (*run)(const struct step *step, const struct tensor *tensors);
    struct operand operands[MAX_STEP_OPERANDS];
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

struct program {
    size_t workspace_size;
    size_t step_count;
    struct step steps[];
};

/* Each checks what it reads. */
cudnnStatus_t read_operand(const struct descriptor *tensor, struct operand *operand);
cudnnStatus_t read_window(const struct descriptor *convolution, struct window *window);
cudnnStatus_t read_pointwise(const struct descriptor *pointwise, struct pointwise *function);
bool is_operation(cudnnBackendDescriptorType_t type);
cudnnStatus_t read_step(const struct descriptor *operation, struct step *step);

/* Sets `graph->program`. */
cudnnStatus_t compile_graph(struct descriptor *graph);
