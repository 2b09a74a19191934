/* Tests cuBLAS and cuBLASLt against plain loops. This file has handles, errors and workspaces;
 * parts/cublas/ has the routines. */
// build: -x c++ -lcublas -lcublasLt
// run: --
// run: --check --streams late -- all_in_managed_memory
// run: -- a_short_buffer_is_a_fault
// stderr: cublasSgemm_v2: writes 64 bytes at .*, which is not within one allocation
// run: -- a_matrix_in_host_memory
// stderr: cublasSgemm_v2: writes 4 bytes at .*, which is not device memory
// run: -- a_list_in_host_memory
// stderr: cublasSgemmBatched: reads 8 bytes at .*, which is not device memory
// run: -- a_factor_in_host_memory
// stderr: cublasSscal_v2: reads 4 bytes at .*, which is not device memory
// run: --pageable-access -- host_memory_where_the_gpu_reaches_it
// run: -- a_factor_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: --streams async -- a_result_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: --check=stream -- two_streams_share_a_workspace
// status: 99
// stderr: cublasSgemm_v2
// run: -- short_workspaces
// run: --check -- short_workspaces
// status: 99
// stderr: cublasSgemm_v2 uses a workspace of 4096 bytes
// stderr: cublasLtMatmul uses a workspace of
#include "parts/cublas/level1.cuh"
#include "parts/cublas/lt.cuh"

TEST(a_handle_keeps_its_settings)
{
    cublasHandle_t own;
    cublasMath_t math;
    cublasPointerMode_t mode;
    cudaStream_t stream;
    int version, major;
    BLAS_OK(cublasCreate(&own));
    BLAS_OK(cublasSetMathMode(own, CUBLAS_TF32_TENSOR_OP_MATH));
    BLAS_OK(cublasSetStream(own, cudaStreamPerThread));
    INVALID(cublasSetPointerMode(own, (cublasPointerMode_t)2));
    INVALID(cublasSetWorkspace(own, (void *)8, 1024));
    BLAS_OK(cublasGetMathMode(own, &math));
    BLAS_OK(cublasGetStream(own, &stream));
    BLAS_OK(cublasGetPointerMode(own, &mode));
    EXPECT(math == CUBLAS_TF32_TENSOR_OP_MATH && stream == cudaStreamPerThread && !mode);
    BLAS_OK(cublasGetVersion(own, &version));
    BLAS_OK(cublasGetProperty(MAJOR_VERSION, &major));
    EXPECT(version / 10000 == major && (size_t)version == cublasLtGetVersion());
    EXPECT(
        !strcmp(cublasGetStatusName(CUBLAS_STATUS_INVALID_VALUE), "CUBLAS_STATUS_INVALID_VALUE"));
    BLAS_OK(cublasDestroy(own));
    EXPECT_EQ(cublasSscal(NULL, 0, NULL, NULL, 1), CUBLAS_STATUS_NOT_INITIALIZED);
}

