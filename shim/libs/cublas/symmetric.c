/* BLAS level 3 on symmetric and Hermitian matrices: symm, syrk, syr2k and their relatives. */
#include <complex.h>

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublas/fortran_call.h"

cublasStatus_t blas_symm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, int64_t m, int64_t n,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc)
{
    int64_t order = side == CUBLAS_SIDE_LEFT ? m : n;
    struct fortran_call fortran =
        fortran_begin(overload, handle, overload->hermitian ? "hemm" : "symm");
    fortran.operations = 2. * m * n * order;
    pass_letter(&fortran, side_letter(side));
    pass_letter(&fortran, fill_letter(uplo));
    pass_dimension(&fortran, m);
    pass_dimension(&fortran, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_matrix(&fortran, a, order, order, lda, ACCESS_READ);
    pass_matrix(&fortran, b, m, n, ldb, ACCESS_READ);
    pass_beta(&fortran, overload->type, beta);
    pass_matrix(&fortran, c, m, n, ldc, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

/* Fortran's letter for the `trans` of a rank-k update, or 0 if it is not valid. A symmetric update
 * treats the conjugate transpose as the plain one. */
static char update_letter(cublasOperation_t trans, bool hermitian)
{
    if (trans == CUBLAS_OP_C && !hermitian)
        return 'T';
    return trans == CUBLAS_OP_T && hermitian ? 0 : operation_letter(trans);
}

static struct fortran_call begin_update(const struct blas_overload *overload, cublasHandle_t handle,
                                        const char *routine, cublasFillMode_t uplo, char trans,
                                        int64_t n, int64_t k)
{
    struct fortran_call fortran = fortran_begin(overload, handle, routine);
    fortran.operations = (double)n * n * k;
    pass_letter(&fortran, fill_letter(uplo));
    pass_letter(&fortran, trans);
    pass_dimension(&fortran, n);
    pass_count(&fortran, k);
    return fortran;
}

cublasStatus_t blas_syrk(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *beta, void *c,
                         int64_t ldc)
{
    struct fortran_call fortran =
        begin_update(overload, handle, overload->hermitian ? "herk" : "syrk", uplo,
                     update_letter(trans, overload->hermitian), n, k);
    bool plain = trans == CUBLAS_OP_N;
    pass_alpha(&fortran, factor_type(overload->type, overload->hermitian), alpha);
    pass_matrix(&fortran, a, plain ? n : k, plain ? k : n, lda, ACCESS_READ);
    pass_beta(&fortran, factor_type(overload->type, overload->hermitian), beta);
    pass_matrix(&fortran, c, n, n, ldc, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_syr2k(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                          const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                          const void *beta, void *c, int64_t ldc)
{
    struct fortran_call fortran =
        begin_update(overload, handle, overload->hermitian ? "her2k" : "syr2k", uplo,
                     update_letter(trans, overload->hermitian), n, k);
    bool plain = trans == CUBLAS_OP_N;
    pass_alpha(&fortran, overload->type, alpha);
    pass_matrix(&fortran, a, plain ? n : k, plain ? k : n, lda, ACCESS_READ);
    pass_matrix(&fortran, b, plain ? n : k, plain ? k : n, ldb, ACCESS_READ);
    pass_beta(&fortran, factor_type(overload->type, overload->hermitian), beta);
    pass_matrix(&fortran, c, n, n, ldc, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

/* Computes one triangle of a general product, in strips of columns. It serves syrkx and the `Ex`
 * forms, which BLAS lacks. */
struct triangle {
    struct gemm gemm;
    struct scalar alpha, beta;
    bool upper;
    bool hermitian;
};

enum { STRIP = 128 };

static struct gemm part_of(struct gemm gemm, int64_t row, int64_t rows, int64_t column,
                           int64_t columns)
{
    gemm.m = rows;
    gemm.n = columns;
    gemm.a = submatrix(gemm.a, row, 0);
    gemm.b = submatrix(gemm.b, 0, column);
    gemm.d = submatrix(gemm.d, row, column);
    return gemm;
}

/* A square block on the diagonal is computed whole into `scratch`, and one triangle of it is added
 * to C. */
static void update_square(const struct triangle *triangle, struct gemm square,
                          struct matrix scratch)
{
    struct matrix c = square.d;
    number beta = square.beta;
    square.d = scratch;
    square.beta = 0;
    gemm_run(&square);
    for (int64_t j = 0; j < square.n; j++) {
        int64_t first = triangle->upper ? 0 : j, rows = triangle->upper ? j + 1 : square.n - j;
        matrix_add(submatrix(c, first, j), beta, submatrix(scratch, first, j), 1, rows, 1);
        void *diagonal = submatrix(c, j, j).start;
        if (triangle->hermitian)
            element_put(c.type, diagonal, creal(element_get(c.type, diagonal)));
    }
}

static void run_triangle(const void *arguments)
{
    const struct triangle *triangle = arguments;
    struct gemm whole = triangle->gemm;
    whole.alpha = scalar_value(&triangle->alpha);
    whole.beta = scalar_value(&triangle->beta);
    gemm_access(&whole);
    void *scratch = routine_scratch(STRIP * STRIP, element_size(whole.compute));
    for (int64_t j = 0; j < whole.n; j += STRIP) {
        int64_t width = MIN(whole.n - j, STRIP), below = j + width;
        struct gemm rest = triangle->upper ? part_of(whole, 0, j, j, width)
                                           : part_of(whole, below, whole.n - below, j, width);
        gemm_run(&rest);
        update_square(triangle, part_of(whole, j, width, j, width),
                      single_matrix(scratch, whole.compute, STRIP));
    }
}

static cublasStatus_t update_triangle(struct libcall *call, bool hermitian, cublasFillMode_t uplo,
                                      cublasOperation_t trans, int64_t n, int64_t k,
                                      enum element alpha_type, const void *alpha, struct matrix a,
                                      struct matrix b, const void *beta, struct matrix c)
{
    libcall_require(call, fill_letter(uplo) && update_letter(trans, hermitian));
    cublasOperation_t transpose = hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
    struct triangle triangle = {
        .gemm = {.m = n,
                 .n = n,
                 .k = k,
                 .batch = 1,
                 .compute = c.type,
                 .a = trans == CUBLAS_OP_N ? a : apply_operation(a, transpose),
                 .b = trans == CUBLAS_OP_N ? apply_operation(b, transpose) : b,
                 .d = c},
        .upper = uplo == CUBLAS_FILL_MODE_UPPER,
        .hermitian = hermitian,
    };
    check_matrix(call, triangle.gemm.a, n, k);
    check_matrix(call, triangle.gemm.b, k, n);
    check_matrix(call, c, n, n);
    if (!n)
        return call->status;
    triangle.alpha = libcall_scalar(call, alpha_type, alpha);
    triangle.beta = libcall_scalar(call, factor_type(c.type, hermitian), beta);
    return libcall_submit(call, run_triangle, &triangle, sizeof triangle);
}

cublasStatus_t blas_syrkx(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                          const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                          const void *beta, void *c, int64_t ldc)
{
    const enum element type = overload->type;
    struct libcall call = begin_call(overload, handle);
    return update_triangle(&call, overload->hermitian, uplo, trans, n, k, type, alpha,
                           single_matrix(a, type, lda), single_matrix(b, type, ldb), beta,
                           single_matrix(c, type, ldc));
}

cublasStatus_t blas_syrk_ex(const struct blas_overload *overload, cublasHandle_t handle,
                            cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                            const void *alpha, const void *a, int a_type, int64_t lda,
                            const void *beta, void *c, int c_type, int64_t ldc)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    libcall_require_supported(&call, (a_type == CUDA_C_32F || a_type == CUDA_C_8I) &&
                                         c_type == CUDA_C_32F);
    take_handle(&call, handle);
    return update_triangle(&call, overload->hermitian, uplo, trans, n, k,
                           factor_type(ELEMENT_C, overload->hermitian), alpha,
                           single_matrix(a, a_type, lda), single_matrix(a, a_type, lda), beta,
                           single_matrix(c, c_type, ldc));
}
