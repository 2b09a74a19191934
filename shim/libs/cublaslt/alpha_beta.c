/* Takes alpha and beta according to cuBLASLt's pointer mode, and scales rows by a vector of them.
 * */
#include "shim/libs/cublaslt/alpha_beta.h"

#include "shim/libs/backend/openblas.h"

static struct lt_factor take_vector(struct libcall *call, enum element type, const void *pointer)
{
    libcall_require(call, pointer);
    return (struct lt_factor){scalar_of(type, 1), .of_rows = pointer};
}

void factors_take(struct libcall *call, cublasLtPointerMode_t mode, enum element type,
                  const void *alpha, const void *beta, struct lt_factor factors[2])
{
    if (call->status) /* `type` may not be valid */
        return;
    call->scalars_on_device = mode == CUBLASLT_POINTER_MODE_DEVICE;
    factors[0] = factors[1] = (struct lt_factor){.scalar.type = type};
    switch (mode) {
    case CUBLASLT_POINTER_MODE_HOST:
    case CUBLASLT_POINTER_MODE_DEVICE:
        factors[0].scalar = libcall_scalar(call, type, alpha);
        factors[1].scalar = libcall_scalar(call, type, beta);
        break;
    case CUBLASLT_POINTER_MODE_DEVICE_VECTOR:
        factors[0] = take_vector(call, type, alpha);
        factors[1] = take_vector(call, type, beta);
        break;
    case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO:
        factors[0] = take_vector(call, type, alpha);
        break;
    case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST:
        factors[1].scalar = libcall_scalar(call, type, beta);
        factors[0] = take_vector(call, type, alpha);
        break;
    default: libcall_fail(call, CUBLAS_STATUS_INVALID_VALUE);
    }
}

struct matrix factor_open(const struct lt_factor *factor, int64_t rows, size_t batch)
{
    if (!factor->of_rows)
        return (struct matrix){0};
    struct matrix many = {(void *)factor->of_rows, factor->scalar.type, .stride = factor->stride};
    return matrix_access(many, rows, 1, batch, ACCESS_READ);
}

void scale_rows(struct matrix values, struct matrix factors, int64_t rows, int64_t columns)
{
    for (int64_t i = 0; factors.start && i < rows; i++) {
        struct any_element factor;
        elements_convert(&factor, values.type, submatrix(factors, i, 0).start, factors.type, 1);
        BLAS(values.type, "scal", INT(columns), &factor, submatrix(values, i, 0).start,
             INT(values.transposed ? 1 : values.leading));
    }
}