TEST(bad_arguments_leave_the_output_alone)
{
    TRIALS (1) {
        const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
        const cublasFillMode_t upper = CUBLAS_FILL_MODE_UPPER;
        Matrix c0 = drawn(4, 4);
        Stored a(drawn(4, 4)), c(c0), one = scalar(1);
        int info = 0;
        INVALID(cublasSgemm(handle, N, N, -1, 4, 4, one, a, 4, a, 4, one, c, 4));
        INVALID(cublasSgemm(handle, T, N, 2, 2, 4, one, a, 3, a, 4, one, c, 4));
        INVALID(cublasSgemm(handle, N, N, 0, 4, 4, one, a, 1, a, 4, one, c, 0));
        INVALID(cublasSgemm(handle, (cublasOperation_t)7, N, 4, 4, 4, one, a, 4, a, 4, one, c, 4));
        INVALID(cublasSgemm(handle, N, N, 4, 4, 4, NULL, a, 4, a, 4, one, c, 4));
        INVALID(cublasSgemmStridedBatched(handle, N, N, 1, 1, 1, one, a, 1, 1, a, 1, 1, one, c, 1,
                                          1, -1));
        INVALID(cublasSgemv(handle, N, 4, 4, one, a, 4, a, 0, one, c, 1));
        INVALID(cublasSgbmv(handle, N, 4, 4, 2, 2, one, a, 4, a, 1, one, c, 1));
        INVALID(cublasSsyrk(handle, CUBLAS_FILL_MODE_FULL, N, 4, 4, one, a, 4, one, c, 4));
        INVALID(cublasStrsm(handle, CUBLAS_SIDE_RIGHT, upper, N, CUBLAS_DIAG_UNIT, 2, 4, one, a, 3,
                            c, 4));
        INVALID(cublasSgeam(handle, T, N, 4, 4, one, c, 4, one, a, 4, c, 4));
        INVALID(cublasSmatinvBatched(handle, 33, a, 33, c, 33, &info, 1));
        INVALID(cublasSgetrsBatched(handle, N, -1, 1, a, 4, NULL, c, 4, &info, 1));
        EXPECT(info < 0);
        EXPECT_EQ(cublasGemmEx(handle, N, N, 2, 2, 2, one, a, S, 2, a, S, 2, one, c, HALF, 2,
                               CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                  CUBLAS_STATUS_NOT_SUPPORTED);
        EXPECT_EQ(cublasAxpyEx(handle, 2, one, S, a, S, 1, c, D, 1, S),
                  CUBLAS_STATUS_NOT_SUPPORTED);
        EXPECT_MATRIX(c, c0);
    }
}

TEST(what_is_multiplied_by_zero_is_not_read)
{
    TRIALS (4) {
        const int n = 3;
        Matrix a0 = drawn_symmetric(n, CUBLAS_OP_T), x0 = drawn(n), nans = MATRIX(n, n, NAN);
        Stored a(a0), x(x0), c(nans), d(nans), e(nans), y(MATRIX(n, 1, NAN)), z(MATRIX(n, 1, NAN)),
            one = scalar(1), zero = scalar(0);
        CALL(gemm, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, one, a, a.ld, a, a.ld, zero, c, c.ld);
        CALL(symm, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, n, n, one, a, a.ld, a, a.ld, zero, d,
             d.ld);
        CALL(gemm, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, zero, NULL, n, NULL, n, zero, e, e.ld);
        CALL(gemv, CUBLAS_OP_N, n, n, one, a, a.ld, x, 1, zero, y, 1);
        CALL(symv, CUBLAS_FILL_MODE_LOWER, n, one, a, a.ld, x, 1, zero, z, 1);
        EXPECT_MATRIX(c, a0 * a0);
        EXPECT_MATRIX(d, a0 * a0);
        EXPECT_MATRIX(e, Matrix(n, n));
        EXPECT_MATRIX(y, a0 * x0);
        EXPECT_MATRIX(z, a0 * x0);
    }
}

TEST(a_graph_keeps_host_scalars_and_reads_those_on_the_device)
{
    TRIALS (1) {
        cudaStream_t stream;
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        Matrix a0 = drawn(3, 3), x0 = drawn(3);
        Stored a(a0), x(x0), y(Matrix(3, 1)), later(Matrix(1, 1));
        float alpha = 2, beta = 1;
        CUDA_OK(cudaStreamCreate(&stream));
        BLAS_OK(cublasSetStream(handle, stream));
        CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        BLAS_OK(cublasSgemv(handle, CUBLAS_OP_N, 3, 3, &alpha, a, a.ld, x, 1, &beta, y, 1));
        BLAS_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
        BLAS_OK(cublasSaxpy(handle, 3, later, x, 1, y, 1));
        CUDA_OK(cudaStreamEndCapture(stream, &graph));
        EXPECT_MATRIX(y, Matrix(3, 1));
        alpha = 100;
        later.write(0, 3);
        CUDA_OK(cudaGraphInstantiate(&exec, graph));
        CUDA_OK(cudaGraphLaunch(exec, stream));
        CUDA_OK(cudaGraphLaunch(exec, stream));
        EXPECT_MATRIX(y, 4 * a0 * x0 + 6 * x0);
        BLAS_OK(cublasSetStream(handle, NULL));
    }
}

TEST(a_captured_call_has_the_attributes_of_a_kernel_node)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphNode_t nodes[2];
    size_t count = 2;
    float *x, two = 2;
    CUDA_OK(cudaMalloc(&x, sizeof *x));
    CUDA_OK(cudaStreamCreate(&stream));
    cublasHandle_t own;
    BLAS_OK(cublasCreate(&own));
    BLAS_OK(cublasSetStream(own, stream));
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (size_t i = 0; i < count; i++)
        BLAS_OK(cublasSscal(own, 1, &two, x, 1));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    CUDA_OK(cudaGraphGetNodes(graph, nodes, &count));

    cudaLaunchAttributeValue value;
    memset(&value, 1, sizeof value);
    CUDA_OK(cudaGraphKernelNodeGetAttribute(nodes[0], cudaLaunchAttributeClusterDimension, &value));
    EXPECT(!value.clusterDim.x && !value.clusterDim.y && !value.clusterDim.z);
    value.priority = -1;
    CUDA_OK(cudaGraphKernelNodeSetAttribute(nodes[0], cudaLaunchAttributePriority, &value));
    CUDA_OK(cudaGraphKernelNodeCopyAttributes(nodes[1], nodes[0]));
    CUDA_OK(cudaGraphKernelNodeGetAttribute(nodes[1], cudaLaunchAttributeCooperative, &value));
    EXPECT_EQ(value.cooperative, 0);
    CUDA_OK(cudaGraphKernelNodeGetAttribute(nodes[1], cudaLaunchAttributePriority, &value));
    EXPECT_EQ(value.priority, -1);
    BLAS_OK(cublasDestroy(own));
    CUDA_OK(cudaGraphDestroy(graph));
    CUDA_OK(cudaStreamDestroy(stream));
    CUDA_OK(cudaFree(x));
}

