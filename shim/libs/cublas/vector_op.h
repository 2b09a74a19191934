/* Runs level 1 over vectors of any type, length and increment. They are cut into chunks, each of
 * which is worked on as a dense array of one of BLAS's types. */
#pragma once

#include "shim/libs/cublas/arguments.h"

enum { ROTM_PARAMETERS = 5 };

struct vector {
    const void *start; /* the lowest address, whatever the step */
    enum element type;
    int64_t step;
    enum access access;
};

/* What a chunk adds to a reduction, and in the end the result. */
struct partial {
    number value;
    int64_t place; /* counting from 1 */
};

struct chunk {
    enum element type;
    int n;
    void *x, *y;
    const number *scalars;
};

struct sweep {
    int64_t n;
    unsigned vector_count;
    struct vector vectors[2];
    bool as_stored; /* elements are only moved, so they keep their type */
    unsigned scalar_count;
    struct scalar scalars[ROTM_PARAMETERS];
    struct partial (*work)(const struct chunk *chunk);

    /* Only for a reduction. Chunks are combined in order, so threads do not change the result. */
    void (*combine)(struct partial *total, struct partial next);
    void *result;
    enum element result_type; /* of a value */
    size_t place_size;        /* if the result is a place instead */
    bool result_on_host;

    /* sweep_submit() fills these in. */
    const char *name;
    struct workspace workspace;
};

cublasStatus_t sweep_submit(const char *name, const struct caller *caller, struct sweep *sweep);
