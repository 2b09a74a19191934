/* cublasLtMatmul: checks the descriptors, then runs the back end's gemm with the epilogue applied
 * to each tile, or to each whole product where tiles will not do. */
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

static void check_scale_modes(struct libcall *call, const struct lt_matmul *matmul)
{
    for (int i = 0; i < SCALES; i++) {
        cublasLtMatmulMatrixScale_t mode = matmul->scale_modes[i];
        libcall_require(call, mode < CUBLASLT_MATMUL_MATRIX_SCALE_END);
        if (mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F)
            libcall_require(call, i <= SCALE_B);
        else if (mode != CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F)
            libcall_refuse(call, "cublasLtMatmul with a scale for each block");
    }
    libcall_require(call, !matmul->scales[SCALE_D_OUT]);
}

void matmul_describe(struct libcall *call, cublasLtMatmulDesc_t descriptor,
                     cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                     cublasLtMatrixLayout_t d, struct lt_problem *problem)
{
    struct lt_matmul *matmul = &problem->matmul;
    libcall_fail(call, read_matmul(descriptor, matmul));
    libcall_fail(call, read_layout(a, &problem->a));
    libcall_fail(call, read_layout(b, &problem->b));
    libcall_fail(call, read_layout(c ?: d, &problem->c));
    libcall_fail(call, read_layout(d, &problem->d));
    if (call->status)
        return;

    /* With a leading dimension of 0, one column or row of C stands for all. */
    struct lt_layout c_line = problem->c;
    if (!c_line.leading && c_line.order <= CUBLASLT_ORDER_ROW)
        c_line.leading = MAX(c_line.rows, c_line.columns);
    const struct lt_layout *layouts[] = {&problem->a, &problem->b, &c_line, &problem->d};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        layout_check(call, layouts[i]);
        libcall_require(call, layouts[i]->batch == problem->d.batch);
    }
    int64_t m = problem->d.rows, n = problem->d.columns;
    libcall_require(call, is_operation(matmul->transa) && is_operation(matmul->transb));
    libcall_require_supported(call, matmul->transc == CUBLAS_OP_N);
    libcall_require(call, rows_after(&problem->a, matmul->transa) == m && problem->c.rows == m);
    libcall_require(call,
                    columns_after(&problem->b, matmul->transb) == n && problem->c.columns == n);
    libcall_require(call, columns_after(&problem->a, matmul->transa) ==
                              rows_after(&problem->b, matmul->transb));
    if (matmul->fill != CUBLAS_FILL_MODE_FULL)
        libcall_refuse(call, "cublasLtMatmul on one triangle");
    check_scale_modes(call, matmul);
    libcall_require_supported(call,
                              matmul_has_types(matmul->compute, matmul->scale_type, problem->a.type,
                                               problem->b.type, problem->c.type, problem->d.type));
    for (int i = 0; i < SCALES; i++)
        libcall_require(call, !matmul->scales[i] || element_size(problem->a.type) == 1);
    epilogue_check(call, matmul, &problem->a, &problem->c, &problem->d);
}

struct matmul_job {
    struct lt_problem problem;
    struct lt_factor factors[2];
    const void *a, *b, *c;
    void *d;
};

/* Factors for each row or column of the product, and for each row of C. Any may have no `start`. */
struct vectors {
    struct matrix alpha, a_scale, b_scale, beta;
};

static struct matrix open_outer_scale(const struct lt_matmul *matmul, int which, int64_t length)
{
    bool is_vector = matmul->scale_modes[which] == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    struct lt_factor scale = {.scalar.type = ELEMENT_F32,
                              .of_rows = is_vector ? matmul->scales[which] : NULL};
    return factor_open(&scale, length, 1);
}

/* For factors and epilogues that cannot be applied tile by tile: computes each product whole, and
 * then works on it. */
static void run_in_stages(const struct gemm *gemm, const struct vectors *vectors,
                          const struct lt_epilogue *epilogue)
{
    int64_t m = gemm->m, n = gemm->n;
    struct matrix product = scratch_matrix(element_blas_type(gemm->compute), m, n, 2);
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
    const struct matmul_job *job = arguments;
    const struct lt_problem *problem = &job->problem;
    const struct lt_matmul *matmul = &problem->matmul;
    struct gemm gemm = {
        .m = problem->d.rows,
        .n = problem->d.columns,
        .k = columns_after(&problem->a, matmul->transa),
        .batch = problem->d.batch,
        .compute = problem->d.type == ELEMENT_I8 ? ELEMENT_I32 : matmul->scale_type,
        .alpha = scalar_value(&job->factors[0].scalar) * single_scale(matmul, SCALE_A) *
                 single_scale(matmul, SCALE_B),
        .beta = scalar_value(&job->factors[1].scalar) * single_scale(matmul, SCALE_C),
        .a = apply_operation(layout_open(&problem->a, job->a, ACCESS_READ), matmul->transa),
        .b = apply_operation(layout_open(&problem->b, job->b, ACCESS_READ), matmul->transb),
    };
    if (gemm.beta != 0)
        gemm.c = layout_open(&problem->c, job->c, ACCESS_READ);
    gemm.d = layout_open(&problem->d, job->d, ACCESS_WRITE);
    struct vectors vectors = {factor_open(&job->factors[0], gemm.m, gemm.batch),
                              open_outer_scale(matmul, SCALE_A, gemm.m),
                              open_outer_scale(matmul, SCALE_B, gemm.n),
                              factor_open(&job->factors[1], gemm.m, 1)};
    struct lt_epilogue epilogue = epilogue_open(matmul, &gemm);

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
    struct libcall call = begin_call("cublasLtMatmul", handle);
    struct matmul_job job = {.a = a, .b = b, .c = c, .d = d};
    const struct lt_matmul *matmul = &job.problem.matmul;
    const struct lt_layout *result = &job.problem.d;
    matmul_describe(&call, descriptor, a_layout, b_layout, c_layout, d_layout, &job.problem);
    TRY(call.status);
    size_t needed = MIN(matmul_workspace_size(&job.problem), workspace ? workspace_size : 0);
    if (algorithm)
        libcall_fail(&call, algorithm_workspace_size(algorithm, &needed));
    libcall_require(&call, !needed || (workspace && workspace_size >= needed));
    call.stream = stream;
    call.workspace = (struct workspace){workspace, needed, workspace ? workspace_size : 0};
    if (!result->rows || !result->columns || !result->batch)
        return call.status;
    libcall_require(&call, d && ((a && b) || !columns_after(&job.problem.a, matmul->transa)));
    epilogue_check_pointers(&call, matmul, result->rows);
    factors_take(&call, matmul->pointer_mode, matmul->scale_type, alpha, beta, job.factors);
    job.factors[0].stride = matmul->alpha_stride;
    return libcall_submit(&call, run_job, &job, sizeof job);
}