TEST(destroying_a_handle_waits_for_the_device)
{
    cublasHandle_t own;
    float *x, two = 2;
    CUDA_OK(cudaMallocManaged(&x, sizeof *x));
    *x = 3;
    BLAS_OK(cublasCreate(&own));
    BLAS_OK(cublasSscal(own, 1, &two, x, 1));
    BLAS_OK(cublasDestroy(own));
    EXPECT_EQ(*x, 6.0f);
    CUDA_OK(cudaFree(x));
}

SCENARIO(a_short_buffer_is_a_fault)
{
    float *a, *c, one = 1, zero = 0;
    BLAS_OK(cublasCreate(&handle));
    CUDA_OK(cudaMalloc(&a, 64));
    CUDA_OK(cudaMalloc(&c, 60));
    BLAS_OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a, 4, a, 4, &zero, c, 4));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

TEST(a_nan_does_not_hide_the_greatest)
{
    TRIALS (1) {
        int place = 0;
        Stored x(MATRIX(9000, 1, i == 4096 ? NAN : i == 5000 ? 9 : 1));
        BLAS_OK(cublasIsamax(handle, 9000, x, 1, &place));
        EXPECT_EQ(place, 5001);
    }
}

TEST(lengths_neither_overflow_nor_lose_a_nan)
{
    TRIALS (1) {
        float length = 0;
        for (double each : {1e30, 1e-30}) {
            Stored x(MATRIX(10000, 1, each));
            BLAS_OK(cublasSnrm2(handle, 10000, x, 1, &length));
            EXPECT_NEAR(length / each, 100, 1e-3);
        }
        Stored infinite(MATRIX(9000, 1, i % 5000 == 7 ? INFINITY : 1));
        BLAS_OK(cublasSnrm2(handle, 9000, infinite, 1, &length));
        EXPECT(isinf(length));
        Stored both(MATRIX(9000, 1, i == 7 ? INFINITY : i == 5000 ? NAN : 1));
        BLAS_OK(cublasSnrm2(handle, 9000, both, 1, &length));
        EXPECT(isnan(length));
    }
}

