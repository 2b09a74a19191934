/* Spreads the chunks of a level 1 operation over the thread pool. A chunk that is strided or has
 * another type is converted into a buffer on the stack, and back. */
#include "shim/libs/cublas/vector_op.h"

#include <stdlib.h>

#include "shim/libs/backend/parallel.h"

enum { CHUNK_BYTES = 16 << 10 };

struct vector_pass {
    const struct vector_op *op;
    enum element type;
    int64_t chunk_length;
    void *firsts[2];
    number scalars[ROTM_PARAMETERS];
    struct partial_result *partials;
};

static void run_chunk(const void *context, size_t index)
{
    const struct vector_pass *pass = context;
    const struct vector_op *op = pass->op;
    int64_t first = (int64_t)index * pass->chunk_length;
    int n = (int)MIN(op->n - first, pass->chunk_length);

    struct any_element buffers[2][CHUNK_BYTES / sizeof(struct any_element)];
    void *stored[2] = {0}, *dense[2] = {0};
    for (unsigned i = 0; i < op->vector_count; i++) {
        const struct vector_operand *vector = &op->vectors[i];
        stored[i] = element_at(vector->type, pass->firsts[i], first * vector->step);
        dense[i] = vector->type == pass->type && vector->step == 1 ? stored[i] : buffers[i];
        if (dense[i] != stored[i] && vector->access != ACCESS_WRITE)
            elements_convert_strided(dense[i], pass->type, 1, stored[i], vector->type, vector->step,
                                     n);
    }
    struct partial_result partial =
        op->work(&(struct vector_chunk){pass->type, n, dense[0], dense[1], pass->scalars});
    for (unsigned i = 0; i < op->vector_count; i++) {
        const struct vector_operand *vector = &op->vectors[i];
        if (dense[i] != stored[i] && vector->access != ACCESS_READ)
            elements_convert_strided(stored[i], vector->type, vector->step, dense[i], pass->type, 1,
                                     n);
    }
    if (pass->partials)
        pass->partials[index] = (struct partial_result){partial.value, first + partial.index};
}

static size_t result_size(const struct vector_op *op)
{
    return op->index_size ?: element_size(op->result_type);
}

static void run_vector_op(const void *arguments)
{
    const struct vector_op *op = arguments;
    enum element stored = op->vectors[0].type;
    struct vector_pass pass = {.op = op,
                               .type = op->as_stored ? stored : element_blas_type(stored)};
    pass.chunk_length = CHUNK_BYTES / element_size(pass.type);
    for (unsigned i = 0; i < op->scalar_count; i++)
        pass.scalars[i] = scalar_value(&op->scalars[i]);
    for (unsigned i = 0; i < op->vector_count; i++) {
        struct vector_operand vector = op->vectors[i];
        struct matrix row = single_matrix(vector.start, vector.type, labs(vector.step));
        row = matrix_access(row, 1, op->n, 1, vector.access);
        pass.firsts[i] = submatrix(row, 0, vector.step < 0 ? op->n - 1 : 0).start;
    }
    size_t chunks = op->n / pass.chunk_length + (op->n % pass.chunk_length != 0);
    if (op->combine)
        pass.partials = routine_scratch(chunks, sizeof *pass.partials);
    const double bytes_per_nanosecond = 16;
    parallel_for(chunks, CHUNK_BYTES * op->vector_count / bytes_per_nanosecond, run_chunk, &pass);
    if (!op->combine)
        return;

    struct partial_result total = chunks ? pass.partials[0] : (struct partial_result){0};
    for (size_t i = 1; i < chunks; i++)
        op->combine(&total, pass.partials[i]);
    void *result = op->result_on_host ? op->result : routine_writes(op->result, result_size(op));
    if (op->index_size)
        memcpy(result, &total.index, op->index_size);
    else
        element_put(op->result_type, result, total.value);
}

cublasStatus_t vector_op_submit(struct libcall *call, cublasHandle_t handle, struct vector_op *op)
{
    op->n = MAX(op->n, 0);
    if (!op->combine && !op->n)
        return call->status;
    if (op->combine) {
        libcall_require(call, op->result);
        take_workspace(call, handle, 0); /* a reduction uses the least that any call does */
        op->result_on_host = !call->scalars_on_device;
    }
    if (op->result_on_host)
        op->result = libcall_host_result(call, op->result, result_size(op));
    return libcall_submit(call, run_vector_op, op, sizeof *op);
}
