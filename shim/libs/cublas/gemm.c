/* cuBLAS's general products, gemm and gemv, alone and in batches of every form. They all become a
 * `struct gemm` for the back end. */
#include <stdlib.h>

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublas/arguments.h"

/* cuBLAS multiplies 8-bit integers only if their addresses and leading dimensions are multiples of
 * this. */
enum { INT8_ALIGNMENT = 4 };

struct product {
    struct gemm gemm;
    struct scalar alpha, beta;
    bool x_backwards, y_backwards;
};

/* A vector with a negative increment begins at its highest address. */
static void reverse_vectors(struct matrix *vectors, int64_t length, size_t batch)
{
    void **starts = vectors->is_pointer_array ? vectors->start : &vectors->start;
    for (size_t i = 0; i < (vectors->is_pointer_array ? batch : 1); i++)
        starts[i] = element_at(vectors->type, starts[i], (length - 1) * vectors->leading);
    vectors->leading = -vectors->leading;
}

static void run_product(const void *arguments)
{
    const struct product *product = arguments;
    struct gemm gemm = product->gemm;
    gemm.alpha = scalar_value(&product->alpha);
    gemm.beta = scalar_value(&product->beta);
    gemm_access(&gemm);
    if (product->x_backwards && gemm.alpha != 0)
        reverse_vectors(&gemm.b, gemm.k, gemm.batch);
    if (product->y_backwards)
        reverse_vectors(&gemm.d, gemm.m, gemm.batch);
    gemm_run(&gemm);
}

/* Takes alpha and beta, in the type that the product is computed in, and submits the product. */
static cublasStatus_t submit_product(struct libcall *call, cublasHandle_t handle,
                                     struct product *product, const void *alpha, const void *beta)
{
    const struct gemm *gemm = &product->gemm;
    if (call->status || !gemm->m || !gemm->n || !gemm->batch)
        return call->status;
    product->alpha = libcall_scalar(call, gemm->compute, alpha);
    product->beta = libcall_scalar(call, gemm->compute, beta);
    libcall_require(call, gemm->d.start);
    take_workspace(call, handle, (double)gemm->m * gemm->n);
    return libcall_submit(call, run_product, product, sizeof *product);
}

/* The arguments that every form of gemm has. */
struct operands {
    cublasOperation_t transa, transb;
    int64_t m, n, k;
    const void *alpha;
    struct matrix a, b;
    const void *beta;
    struct matrix c;
    int64_t batch;
};

static void describe_gemm(struct libcall *call, const struct operands *given,
                          cublasComputeType_t compute, struct gemm *gemm)
{
    libcall_require(call, is_operation(given->transa) && is_operation(given->transb) &&
                              given->batch >= 0);
    *gemm = (struct gemm){.m = given->m,
                          .n = given->n,
                          .k = given->k,
                          .batch = given->batch,
                          .a = apply_operation(given->a, given->transa),
                          .b = apply_operation(given->b, given->transb),
                          .d = given->c};
    check_matrix(call, gemm->a, gemm->m, gemm->k);
    check_matrix(call, gemm->b, gemm->k, gemm->n);
    check_matrix(call, gemm->d, gemm->m, gemm->n);
    libcall_require_supported(
        call, gemm->a.type == gemm->b.type &&
                  find_scale_type(compute, gemm->a.type, gemm->d.type, &gemm->compute));
    uint64_t offsets =
        gemm->a.leading | gemm->b.leading | (uintptr_t)gemm->a.start | (uintptr_t)gemm->b.start;
    libcall_require_supported(call, gemm->compute != ELEMENT_I32 || offsets % INT8_ALIGNMENT == 0);
}

static cublasStatus_t multiply(const struct blas_overload *overload, cublasHandle_t handle,
                               struct operands given, cublasComputeType_t compute,
                               cublasGemmAlgo_t algorithm)
{
    struct libcall call = begin_call(overload, handle);
    struct product product = {0};
    libcall_require(&call, (algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
                               (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP &&
                                algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP) ||
                               algorithm == CUBLAS_GEMM_AUTOTUNE);
    describe_gemm(&call, &given, compute, &product.gemm);
    return submit_product(&call, handle, &product, given.alpha, given.beta);
}

cublasStatus_t blas_gemm_ex(const struct blas_overload *overload, cublasHandle_t handle,
                            cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                            int64_t n, int64_t k, const void *alpha, const void *a, int a_type,
                            int64_t lda, const void *b, int b_type, int64_t ldb, const void *beta,
                            void *c, int c_type, int64_t ldc, int compute,
                            cublasGemmAlgo_t algorithm)
{
    return multiply(overload, handle,
                    (struct operands){transa, transb, m, n, k, alpha, single_matrix(a, a_type, lda),
                                      single_matrix(b, b_type, ldb), beta,
                                      single_matrix(c, c_type, ldc), 1},
                    compute, algorithm);
}

cublasStatus_t blas_gemm_batched_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *a,
                                    int a_type, int64_t lda, const void *b, int b_type, int64_t ldb,
                                    const void *beta, const void *c, int c_type, int64_t ldc,
                                    int64_t batch, int compute, cublasGemmAlgo_t algorithm)
{
    return multiply(overload, handle,
                    (struct operands){transa, transb, m, n, k, alpha, pointer_batch(a, a_type, lda),
                                      pointer_batch(b, b_type, ldb), beta,
                                      pointer_batch(c, c_type, ldc), batch},
                    compute, algorithm);
}

