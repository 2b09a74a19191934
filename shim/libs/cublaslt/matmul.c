#include "shim/libs/cublaslt/matmul.h"

#include "shim/libs/cublaslt/alpha_beta.h"
#include "shim/libs/cublaslt/epilogue.h"
#include "shim/libs/cublaslt/layout.h"

static bool is_8_bit_float(enum element type)
{
    return type == ELEMENT_E4M3 || type == ELEMENT_E5M2;
}

bool matmul_has_types(cublasComputeType_t compute, enum element scale, enum element a,
                      enum element b, enum element c, enum element d)
{
    enum element usual;
    if (is_8_bit_float(a)) {
        bool c_is_short = c == ELEMENT_F16 || c == ELEMENT_BF16;
        return is_8_bit_float(b) && (a == ELEMENT_E4M3 || b == ELEMENT_E4M3) &&
               scale == ELEMENT_F32 && find_scale_type(compute, scale, scale, &usual) &&
               (c_is_short ? d == c || is_8_bit_float(d) : c == scale && d == c);
    }
    if (a != b || c != d)
        return false;
    if (d == ELEMENT_I8)
        return scale == ELEMENT_F32 && find_scale_type(compute, a, ELEMENT_I32, &usual);
    return find_scale_type(compute, a, d, &usual) && scale == usual;
}

