#include "shim/libs/cublas/fortran_call.h"

#include <stdlib.h>

#include "shim/libs/backend/blas.h"

struct forward forward_begin(const char *name, cublasHandle_t handle, enum element type,
                             const char *routine)
{
    struct forward call = {.name = name, .type = type, .routine = routine};
    call.status = caller_of(handle, &call.caller);
    return call;
}

static void insist(struct forward *call, bool condition)
{
    if (!call->status && !condition)
        call->status = CUBLAS_STATUS_INVALID_VALUE;
}

void pass_letter(struct forward *call, char letter)
{
    insist(call, letter);
    call->arguments[call->count++].letter = letter;
}

static void pass_integer(struct forward *call, int64_t value)
{
    call->status = call->status ?: check_fits_int(value);
    call->arguments[call->count++].integer = (int)value;
}

void pass_count(struct forward *call, int64_t count)
{
    insist(call, count >= 0);
    pass_integer(call, count);
}

void pass_side(struct forward *call, int64_t size)
{
    call->empty |= size == 0;
    pass_count(call, size);
}

static void pass_scalar(struct forward *call, int kind, enum element type, const void *pointer)
{
    struct argument *argument = &call->arguments[call->count++];
    argument->kind = kind;
    if (!call->status && !call->empty)
        call->status = take_scalar(&call->caller, &argument->scalar, type, pointer);
}

void pass_alpha(struct forward *call, enum element type, const void *alpha)
{
    pass_scalar(call, ARGUMENT_ALPHA, type, alpha);
}

void pass_beta(struct forward *call, enum element type, const void *beta)
{
    pass_scalar(call, ARGUMENT_BETA, type, beta);
}

static void pass_memory(struct forward *call, const void *start, int64_t rows, int64_t columns,
                        int64_t leading, enum access access)
{
    size_t size = matrix_extent(single(start, call->type, leading), rows, columns);
    call->arguments[call->count++] =
        (struct argument){.kind = ARGUMENT_MEMORY, .start = start, .size = size, .access = access};
}

void pass_vector(struct forward *call, const void *x, int64_t n, int64_t step, enum access access)
{
    insist(call, step != 0);
    pass_memory(call, x, 1, n, labs(step), access);
    if (step < 0 && access == ACCESS_READ)
        call->arguments[call->count - 1].backwards_length = (int)n;
    pass_integer(call, step);
}

void pass_matrix(struct forward *call, const void *a, int64_t rows, int64_t columns,
                 int64_t leading, enum access access)
{
    insist(call, leading >= MAX(rows, 1));
    pass_memory(call, a, rows, columns, leading, access);
    pass_integer(call, leading);
}

void pass_packed(struct forward *call, const void *a, int64_t n, enum access access)
{
    pass_memory(call, a, call->status ? 0 : n * (n + 1) / 2, 1, 0, access);
}

/* OpenBLAS's complex syr2 reads the wrong elements if an increment is negative. */
static const void *copy_forwards(enum element type, const void *x, int64_t n, int64_t step)
{
    void *copy = routine_scratch(n, element_size(type));
    elements_convert_strided(copy, type, 1, element_at(type, x, (1 - n) * step), type, step, n);
    return copy;
}

static void run_forward(const void *arguments)
{
    const struct forward *call = arguments;
    const void *pointers[COUNT_OF(call->arguments)];
    struct any_element scalars[COUNT_OF(call->arguments)];
    bool is_zero[ARGUMENT_MEMORY] = {0};
    for (unsigned i = 0; i < call->count; i++) {
        const struct argument *argument = &call->arguments[i];
        pointers[i] = &argument->integer;
        if (argument->kind == ARGUMENT_ALPHA || argument->kind == ARGUMENT_BETA) {
            number value = scalar_value(&argument->scalar);
            is_zero[argument->kind] = value == 0;
            scalars[i] = element_of(argument->scalar.type, value);
            pointers[i] = &scalars[i];
        }
    }
    for (unsigned i = 0; i < call->count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (argument->kind != ARGUMENT_MEMORY)
            continue;
        bool unread = is_zero[argument->access == ACCESS_READ ? ARGUMENT_ALPHA : ARGUMENT_BETA];
        if (unread && argument->access == ACCESS_READ) {
            pointers[i] = NULL;
            continue;
        }
        pointers[i] =
            bytes_reach(argument->start, argument->size, unread ? ACCESS_WRITE : argument->access);
        if (argument->backwards_length) {
            static const int one = 1;
            pointers[i] = copy_forwards(call->type, pointers[i], argument->backwards_length,
                                        argument[1].integer);
            pointers[i + 1] = &one;
        }
    }
    blas_call(blas_find(call->type, call->routine),
              call->operations * (element_is_complex(call->type) ? 4 : 1), pointers, call->count);
}

cublasStatus_t forward_submit(struct forward *call)
{
    if (call->status || call->empty)
        return call->status;
    return SUBMIT(call->caller, call->name, run_forward, *call);
}
