/* General products, of two matrices or of a matrix and a vector, alone and in batches. */
#include <stdlib.h>

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublas/arguments.h"

struct product {
    struct gemm gemm;
    struct scalar alpha, beta;
    bool x_backwards, y_backwards;
    const char *name;
    struct workspace workspace;
};

/* A vector with a negative increment begins at its highest address. */
static void turn_round(struct matrix *vectors, int64_t length, size_t batch)
{
    void **starts = vectors->listed ? vectors->start : &vectors->start;
    for (size_t i = 0; i < (vectors->listed ? batch : 1); i++)
        starts[i] = element_at(vectors->type, starts[i], (length - 1) * vectors->leading);
    vectors->leading = -vectors->leading;
}

static void run_product(const void *arguments)
{
    const struct product *product = arguments;
    struct gemm gemm = product->gemm;
    workspace_use(product->name, product->workspace);
    gemm.alpha = scalar_value(&product->alpha);
    gemm.beta = scalar_value(&product->beta);
    gemm_reach(&gemm);
    if (product->x_backwards && gemm.alpha != 0)
        turn_round(&gemm.b, gemm.k, gemm.batch);
    if (product->y_backwards)
        turn_round(&gemm.d, gemm.m, gemm.batch);
    gemm_run(&gemm);
}

/* Takes the scalars, in the type that the product is to be computed in. */
static cublasStatus_t submit_product(const char *name, const struct caller *caller,
                                     struct product *product, const void *alpha, const void *beta)
{
    const struct gemm *gemm = &product->gemm;
    if (!gemm->m || !gemm->n || !gemm->batch)
        return CUBLAS_STATUS_SUCCESS;
    TRY(take_scalar(caller, &product->alpha, gemm->compute, alpha));
    TRY(take_scalar(caller, &product->beta, gemm->compute, beta));
    REQUIRE(gemm->d.start);
    product->name = name;
    product->workspace = workspace_of(caller, (double)gemm->m * gemm->n);
    return SUBMIT(*caller, name, run_product, *product);
}

/* What every form of gemm is given. */
struct operands {
    cublasOperation_t transa, transb;
    int64_t m, n, k;
    const void *alpha;
    struct matrix a, b;
    const void *beta;
    struct matrix c;
    int64_t batch;
};