static cublasStatus_t check_scale_modes(const struct matmul *matmul)
{
    for (int i = 0; i < SCALES; i++) {
        cublasLtMatmulMatrixScale_t mode = matmul->scale_modes[i];
        REQUIRE(mode < CUBLASLT_MATMUL_MATRIX_SCALE_END);
        if (mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F)
            REQUIRE(i <= SCALE_B);
        else if (mode != CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F)
            return refuse_work(CUBLAS_STATUS_NOT_SUPPORTED,
                               "cublasLtMatmul with a scale for each block");
    }
    REQUIRE(!matmul->scales[SCALE_D_OUT]);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t matmul_describe(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor,
                               cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                               cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                               struct problem *problem)
{
    struct matmul *matmul = &problem->matmul;
    TRY(check_handle(handle));
    TRY(read_matmul(descriptor, matmul));
    TRY(read_layout(a, &problem->a));
    TRY(read_layout(b, &problem->b));
    TRY(read_layout(c ?: d, &problem->c));
    TRY(read_layout(d, &problem->d));

    /* With a leading dimension of 0, one column or row of C stands for all. */
    struct layout c_line = problem->c;
    if (!c_line.leading && c_line.order <= CUBLASLT_ORDER_ROW)
        c_line.leading = MAX(c_line.rows, c_line.columns);
    const struct layout *layouts[] = {&problem->a, &problem->b, &c_line, &problem->d};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        TRY(layout_check(layouts[i]));
        REQUIRE(layouts[i]->batch == problem->d.batch);
    }
    int64_t m = problem->d.rows, n = problem->d.columns;
    REQUIRE(is_operation(matmul->transa) && is_operation(matmul->transb));
    REQUIRE_SUPPORTED(matmul->transc == CUBLAS_OP_N);
    REQUIRE(rows_after(&problem->a, matmul->transa) == m && problem->c.rows == m);
    REQUIRE(columns_after(&problem->b, matmul->transb) == n && problem->c.columns == n);
    REQUIRE(columns_after(&problem->a, matmul->transa) == rows_after(&problem->b, matmul->transb));
    if (matmul->fill != CUBLAS_FILL_MODE_FULL)
        return refuse_work(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmul on one triangle");
    TRY(check_scale_modes(matmul));
    REQUIRE_SUPPORTED(matmul_has_types(matmul->compute, matmul->scale_type, problem->a.type,
                                       problem->b.type, problem->c.type, problem->d.type));
    for (int i = 0; i < SCALES; i++)
        REQUIRE(!matmul->scales[i] || element_size(problem->a.type) == 1);
    return epilogue_check(matmul, &problem->a, &problem->c, &problem->d);
}

struct job {
    struct problem problem;
    struct factor factors[2];
    const void *a, *b, *c;
    void *d;
    struct workspace workspace;
};

/* Factors for each row or column of the product, and for each row of C. Any may have no `start`. */
struct vectors {
    struct matrix alpha, a_scale, b_scale, beta;
};

static struct matrix open_outer_scale(const struct matmul *matmul, int which, int64_t length)
{
    bool is_vector = matmul->scale_modes[which] == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    struct factor scale = {.scalar.type = ELEMENT_F32,
                           .of_rows = is_vector ? matmul->scales[which] : NULL};
    return factor_open(&scale, length, 1);
}

/* For what cannot be done tile by tile: each product is made whole, and then worked on. */
static void run_in_stages(const struct gemm *gemm, const struct vectors *vectors,
                          const struct epilogue *epilogue)
{
    int64_t m = gemm->m, n = gemm->n;
    struct matrix product = scratch_matrix(element_native(gemm->compute), m, n, 2);
    struct matrix addend = matrix_member(product, 1);
    for (size_t member = 0; member < gemm->batch; member++) {
        gemm_run(&(struct gemm){m, n, gemm->k, 1, gemm->compute, gemm->alpha,
                                .a = matrix_member(gemm->a, member),
                                .b = matrix_member(gemm->b, member), .d = product});
        scale_rows(product, matrix_member(vectors->alpha, member), m, n);
        scale_rows(product, vectors->a_scale, m, n);
        scale_rows(matrix_transposed(product), vectors->b_scale, n, m);
        if (gemm->beta != 0) {
            matrix_copy(addend, matrix_member(gemm->c, member), m, n);
            scale_rows(addend, vectors->beta, m, n);
            matrix_add(product, 1, addend, gemm->beta, m, n);
        }
        epilogue_apply(epilogue, &(struct gemm_tile){product, member, .rows = m, .columns = n});
        matrix_copy(matrix_member(gemm->d, member), product, m, n);
    }
}

static void run_job(const void *arguments)
{
    const struct job *job = arguments;
    const struct problem *problem = &job->problem;
    const struct matmul *matmul = &problem->matmul;
    workspace_use("cublasLtMatmul", job->workspace);
    struct gemm gemm = {
        .m = problem->d.rows,
        .n = problem->d.columns,
        .k = columns_after(&problem->a, matmul->transa),
        .batch = problem->d.batch,
        .compute = problem->d.type == ELEMENT_I8 ? ELEMENT_I32 : matmul->scale_type,
        .alpha = scalar_value(&job->factors[0].scalar) * single_scale(matmul, SCALE_A) *
                 single_scale(matmul, SCALE_B),
        .beta = scalar_value(&job->factors[1].scalar) * single_scale(matmul, SCALE_C),
        .a = operated(layout_open(&problem->a, job->a, ACCESS_READ), matmul->transa),
        .b = operated(layout_open(&problem->b, job->b, ACCESS_READ), matmul->transb),
    };
    if (gemm.beta != 0)
        gemm.c = layout_open(&problem->c, job->c, ACCESS_READ);
    gemm.d = layout_open(&problem->d, job->d, ACCESS_WRITE);
    struct vectors vectors = {factor_open(&job->factors[0], gemm.m, gemm.batch),
                              open_outer_scale(matmul, SCALE_A, gemm.m),
                              open_outer_scale(matmul, SCALE_B, gemm.n),
                              factor_open(&job->factors[1], gemm.m, 1)};
    struct epilogue epilogue = epilogue_open(matmul, &gemm);

    epilogue_sum_inputs(&epilogue, &gemm);
    if (vectors.alpha.start || vectors.a_scale.start || vectors.b_scale.start ||
        epilogue_reduces(&epilogue)) {
        run_in_stages(&gemm, &vectors, &epilogue);
    } else {
        gemm.finish = epilogue_is_empty(&epilogue) ? NULL : epilogue_apply;
        gemm.context = &epilogue;
        gemm_run(&gemm);
    }
    layout_close(&problem->d, job->d, gemm.d);
}

cublasStatus_t lt_cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor,
                                 const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                                 const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                                 const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                                 cublasLtMatrixLayout_t d_layout,
                                 const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                                 size_t workspace_size, cudaStream_t stream)
{
    struct job job = {.a = a, .b = b, .c = c, .d = d};
    const struct matmul *matmul = &job.problem.matmul;
    const struct layout *result = &job.problem.d;
    TRY(matmul_describe(handle, descriptor, a_layout, b_layout, c_layout, d_layout, &job.problem));
    size_t needed = MIN(matmul_workspace_size(&job.problem), workspace ? workspace_size : 0);
    if (algorithm)
        TRY(algorithm_workspace_size(algorithm, &needed));
    REQUIRE(!needed || (workspace && workspace_size >= needed));
    job.workspace = (struct workspace){workspace, needed, workspace ? workspace_size : 0};
    if (!result->rows || !result->columns || !result->batch)
        return CUBLAS_STATUS_SUCCESS;
    REQUIRE(d && ((a && b) || !columns_after(&job.problem.a, matmul->transa)));
    TRY(epilogue_check_pointers(matmul, result->rows));
    TRY(factors_take(matmul->pointer_mode, matmul->scale_type, alpha, beta, job.factors));
    job.factors[0].stride = matmul->alpha_stride;
    return submit_routine(stream, ROUTINE("cublasLtMatmul", run_job, job), false);
}