TEST(a_factor_of_zero_discards_nans)
{
    TRIALS (4) {
        const int n = 20;
        const auto N = CUBLAS_OP_N;
        const auto L = CUBLAS_FILL_MODE_LOWER;
        const auto LEFT = CUBLAS_SIDE_LEFT;
        Stored zeros(Matrix(n, n)), nans(MATRIX(n, n, NAN)), one = scalar(1), zero = scalar(0);
        for (int routine = 0; routine < 9; routine++) {
            const int columns = routine < 5 ? 1 : n;
            Stored y(MATRIX(n, columns, NAN));
            switch (routine) {
            case 0: CALL(gbmv, N, n, n, 1, 1, one, zeros, zeros.ld, zeros, 1, zero, y, 1); break;
            case 1: CALL(gbmv, N, n, n, 1, 1, zero, nans, nans.ld, nans, 1, zero, y, 1); break;
            case 2: CALL(gemv, N, n, n, zero, nans, nans.ld, nans, 1, zero, y, 1); break;
            case 3: CALL(symv, L, n, zero, nans, nans.ld, nans, 1, zero, y, 1); break;
            case 4: CALL(symv, L, n, one, zeros, zeros.ld, zeros, 1, zero, y, 1); break;
            case 5:
                CALL(trsm, LEFT, L, N, CUBLAS_DIAG_NON_UNIT, n, n, zero, nans, nans.ld, y, y.ld);
                break;
            case 6:
                CALL(trmm, LEFT, L, N, CUBLAS_DIAG_NON_UNIT, n, n, zero, nans, nans.ld, nans,
                     nans.ld, y, y.ld);
                break;
            case 7:
                CALL(symm, LEFT, L, n, n, zero, nans, nans.ld, nans, nans.ld, zero, y, y.ld);
                break;
            case 8: CALL(geam, N, N, n, n, zero, nans, nans.ld, one, zeros, zeros.ld, y, y.ld);
            }
            EXPECT_MATRIX(y, Matrix(n, columns));
        }
        Stored y(Matrix(n, 1));
        CALL(axpy, n, zero, nans, 1, y, 1);
        EXPECT_MATRIX(y, Matrix(n, 1));
    }
}

TEST(one_column_of_c_can_stand_for_all)
{
    TRIALS (1) {
        Matrix a0 = drawn(3, 3), c0 = drawn(3);
        Stored a(a0), c(c0), d(Matrix(3, 3));
        c.columns = 3, c.ld = 0;
        BLAS_OK(run_matmul(matmul_of(CUBLAS_COMPUTE_32F), scalar(1), a, a, scalar(1), c, d));
        EXPECT_MATRIX(d, a0 * a0 + MATRIX(3, 3, c0(i)));
    }
}

TEST(plain_floats_take_no_scale)
{
    TRIALS (1) {
        Stored a(drawn(2, 2));
        cublasLtMatmulDesc_t matmul = matmul_of(CUBLAS_COMPUTE_32F);
        SET(matmul, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, void *, a);
        INVALID(run_matmul(matmul, scalar(1), a, a, scalar(0), a, a));
    }
}

static cublasStatus_t square(const float *a, float *c)
{
    const float one = 1, zero = 0;
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, a, 1, a, 1, &zero, c, 1);
}

/* Makes calls with workspaces that are `missing` bytes shorter than the size that is passed with
 * them. */