static cublasStatus_t describe_gemm(const struct operands *given, cublasComputeType_t compute,
                                    struct gemm *gemm)
{
    REQUIRE(is_operation(given->transa) && is_operation(given->transb) && given->batch >= 0);
    *gemm = (struct gemm){.m = given->m,
                          .n = given->n,
                          .k = given->k,
                          .batch = given->batch,
                          .a = operated(given->a, given->transa),
                          .b = operated(given->b, given->transb),
                          .d = given->c};
    TRY(check_matrix(gemm->a, gemm->m, gemm->k));
    TRY(check_matrix(gemm->b, gemm->k, gemm->n));
    TRY(check_matrix(gemm->d, gemm->m, gemm->n));
    REQUIRE_SUPPORTED(gemm->a.type == gemm->b.type &&
                      find_scale_type(compute, gemm->a.type, gemm->d.type, &gemm->compute));
    uint64_t offsets =
        gemm->a.leading | gemm->b.leading | (uintptr_t)gemm->a.start | (uintptr_t)gemm->b.start;
    REQUIRE_SUPPORTED(gemm->compute != ELEMENT_I32 || offsets % 4 == 0);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t multiply(const char *name, cublasHandle_t handle, struct operands given,
                               cublasComputeType_t compute, cublasGemmAlgo_t algorithm)
{
    struct caller caller;
    struct product product = {0};
    TRY(caller_of(handle, &caller));
    REQUIRE(
        (algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
        (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP) ||
        algorithm == CUBLAS_GEMM_AUTOTUNE);
    TRY(describe_gemm(&given, compute, &product.gemm));
    return submit_product(name, &caller, &product, given.alpha, given.beta);
}

cublasStatus_t blas_gemm_ex(const char *name, cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int64_t m, int64_t n, int64_t k,
                            const void *alpha, const void *a, int a_type, int64_t lda,
                            const void *b, int b_type, int64_t ldb, const void *beta, void *c,
                            int c_type, int64_t ldc, int compute, cublasGemmAlgo_t algorithm)
{
    return multiply(name, handle,
                    (struct operands){transa, transb, m, n, k, alpha, single(a, a_type, lda),
                                      single(b, b_type, ldb), beta, single(c, c_type, ldc), 1},
                    compute, algorithm);
}

cublasStatus_t blas_gemm_listed_ex(const char *name, cublasHandle_t handle,
                                   cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                   int64_t n, int64_t k, const void *alpha, const void *a,
                                   int a_type, int64_t lda, const void *b, int b_type, int64_t ldb,
                                   const void *beta, const void *c, int c_type, int64_t ldc,
                                   int64_t batch, int compute, cublasGemmAlgo_t algorithm)
{
    return multiply(name, handle,
                    (struct operands){transa, transb, m, n, k, alpha, listed(a, a_type, lda),
                                      listed(b, b_type, ldb), beta, listed(c, c_type, ldc), batch},
                    compute, algorithm);
}

cublasStatus_t blas_gemm_strided_ex(const char *name, cublasHandle_t handle,
                                    cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *a,
                                    int a_type, int64_t lda, int64_t a_stride, const void *b,
                                    int b_type, int64_t ldb, int64_t b_stride, const void *beta,
                                    void *c, int c_type, int64_t ldc, int64_t c_stride,
                                    int64_t batch, int compute, cublasGemmAlgo_t algorithm)
{
    return multiply(name, handle,
                    (struct operands){transa, transb, m, n, k, alpha,
                                      strided(a, a_type, lda, a_stride),
                                      strided(b, b_type, ldb, b_stride), beta,
                                      strided(c, c_type, ldc, c_stride), batch},
                    compute, algorithm);
}

/* The forms with a type in their name compute in it, which is how programs once named one. */

cublasStatus_t blas_gemm(const char *name, enum element type, cublasHandle_t handle,
                         cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
                         int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                         int64_t ldb, const void *beta, void *c, int64_t ldc)
{
    return blas_gemm_ex(name, handle, transa, transb, m, n, k, alpha, a, type, lda, b, type, ldb,
                        beta, c, type, ldc, type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_mixed(const char *name, enum element type, cublasHandle_t handle,
                               cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void *alpha, const void *a, int a_type,
                               int64_t lda, const void *b, int b_type, int64_t ldb,
                               const void *beta, void *c, int c_type, int64_t ldc)
{
    REQUIRE_SUPPORTED(element_is_complex(c_type) == element_is_complex(type));
    return blas_gemm_ex(name, handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type,
                        ldb, beta, c, c_type, ldc, type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_listed(const char *name, enum element type, cublasHandle_t handle,
                                cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda,
                                const void *b, int64_t ldb, const void *beta, const void *c,
                                int64_t ldc, int64_t batch)
{
    return blas_gemm_listed_ex(name, handle, transa, transb, m, n, k, alpha, a, type, lda, b, type,
                               ldb, beta, c, type, ldc, batch, type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_strided(const char *name, enum element type, cublasHandle_t handle,
                                 cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                 int64_t n, int64_t k, const void *alpha, const void *a,
                                 int64_t lda, int64_t a_stride, const void *b, int64_t ldb,
                                 int64_t b_stride, const void *beta, void *c, int64_t ldc,
                                 int64_t c_stride, int64_t batch)
{
    return blas_gemm_strided_ex(name, handle, transa, transb, m, n, k, alpha, a, type, lda,
                                a_stride, b, type, ldb, b_stride, beta, c, type, ldc, c_stride,
                                batch, type, CUBLAS_GEMM_DEFAULT);
}

static int64_t size_at(const void *sizes, size_t width, int64_t index)
{
    return width == sizeof(int) ? ((const int *)sizes)[index] : ((const int64_t *)sizes)[index];
}

/* The host's arrays of sizes hold integers of `width` bytes. */
cublasStatus_t blas_gemm_grouped_ex(const char *name, size_t width, cublasHandle_t handle,
                                    const cublasOperation_t *transa,
                                    const cublasOperation_t *transb, const void *m, const void *n,
                                    const void *k, const void *alpha, const void *a, int a_type,
                                    const void *lda, const void *b, int b_type, const void *ldb,
                                    const void *beta, const void *c, int c_type, const void *ldc,
                                    int64_t groups, const void *batch, int compute)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE(groups == 0 || (groups > 0 && transa && transb && m && n && k && lda && ldb && ldc &&
                            batch && alpha && beta));
    REQUIRE_SUPPORTED(!caller.scalars_on_device);
    /* No group runs unless all are valid. */
    for (int submitting = false; submitting <= true; submitting++)
        for (int64_t i = 0, first = 0; i < groups; first += size_at(batch, width, i++)) {
            struct operands given = {
                .transa = transa[i],
                .transb = transb[i],
                .m = size_at(m, width, i),
                .n = size_at(n, width, i),
                .k = size_at(k, width, i),
                .a = listed((void *const *)a + first, a_type, size_at(lda, width, i)),
                .b = listed((void *const *)b + first, b_type, size_at(ldb, width, i)),
                .c = listed((void *const *)c + first, c_type, size_at(ldc, width, i)),
                .batch = size_at(batch, width, i),
            };
            struct product product = {0};
            TRY(describe_gemm(&given, compute, &product.gemm));
            enum element scale = product.gemm.compute;
            if (submitting)
                TRY(submit_product(name, &caller, &product, element_at(scale, alpha, i),
                                   element_at(scale, beta, i)));
        }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_gemm_grouped(const char *name, enum element type, size_t width,
                                 cublasHandle_t handle, const cublasOperation_t *transa,
                                 const cublasOperation_t *transb, const void *m, const void *n,
                                 const void *k, const void *alpha, const void *a, const void *lda,
                                 const void *b, const void *ldb, const void *beta, const void *c,
                                 const void *ldc, int64_t groups, const void *batch)
{
    return blas_gemm_grouped_ex(name, width, handle, transa, transb, m, n, k, alpha, a, type, lda,
                                b, type, ldb, beta, c, type, ldc, groups, batch, type);
}

/* Given with its increment as the leading dimension. */
static struct matrix as_column(struct matrix vector, int64_t length)
{
    vector.transposed = vector.leading != 1;
    vector.leading = vector.transposed ? labs(vector.leading) : length;
    return vector;
}

static cublasStatus_t multiply_vector(const char *name, cublasHandle_t handle,
                                      cublasOperation_t trans, int64_t m, int64_t n,
                                      const void *alpha, struct matrix a, struct matrix x,
                                      const void *beta, struct matrix y, int64_t batch)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE(is_operation(trans) && x.leading && y.leading && batch >= 0);
    TRY(check_matrix(a, m, n));
    TRY(check_fits_int(x.leading));
    TRY(check_fits_int(y.leading));
    int64_t rows = trans == CUBLAS_OP_N ? m : n, columns = trans == CUBLAS_OP_N ? n : m;
    struct product product = {
        .gemm = {.m = rows,
                 .n = 1,
                 .k = columns,
                 .batch = columns ? batch : 0, /* unlike gemm, this then leaves y unscaled */
                 .compute = element_native(a.type),
                 .a = operated(a, trans),
                 .b = as_column(x, columns),
                 .d = as_column(y, rows)},
        .x_backwards = x.leading < 0,
        .y_backwards = y.leading < 0,
    };
    return submit_product(name, &caller, &product, alpha, beta);
}

cublasStatus_t blas_gemv(const char *name, enum element type, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy)
{
    return multiply_vector(name, handle, trans, m, n, alpha, single(a, type, lda),
                           single(x, type, incx), beta, single(y, type, incy), 1);
}

cublasStatus_t blas_gemv_listed(const char *name, enum element type, enum element y_type,
                                cublasHandle_t handle, cublasOperation_t trans, int64_t m,
                                int64_t n, const void *alpha, const void *a, int64_t lda,
                                const void *x, int64_t incx, const void *beta, const void *y,
                                int64_t incy, int64_t batch)
{
    return multiply_vector(name, handle, trans, m, n, alpha, listed(a, type, lda),
                           listed(x, type, incx), beta, listed(y, y_type, incy), batch);
}

cublasStatus_t blas_gemv_strided(const char *name, enum element type, enum element y_type,
                                 cublasHandle_t handle, cublasOperation_t trans, int64_t m,
                                 int64_t n, const void *alpha, const void *a, int64_t lda,
                                 int64_t a_stride, const void *x, int64_t incx, int64_t x_stride,
                                 const void *beta, void *y, int64_t incy, int64_t y_stride,
                                 int64_t batch)
{
    return multiply_vector(name, handle, trans, m, n, alpha, strided(a, type, lda, a_stride),
                           strided(x, type, incx, x_stride), beta,
                           strided(y, y_type, incy, y_stride), batch);
}
