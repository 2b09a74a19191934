/* Checks and records the arguments of a Fortran BLAS call, and later, in stream order, turns them
 * into the array of pointers that OpenBLAS is called with. */
#include "shim/libs/cublas/fortran_call.h"

#include <stdlib.h>

#include "shim/libs/backend/openblas.h"

struct fortran_call fortran_begin(const struct blas_overload *overload, cublasHandle_t handle,
                                  const char *routine)
{
    return (struct fortran_call){
        .call = begin_call(overload, handle), .type = overload->type, .routine = routine};
}

void pass_letter(struct fortran_call *fortran, char letter)
{
    libcall_require(&fortran->call, letter);
    fortran->arguments[fortran->count++].letter = letter;
}

static void pass_integer(struct fortran_call *fortran, int64_t value)
{
    check_fits_int(&fortran->call, value);
    fortran->arguments[fortran->count++].integer = (int)value;
}

void pass_count(struct fortran_call *fortran, int64_t count)
{
    libcall_require(&fortran->call, count >= 0);
    pass_integer(fortran, count);
}

void pass_dimension(struct fortran_call *fortran, int64_t size)
{
    fortran->empty |= size == 0;
    pass_count(fortran, size);
}

static void pass_scalar(struct fortran_call *fortran, int kind, enum element type,
                        const void *pointer)
{
    struct fortran_argument *argument = &fortran->arguments[fortran->count++];
    argument->kind = kind;
    if (!fortran->empty)
        argument->scalar = libcall_scalar(&fortran->call, type, pointer);
}

void pass_alpha(struct fortran_call *fortran, enum element type, const void *alpha)
{
    pass_scalar(fortran, ARGUMENT_ALPHA, type, alpha);
}

void pass_beta(struct fortran_call *fortran, enum element type, const void *beta)
{
    pass_scalar(fortran, ARGUMENT_BETA, type, beta);
}

static void pass_memory(struct fortran_call *fortran, const void *start, int64_t rows,
                        int64_t columns, int64_t leading, enum access access)
{
    size_t size = matrix_extent(single_matrix(start, fortran->type, leading), rows, columns);
    fortran->arguments[fortran->count++] = (struct fortran_argument){
        .kind = ARGUMENT_MEMORY, .start = start, .size = size, .access = access};
}

void pass_vector(struct fortran_call *fortran, const void *x, int64_t n, int64_t step,
                 enum access access)
{
    libcall_require(&fortran->call, step != 0);
    pass_memory(fortran, x, 1, n, labs(step), access);
    if (step < 0 && access == ACCESS_READ)
        fortran->arguments[fortran->count - 1].backwards_length = (int)n;
    pass_integer(fortran, step);
}

void pass_matrix(struct fortran_call *fortran, const void *a, int64_t rows, int64_t columns,
                 int64_t leading, enum access access)
{
    libcall_require(&fortran->call, leading >= MAX(rows, 1));
    pass_memory(fortran, a, rows, columns, leading, access);
    pass_integer(fortran, leading);
}

void pass_packed(struct fortran_call *fortran, const void *a, int64_t n, enum access access)
{
    pass_memory(fortran, a, fortran->call.status ? 0 : n * (n + 1) / 2, 1, 0, access);
}

/* Copies a vector that has a negative increment into one with an increment of 1, because OpenBLAS's
 * complex syr2 reads the wrong elements of the former. */
static const void *copy_forwards(enum element type, const void *x, int64_t n, int64_t step)
{
    void *copy = routine_scratch(n, element_size(type));
    elements_convert_strided(copy, type, 1, element_at(type, x, (1 - n) * step), type, step, n);
    return copy;
}

static void run_fortran_call(const void *arguments)
{
    const struct fortran_call *fortran = arguments;
    const void *pointers[COUNT_OF(fortran->arguments)];
    struct any_element scalars[COUNT_OF(fortran->arguments)];
    bool is_zero[ARGUMENT_MEMORY] = {0};
    for (unsigned i = 0; i < fortran->count; i++) {
        const struct fortran_argument *argument = &fortran->arguments[i];
        pointers[i] = &argument->integer;
        if (argument->kind == ARGUMENT_ALPHA || argument->kind == ARGUMENT_BETA) {
            number value = scalar_value(&argument->scalar);
            is_zero[argument->kind] = value == 0;
            scalars[i] = element_of(argument->scalar.type, value);
            pointers[i] = &scalars[i];
        }
    }
    for (unsigned i = 0; i < fortran->count; i++) {
        const struct fortran_argument *argument = &fortran->arguments[i];
        if (argument->kind != ARGUMENT_MEMORY)
            continue;
        bool unread = is_zero[argument->access == ACCESS_READ ? ARGUMENT_ALPHA : ARGUMENT_BETA];
        if (unread && argument->access == ACCESS_READ) {
            pointers[i] = NULL;
            continue;
        }
        pointers[i] =
            bytes_access(argument->start, argument->size, unread ? ACCESS_WRITE : argument->access);
        if (argument->backwards_length) {
            static const int one = 1;
            pointers[i] = copy_forwards(fortran->type, pointers[i], argument->backwards_length,
                                        argument[1].integer);
            pointers[i + 1] = &one;
        }
    }
    openblas_call(openblas_find(fortran->type, fortran->routine),
                  fortran->operations * (element_is_complex(fortran->type) ? 4 : 1), pointers,
                  fortran->count);
}

cublasStatus_t fortran_submit(struct fortran_call *fortran)
{
    if (fortran->empty)
        return fortran->call.status;
    return libcall_submit(&fortran->call, run_fortran_call, fortran, sizeof *fortran);
}
