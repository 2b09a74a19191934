/* Runs a BLAS level 1 operation over vectors of any type, length and increment. The vectors are cut
 * into chunks, and each chunk is worked on as a dense array of one of BLAS's four types. */
#pragma once

#include "shim/libs/cublas/arguments.h"

enum { ROTM_PARAMETERS = 5 };

struct vector_operand {
    const void *start; /* the lowest address, whatever the step */
    enum element type;
    int64_t step;
    enum access access;
};

/* One chunk's part of a reduction, or several such parts combined. */
struct partial_result {
    number value;
    int64_t index; /* of the element that has the value, counting from 1 */
};

struct vector_chunk {
    enum element type;
    int n;
    void *x, *y;
    const number *scalars;
};

struct vector_op {
    int64_t n;
    unsigned vector_count;
    struct vector_operand vectors[2];
    bool as_stored; /* elements are only moved, so they keep their type */
    unsigned scalar_count;
    struct scalar scalars[ROTM_PARAMETERS];
    struct partial_result (*work)(const struct vector_chunk *chunk);

    /* Only for a reduction. Chunks are combined in order, so threads do not change the result. */
    void (*combine)(struct partial_result *total, struct partial_result next);
    void *result;
    enum element result_type; /* if the result is a value */
    size_t index_size;        /* in bytes, if the result is an index instead */
    bool result_on_host;      /* set by vector_op_submit() */
};

cublasStatus_t vector_op_submit(struct libcall *call, cublasHandle_t handle, struct vector_op *op);
