/* Level 3 on symmetric and Hermitian matrices. */
#include <complex.h>

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublas/fortran_call.h"

cublasStatus_t blas_symm(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                         int64_t m, int64_t n, const void *alpha, const void *a, int64_t lda,
                         const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc)
{
    int64_t order = side == CUBLAS_SIDE_LEFT ? m : n;
    struct forward call = forward_begin(name, handle, type, routine);
    call.operations = 2. * m * n * order;
    pass_letter(&call, side_letter(side));
    pass_letter(&call, fill_letter(uplo));
    pass_side(&call, m);
    pass_side(&call, n);
    pass_alpha(&call, type, alpha);
    pass_matrix(&call, a, order, order, lda, ACCESS_READ);
    pass_matrix(&call, b, m, n, ldb, ACCESS_READ);
    pass_beta(&call, type, beta);
    pass_matrix(&call, c, m, n, ldc, ACCESS_UPDATE);
    return forward_submit(&call);
}

/* A symmetric update takes either transposition for the plain one. 0 if it is not valid. */
static char update_letter(cublasOperation_t trans, enum symmetry symmetry)
{
    if (trans == CUBLAS_OP_C && symmetry == SYMMETRIC)
        return 'T';
    return trans == CUBLAS_OP_T && symmetry == HERMITIAN ? 0 : operation_letter(trans);
}

static struct forward begin_update(const char *name, cublasHandle_t handle, enum element type,
                                   const char *routine, cublasFillMode_t uplo, char trans,
                                   int64_t n, int64_t k)
{
    struct forward call = forward_begin(name, handle, type, routine);
    call.operations = (double)n * n * k;
    pass_letter(&call, fill_letter(uplo));
    pass_letter(&call, trans);
    pass_side(&call, n);
    pass_count(&call, k);
    return call;
}

