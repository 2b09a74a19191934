/* cublasLtMatrixTransform: C = alpha * op(A) + beta * op(B), between any types and orders. */
#include "shim/libs/cublaslt/alpha_beta.h"
#include "shim/libs/cublaslt/layout.h"

struct transform_sum {
    enum element type; /* that the sum is computed in */
    struct term {
        const void *start; /* NULL if there is no such term */
        struct lt_layout layout;
        cublasOperation_t operation;
    } terms[2];
    struct lt_factor factors[2];
    void *c;
    struct lt_layout c_layout;
};

static void run_sum(const void *arguments)
{
    const struct transform_sum *sum = arguments;
    int64_t m = sum->c_layout.rows, n = sum->c_layout.columns;
    size_t batch = sum->c_layout.batch;
    number scalars[2];
    struct matrix terms[2] = {0}, of_rows[2] = {0};
    for (int i = 0; i < 2; i++) {
        const struct term *term = &sum->terms[i];
        scalars[i] = term->start ? scalar_value(&sum->factors[i].scalar) : 0;
        if (scalars[i] == 0)
            continue;
        terms[i] =
            apply_operation(layout_open(&term->layout, term->start, ACCESS_READ), term->operation);
        of_rows[i] = factor_open(&sum->factors[i], m, batch);
    }
    struct matrix c = layout_open(&sum->c_layout, sum->c, ACCESS_WRITE);
    struct matrix parts = scratch_matrix(sum->type, m, n, 2);
    for (size_t member = 0; member < batch; member++) {
        for (int i = 0; i < 2; i++) {
            struct matrix part = matrix_member(parts, i);
            matrix_add(part, 0, matrix_member(terms[i], member), scalars[i], m, n);
            scale_rows(part, matrix_member(of_rows[i], member), m, n);
        }
        matrix_add(parts, 1, matrix_member(parts, 1), 1, m, n);
        matrix_copy(matrix_member(c, member), parts, m, n);
    }
    layout_close(&sum->c_layout, sum->c, c);
}

static void take_term(struct libcall *call, struct term *term, const struct lt_layout *c,
                      const void *start, cublasLtMatrixLayout_t layout, cublasOperation_t operation)
{
    if (!start)
        return;
    *term = (struct term){start, .operation = operation};
    libcall_fail(call, read_layout(layout, &term->layout));
    layout_check(call, &term->layout);
    libcall_require(call, is_operation(operation) && term->layout.batch == c->batch);
    libcall_require(call, rows_after(&term->layout, operation) == c->rows &&
                              columns_after(&term->layout, operation) == c->columns);
    libcall_require_supported(call, element_size(term->layout.type));
}

cublasStatus_t lt_cublasLtMatrixTransform(cublasLtHandle_t handle,
                                          cublasLtMatrixTransformDesc_t descriptor,
                                          const void *alpha, const void *a,
                                          cublasLtMatrixLayout_t a_layout, const void *beta,
                                          const void *b, cublasLtMatrixLayout_t b_layout, void *c,
                                          cublasLtMatrixLayout_t c_layout, cudaStream_t stream)
{
    struct libcall call = begin_call("cublasLtMatrixTransform", handle);
    struct lt_transform transform = {0};
    struct transform_sum sum = {.c = c};
    libcall_fail(&call, read_transform(descriptor, &transform));
    libcall_fail(&call, read_layout(c_layout, &sum.c_layout));
    layout_check(&call, &sum.c_layout);
    libcall_require_supported(&call, element_size(transform.scale_type) &&
                                         element_size(sum.c_layout.type));
    sum.type = element_blas_type(transform.scale_type);
    take_term(&call, &sum.terms[0], &sum.c_layout, a, a_layout, transform.transa);
    take_term(&call, &sum.terms[1], &sum.c_layout, b, b_layout, transform.transb);
    /* An absent term needs no factor. */
    factors_take(&call, transform.pointer_mode, transform.scale_type, a ? alpha : beta,
                 b ? beta : alpha, sum.factors);
    if (!sum.c_layout.rows || !sum.c_layout.columns || !sum.c_layout.batch)
        return call.status;
    libcall_require(&call, c);
    call.stream = stream;
    return libcall_submit(&call, run_sum, &sum, sizeof sum);
}