cublasStatus_t blas_gemm_strided_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *a,
                                    int a_type, int64_t lda, int64_t a_stride, const void *b,
                                    int b_type, int64_t ldb, int64_t b_stride, const void *beta,
                                    void *c, int c_type, int64_t ldc, int64_t c_stride,
                                    int64_t batch, int compute, cublasGemmAlgo_t algorithm)
{
    return multiply(overload, handle,
                    (struct operands){transa, transb, m, n, k, alpha,
                                      strided_batch(a, a_type, lda, a_stride),
                                      strided_batch(b, b_type, ldb, b_stride), beta,
                                      strided_batch(c, c_type, ldc, c_stride), batch},
                    compute, algorithm);
}

/* The forms with a type in their name compute in that type. They pass it as the compute type, as
 * programs did before CUDA 11. */

cublasStatus_t blas_gemm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
                         int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                         int64_t ldb, const void *beta, void *c, int64_t ldc)
{
    const enum element type = overload->type;
    return blas_gemm_ex(overload, handle, transa, transb, m, n, k, alpha, a, type, lda, b, type,
                        ldb, beta, c, type, ldc, type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_mixed(const struct blas_overload *overload, cublasHandle_t handle,
                               cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void *alpha, const void *a, int a_type,
                               int64_t lda, const void *b, int b_type, int64_t ldb,
                               const void *beta, void *c, int c_type, int64_t ldc)
{
    if (element_is_complex(c_type) != element_is_complex(overload->type))
        return NVIDIA_REFUSES_TOO(CUBLAS_STATUS_NOT_SUPPORTED);
    return blas_gemm_ex(overload, handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type,
                        ldb, beta, c, c_type, ldc, overload->type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                 int64_t n, int64_t k, const void *alpha, const void *a,
                                 int64_t lda, const void *b, int64_t ldb, const void *beta,
                                 const void *c, int64_t ldc, int64_t batch)
{
    const enum element type = overload->type;
    return blas_gemm_batched_ex(overload, handle, transa, transb, m, n, k, alpha, a, type, lda, b,
                                type, ldb, beta, c, type, ldc, batch, type, CUBLAS_GEMM_DEFAULT);
}

cublasStatus_t blas_gemm_strided(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                 int64_t n, int64_t k, const void *alpha, const void *a,
                                 int64_t lda, int64_t a_stride, const void *b, int64_t ldb,
                                 int64_t b_stride, const void *beta, void *c, int64_t ldc,
                                 int64_t c_stride, int64_t batch)
{
    const enum element type = overload->type;
    return blas_gemm_strided_ex(overload, handle, transa, transb, m, n, k, alpha, a, type, lda,
                                a_stride, b, type, ldb, b_stride, beta, c, type, ldc, c_stride,
                                batch, type, CUBLAS_GEMM_DEFAULT);
}

static int64_t size_at(const void *sizes, size_t width, int64_t index)
{
    return width == sizeof(int) ? ((const int *)sizes)[index] : ((const int64_t *)sizes)[index];
}

/* The arrays of sizes are in host memory. Their integers have 32 or 64 bits, as the overload says.
 */
cublasStatus_t blas_gemm_grouped_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    const cublasOperation_t *transa,
                                    const cublasOperation_t *transb, const void *m, const void *n,
                                    const void *k, const void *alpha, const void *a, int a_type,
                                    const void *lda, const void *b, int b_type, const void *ldb,
                                    const void *beta, const void *c, int c_type, const void *ldc,
                                    int64_t groups, const void *batch, int compute)
{
    const size_t width = overload->index_bytes;
    struct libcall call = begin_call(overload, handle);
    TRY(call.status);
    REQUIRE(groups == 0 || (groups > 0 && transa && transb && m && n && k && lda && ldb && ldc &&
                            batch && alpha && beta));
    libcall_require_supported(&call, !call.scalars_on_device);
    /* No group runs unless all are valid. */
    for (int submitting = false; submitting <= true; submitting++)
        for (int64_t i = 0, first = 0; i < groups && !call.status;
             first += size_at(batch, width, i++)) {
            struct operands given = {
                .transa = transa[i],
                .transb = transb[i],
                .m = size_at(m, width, i),
                .n = size_at(n, width, i),
                .k = size_at(k, width, i),
                .a = pointer_batch((void *const *)a + first, a_type, size_at(lda, width, i)),
                .b = pointer_batch((void *const *)b + first, b_type, size_at(ldb, width, i)),
                .c = pointer_batch((void *const *)c + first, c_type, size_at(ldc, width, i)),
                .batch = size_at(batch, width, i),
            };
            struct product product = {0};
            describe_gemm(&call, &given, compute, &product.gemm);
            enum element scale = product.gemm.compute;
            if (submitting)
                submit_product(&call, handle, &product, element_at(scale, alpha, i),
                               element_at(scale, beta, i));
        }
    return call.status;
}

cublasStatus_t blas_gemm_grouped(const struct blas_overload *overload, cublasHandle_t handle,
                                 const cublasOperation_t *transa, const cublasOperation_t *transb,
                                 const void *m, const void *n, const void *k, const void *alpha,
                                 const void *a, const void *lda, const void *b, const void *ldb,
                                 const void *beta, const void *c, const void *ldc, int64_t groups,
                                 const void *batch)
{
    const enum element type = overload->type;
    return blas_gemm_grouped_ex(overload, handle, transa, transb, m, n, k, alpha, a, type, lda, b,
                                type, ldb, beta, c, type, ldc, groups, batch, type);
}

/* Views a vector, whose increment is in `leading`, as a matrix of one column. */
static struct matrix as_column(struct matrix vector, int64_t length)
{
    vector.transposed = vector.leading != 1;
    vector.leading = vector.transposed ? labs(vector.leading) : length;
    return vector;
}

static cublasStatus_t multiply_vector(const struct blas_overload *overload, cublasHandle_t handle,
                                      cublasOperation_t trans, int64_t m, int64_t n,
                                      const void *alpha, struct matrix a, struct matrix x,
                                      const void *beta, struct matrix y, int64_t batch)
{
    struct libcall call = begin_call(overload, handle);
    libcall_require(&call, is_operation(trans) && x.leading && y.leading && batch >= 0);
    check_matrix(&call, a, m, n);
    check_fits_int(&call, x.leading);
    check_fits_int(&call, y.leading);
    TRY(call.status);
    int64_t rows = trans == CUBLAS_OP_N ? m : n, columns = trans == CUBLAS_OP_N ? n : m;
    struct product product = {
        .gemm = {.m = rows,
                 .n = 1,
                 .k = columns,
                 .batch = columns ? batch : 0, /* unlike gemm, an empty gemv leaves y unscaled */
                 .compute = element_blas_type(a.type),
                 .a = apply_operation(a, trans),
                 .b = as_column(x, columns),
                 .d = as_column(y, rows)},
        .x_backwards = x.leading < 0,
        .y_backwards = y.leading < 0,
    };
    return submit_product(&call, handle, &product, alpha, beta);
}

cublasStatus_t blas_gemv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy)
{
    return multiply_vector(
        overload, handle, trans, m, n, alpha, single_matrix(a, overload->type, lda),
        single_matrix(x, overload->type, incx), beta, single_matrix(y, overload->type, incy), 1);
}

cublasStatus_t blas_gemv_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                                 const void *a, int64_t lda, const void *x, int64_t incx,
                                 const void *beta, const void *y, int64_t incy, int64_t batch)
{
    return multiply_vector(overload, handle, trans, m, n, alpha,
                           pointer_batch(a, overload->type, lda),
                           pointer_batch(x, overload->type, incx), beta,
                           pointer_batch(y, overload->output_type, incy), batch);
}

cublasStatus_t blas_gemv_strided(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                                 const void *a, int64_t lda, int64_t a_stride, const void *x,
                                 int64_t incx, int64_t x_stride, const void *beta, void *y,
                                 int64_t incy, int64_t y_stride, int64_t batch)
{
    return multiply_vector(overload, handle, trans, m, n, alpha,
                           strided_batch(a, overload->type, lda, a_stride),
                           strided_batch(x, overload->type, incx, x_stride), beta,
                           strided_batch(y, overload->output_type, incy, y_stride), batch);
}