static void use_workspaces(size_t missing)
{
    TRIALS (1) {
        Stored a(drawn(8, 8)), d(Matrix(8, 8));
        BLAS_OK(cublasSetWorkspace(handle, allocate(4096 - missing, true), 4096));
        BLAS_OK(square(a, d));
        /* Setting the stream makes the handle drop its workspace. */
        BLAS_OK(cublasSetStream(handle, NULL));

        const cublasLtHandle_t lt = (cublasLtHandle_t)handle;
        const size_t limit = 1 << 20;
        cublasLtMatmulDesc_t matmul = matmul_of(CUBLAS_COMPUTE_32F);
        cublasLtMatrixLayout_t in = layout_of(a), out = layout_of(d);
        cublasLtMatmulPreference_t preference;
        cublasLtMatmulHeuristicResult_t best;
        int found;
        BLAS_OK(cublasLtMatmulPreferenceCreate(&preference));
        BLAS_OK(cublasLtMatmulPreferenceSetAttribute(
            preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit, sizeof limit));
        BLAS_OK(cublasLtMatmulAlgoGetHeuristic(lt, matmul, in, in, out, out, preference, 1, &best,
                                               &found));
        BLAS_OK(cublasLtMatmulPreferenceDestroy(preference));
        void *workspace = allocate(best.workspaceSize - missing, true);
        auto multiply = [&](size_t stated) {
            return cublasLtMatmul(lt, matmul, scalar(1), a, in, a, in, scalar(0), d, out, d, out,
                                  &best.algo, workspace, stated, 0);
        };
        INVALID(multiply(best.workspaceSize - 1));
        BLAS_OK(multiply(best.workspaceSize));
        EXPECT_MATRIX(d, a.value() * a.value());
    }
}

TEST(workspaces_of_the_size_stated)
{
    use_workspaces(0);
    const DeviceBuffer a(4), c(4);
    BLAS_OK(square(a, c)); /* The workspace has been freed, but the handle no longer uses it. */
}

SCENARIO(short_workspaces)
{
    use_workspaces(1);
}

static void square_on_two_streams(size_t apart)
{
    const DeviceBuffer workspaces(8192), values(12);
    CUDA_OK(cudaDeviceSynchronize());
    if (!handle)
        BLAS_OK(cublasCreate(&handle));
    for (int i = 0; i < 2; i++) {
        cudaStream_t stream;
        CUDA_OK(cudaStreamCreate(&stream));
        BLAS_OK(cublasSetStream(handle, stream));
        BLAS_OK(cublasSetWorkspace(handle, (char *)workspaces + i * apart, 4096));
        BLAS_OK(square(values, (float *)values + 1 + i));
    }
    BLAS_OK(cublasSetStream(handle, NULL));
}

TEST(two_streams_have_a_workspace_each)
{
    square_on_two_streams(4096);
}

SCENARIO(two_streams_share_a_workspace)
{
    square_on_two_streams(0);
}

SCENARIO(a_matrix_in_host_memory)
{
    float c = 7;
    BLAS_OK(cublasCreate(&handle));
    BLAS_OK(square(DeviceBuffer(4), &c));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(c, 7.0f);
}

SCENARIO(a_list_in_host_memory)
{
    const DeviceBuffer a(4);
    float *list[] = {a}, one = 1;
    BLAS_OK(cublasCreate(&handle));
    BLAS_OK(cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, list, 1, list, 1,
                               &one, list, 1, 1));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(a_factor_in_host_memory)
{
    const float two = 2;
    BLAS_OK(cublasCreate(&handle));
    BLAS_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    BLAS_OK(cublasSscal(handle, 1, &two, DeviceBuffer(4), 1));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(host_memory_where_the_gpu_reaches_it)
{
    float a = 3, c = 0;
    BLAS_OK(cublasCreate(&handle));
    BLAS_OK(square(&a, &c));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(c, 9.0f);
}

SCENARIO(a_factor_in_device_memory)
{
    const DeviceBuffer x(4);
    BLAS_OK(cublasCreate(&handle));
    leave_no_core();
    cublasSscal(handle, 1, x, x, 1);
}

SCENARIO(a_result_in_device_memory)
{
    const DeviceBuffer x(4);
    BLAS_OK(cublasCreate(&handle));
    leave_no_core();
    cublasSdot(handle, 1, x, 1, x, 1, x);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
