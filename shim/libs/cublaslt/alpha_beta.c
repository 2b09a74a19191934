#include "shim/libs/cublaslt/alpha_beta.h"

#include "shim/libs/backend/blas.h"

static cublasStatus_t take_rows(struct factor *factor, enum element type, const void *pointer)
{
    REQUIRE(pointer);
    *factor = (struct factor){scalar_of(type, 1), .of_rows = pointer};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t factors_take(cublasLtPointerMode_t mode, enum element type, const void *alpha,
                            const void *beta, struct factor factors[2])
{
    const bool on_device = mode == CUBLASLT_POINTER_MODE_DEVICE;
    factors[0] = factors[1] = (struct factor){.scalar.type = type};
    switch (mode) {
    case CUBLASLT_POINTER_MODE_HOST:
    case CUBLASLT_POINTER_MODE_DEVICE:
        REQUIRE(scalar_take(&factors[0].scalar, type, alpha, on_device) &&
                scalar_take(&factors[1].scalar, type, beta, on_device));
        return CUBLAS_STATUS_SUCCESS;
    case CUBLASLT_POINTER_MODE_DEVICE_VECTOR:
        TRY(take_rows(&factors[0], type, alpha));
        return take_rows(&factors[1], type, beta);
    case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO:
        return take_rows(&factors[0], type, alpha);
    case CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST:
        REQUIRE(scalar_take(&factors[1].scalar, type, beta, false));
        return take_rows(&factors[0], type, alpha);
    default: return CUBLAS_STATUS_INVALID_VALUE;
    }
}

struct matrix factor_open(const struct factor *factor, int64_t rows, size_t batch)
{
    if (!factor->of_rows)
        return (struct matrix){0};
    struct matrix many = {(void *)factor->of_rows, factor->scalar.type, .stride = factor->stride};
    return matrix_reach(many, rows, 1, batch, ACCESS_READ);
}

void scale_rows(struct matrix values, struct matrix factors, int64_t rows, int64_t columns)
{
    for (int64_t i = 0; factors.start && i < rows; i++) {
        struct any_element factor;
        elements_convert(&factor, values.type, matrix_from(factors, i, 0).start, factors.type, 1);
        BLAS(values.type, "scal", INT(columns), &factor, matrix_from(values, i, 0).start,
             INT(values.transposed ? 1 : values.leading));
    }
}
