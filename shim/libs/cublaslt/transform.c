/* C = alpha * op(A) + beta * op(B), between any types and orders. */
#include "shim/libs/cublaslt/alpha_beta.h"
#include "shim/libs/cublaslt/layout.h"

struct sum {
    enum element type; /* computed in */
    struct term {
        const void *start; /* NULL if there is no such term */
        struct layout layout;
        cublasOperation_t operation;
    } terms[2];
    struct factor factors[2];
    void *c;
    struct layout c_layout;
};

static void run_sum(const void *arguments)
{
    const struct sum *sum = arguments;
    int64_t m = sum->c_layout.rows, n = sum->c_layout.columns;
    size_t batch = sum->c_layout.batch;
    number scalars[2];
    struct matrix terms[2] = {0}, of_rows[2] = {0};
    for (int i = 0; i < 2; i++) {
        const struct term *term = &sum->terms[i];
        scalars[i] = term->start ? scalar_value(&sum->factors[i].scalar) : 0;
        if (scalars[i] == 0)
            continue;
        terms[i] = operated(layout_open(&term->layout, term->start, ACCESS_READ), term->operation);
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

static cublasStatus_t take_term(struct term *term, const struct layout *c, const void *start,
                                cublasLtMatrixLayout_t layout, cublasOperation_t operation)
{
    if (!start)
        return CUBLAS_STATUS_SUCCESS;
    *term = (struct term){start, .operation = operation};
    TRY(read_layout(layout, &term->layout));
    TRY(layout_check(&term->layout));
    REQUIRE(is_operation(operation) && term->layout.batch == c->batch);
    REQUIRE(rows_after(&term->layout, operation) == c->rows &&
            columns_after(&term->layout, operation) == c->columns);
    REQUIRE_SUPPORTED(element_size(term->layout.type));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtMatrixTransform(cublasLtHandle_t handle,
                                          cublasLtMatrixTransformDesc_t descriptor,
                                          const void *alpha, const void *a,
                                          cublasLtMatrixLayout_t a_layout, const void *beta,
                                          const void *b, cublasLtMatrixLayout_t b_layout, void *c,
                                          cublasLtMatrixLayout_t c_layout, cudaStream_t stream)
{
    struct transform transform;
    struct sum sum = {.c = c};
    TRY(check_handle(handle));
    TRY(read_transform(descriptor, &transform));
    TRY(read_layout(c_layout, &sum.c_layout));
    TRY(layout_check(&sum.c_layout));
    REQUIRE_SUPPORTED(element_size(transform.scale_type) && element_size(sum.c_layout.type));
    sum.type = element_native(transform.scale_type);
    TRY(take_term(&sum.terms[0], &sum.c_layout, a, a_layout, transform.transa));
    TRY(take_term(&sum.terms[1], &sum.c_layout, b, b_layout, transform.transb));
    /* An absent term needs no factor. */
    TRY(factors_take(transform.pointer_mode, transform.scale_type, a ? alpha : beta,
                     b ? beta : alpha, sum.factors));
    if (!sum.c_layout.rows || !sum.c_layout.columns || !sum.c_layout.batch)
        return CUBLAS_STATUS_SUCCESS;
    REQUIRE(c);
    return submit_routine(stream, ROUTINE("cublasLtMatrixTransform", run_sum, sum), false);
}