cublasStatus_t blas_syrk(const char *name, enum element type, enum symmetry symmetry,
                         cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                         int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                         const void *beta, void *c, int64_t ldc)
{
    struct forward call = begin_update(name, handle, type, symmetry == HERMITIAN ? "herk" : "syrk",
                                       uplo, update_letter(trans, symmetry), n, k);
    bool plain = trans == CUBLAS_OP_N;
    pass_alpha(&call, factor_type(type, symmetry), alpha);
    pass_matrix(&call, a, plain ? n : k, plain ? k : n, lda, ACCESS_READ);
    pass_beta(&call, factor_type(type, symmetry), beta);
    pass_matrix(&call, c, n, n, ldc, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_syr2k(const char *name, enum element type, enum symmetry symmetry,
                          cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                          int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                          const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc)
{
    struct forward call =
        begin_update(name, handle, type, symmetry == HERMITIAN ? "her2k" : "syr2k", uplo,
                     update_letter(trans, symmetry), n, k);
    bool plain = trans == CUBLAS_OP_N;
    pass_alpha(&call, type, alpha);
    pass_matrix(&call, a, plain ? n : k, plain ? k : n, lda, ACCESS_READ);
    pass_matrix(&call, b, plain ? n : k, plain ? k : n, ldb, ACCESS_READ);
    pass_beta(&call, factor_type(type, symmetry), beta);
    pass_matrix(&call, c, n, n, ldc, ACCESS_UPDATE);
    return forward_submit(&call);
}

/* One triangle of a general product, which serves the updates that BLAS lacks. */
struct triangle {
    struct gemm gemm;
    struct scalar alpha, beta;
    bool upper;
    enum symmetry symmetry;
};

enum { STRIP = 128 };

static struct gemm part_of(struct gemm gemm, int64_t row, int64_t rows, int64_t column,
                           int64_t columns)
{
    gemm.m = rows;
    gemm.n = columns;
    gemm.a = matrix_from(gemm.a, row, 0);
    gemm.b = matrix_from(gemm.b, 0, column);
    gemm.d = matrix_from(gemm.d, row, column);
    return gemm;
}

/* The square on the diagonal is computed whole, aside, and half of it is added. */
static void update_square(const struct triangle *triangle, struct gemm square, struct matrix aside)
{
    struct matrix c = square.d;
    number beta = square.beta;
    square.d = aside;
    square.beta = 0;
    gemm_run(&square);
    for (int64_t j = 0; j < square.n; j++) {
        int64_t first = triangle->upper ? 0 : j, rows = triangle->upper ? j + 1 : square.n - j;
        matrix_add(matrix_from(c, first, j), beta, matrix_from(aside, first, j), 1, rows, 1);
        void *diagonal = matrix_from(c, j, j).start;
        if (triangle->symmetry == HERMITIAN)
            element_put(c.type, diagonal, creal(element_get(c.type, diagonal)));
    }
}

static void run_triangle(const void *arguments)
{
    const struct triangle *triangle = arguments;
    struct gemm whole = triangle->gemm;
    whole.alpha = scalar_value(&triangle->alpha);
    whole.beta = scalar_value(&triangle->beta);
    gemm_reach(&whole);
    void *aside = routine_scratch(STRIP * STRIP, element_size(whole.compute));
    for (int64_t j = 0; j < whole.n; j += STRIP) {
        int64_t width = MIN(whole.n - j, STRIP), below = j + width;
        struct gemm rest = triangle->upper ? part_of(whole, 0, j, j, width)
                                           : part_of(whole, below, whole.n - below, j, width);
        gemm_run(&rest);
        update_square(triangle, part_of(whole, j, width, j, width),
                      single(aside, whole.compute, STRIP));
    }
}

static cublasStatus_t update_triangle(const char *name, enum symmetry symmetry,
                                      cublasHandle_t handle, cublasFillMode_t uplo,
                                      cublasOperation_t trans, int64_t n, int64_t k,
                                      enum element alpha_type, const void *alpha, struct matrix a,
                                      struct matrix b, const void *beta, struct matrix c)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE(fill_letter(uplo) && update_letter(trans, symmetry));
    cublasOperation_t turned = symmetry == HERMITIAN ? CUBLAS_OP_C : CUBLAS_OP_T;
    struct triangle triangle = {
        .gemm = {.m = n,
                 .n = n,
                 .k = k,
                 .batch = 1,
                 .compute = c.type,
                 .a = trans == CUBLAS_OP_N ? a : operated(a, turned),
                 .b = trans == CUBLAS_OP_N ? operated(b, turned) : b,
                 .d = c},
        .upper = uplo == CUBLAS_FILL_MODE_UPPER,
        .symmetry = symmetry,
    };
    TRY(check_matrix(triangle.gemm.a, n, k));
    TRY(check_matrix(triangle.gemm.b, k, n));
    TRY(check_matrix(c, n, n));
    if (!n)
        return CUBLAS_STATUS_SUCCESS;
    TRY(take_scalar(&caller, &triangle.alpha, alpha_type, alpha));
    TRY(take_scalar(&caller, &triangle.beta, factor_type(c.type, symmetry), beta));
    return SUBMIT(caller, name, run_triangle, triangle);
}

cublasStatus_t blas_syrkx(const char *name, enum element type, enum symmetry symmetry,
                          cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                          int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                          const void *b, int64_t ldb, const void *beta, void *c, int64_t ldc)
{
    return update_triangle(name, symmetry, handle, uplo, trans, n, k, type, alpha,
                           single(a, type, lda), single(b, type, ldb), beta, single(c, type, ldc));
}

cublasStatus_t blas_syrk_ex(const char *name, enum symmetry symmetry, cublasHandle_t handle,
                            cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                            const void *alpha, const void *a, int a_type, int64_t lda,
                            const void *beta, void *c, int c_type, int64_t ldc)
{
    REQUIRE_SUPPORTED((a_type == CUDA_C_32F || a_type == CUDA_C_8I) && c_type == CUDA_C_32F);
    return update_triangle(name, symmetry, handle, uplo, trans, n, k,
                           factor_type(ELEMENT_C, symmetry), alpha, single(a, a_type, lda),
                           single(a, a_type, lda), beta, single(c, c_type, ldc));
}
