/* Tests cuSOLVER, checking each result by the equation that defines it. This file has errors, edge
 * cases and workspaces; parts/cusolver/ has the routines. */
// build: -lcusolver -lcusparse -DDISABLE_CUSOLVER_DEPRECATED -DDISABLE_CUSPARSE_DEPRECATED
// run:
// run: --check --streams late -- all_in_managed_memory
// run: -- pivot_out_of_range
// stderr: cuSOLVER's getrs: a pivot is out of range
// run: -- matrix_in_host_memory
// stderr: cuSOLVER's potrf: reads 32 bytes at .*, which is not device memory
// run: -- dimension_beyond_32_bits
// status: 99
// stderr: cuSOLVER with a dimension of 2\^31 or more is not supported
// run: -- info_in_host_memory
// stderr: cuSOLVER's potrf: writes 4 bytes at .*, which is not device memory
// run: -- count_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- short_workspaces
// run: --check -- short_workspaces
// status: 99
// stderr: cuSOLVER's getrf uses a workspace of
// stderr: cuSOLVER's potrf uses a workspace of
// stderr: cuSOLVER's geqrf uses a workspace of
#include "parts/cusolver/factorisations.cuh"
#include "parts/cusolver/singular_and_eigenvalues.cuh"
#include "parts/cusolver/solvers.cuh"

/* Sets the workspace sizes to all that there is, for the cases that make no query. */
static void lend_all_the_room()
{
    lwork = ROOM / 16;
    device_bytes = ROOM;
}

TEST(failures_are_told_in_info)
{
    lend_all_the_room();
    const Integers &told = *info_memory, pivots(N);
    EACH_TYPE () {
        const Matrix singular = TABULATE(N, N, i == j && i != 4);
        for (int *maybe : {(int *)pivots, (int *)nullptr}) {
            const Stored f(singular);
            OK(TYPED(getrf, N, N, f, f.ld, work, maybe, info));
            EXPECT_EQ(told(), 5);
        }
        const Stored semidefinite(singular), flat(singular);
        OK(TYPED(potrf, LOWER, N, semidefinite, semidefinite.ld, WORK, info));
        EXPECT_EQ(told(), 5);
        OK(cusolverDnXtrtri(handle, UPPER, CUBLAS_DIAG_NON_UNIT, N, type, flat, flat.ld, WORKSPACES,
                            info));
        EXPECT_EQ(told(), 5);

        /* LAPACK would complain on stderr about NaN and infinity. */
        for (double bad : {NAN, INFINITY})
            for (int routine = 0; routine < 3; routine++) {
                const Stored f(TABULATE(N, N, i == 3 && j == 2 ? bad : 1)), w(2 * N, 1), u(N, N),
                    v(N, N);
                if (routine == 0)
                    OK(TYPED(gesvd, 'A', 'A', N, N, f, f.ld, w, u, u.ld, v, v.ld, WORK, nullptr,
                             info));
                if (routine == 1)
                    OK(NAMED(syevd, heevd, VECTORS, LOWER, N, f, f.ld, w, WORK, info));
                if (routine == 2)
                    OK(cusolverDnXgeev(handle, params, NO_VECTORS, VECTORS, N, type, f, f.ld, type,
                                       w, type, nullptr, 1, type, v, v.ld, type, WORKSPACES, info));
                EXPECT(told() > 0);
            }
    }
}

/* The matrices are large enough for LAPACK's blocked code. Each call must end, print nothing, and
 * give pivots that are valid rows. */
TEST(nans_infinities_and_overflow)
{
    lend_all_the_room();
    const int n = 70;
    EACH_TYPE () {
        const double huge = type == CUDA_R_32F || type == CUDA_C_32F ? 3e38 : 1.7e308;
        for (double bad : {(double)NAN, (double)INFINITY, huge}) {
            for (int spacing : {1, 23}) {
                const Matrix good = hermitian(n);
                const Matrix a = TABULATE(n, n, (i + j) % spacing ? good(i, j) : bad);
                for (int routine = 0; routine < 3; routine++) {
                    const Stored f(a);
                    const Integers pivots(n);
                    OK(routine
                           ? TYPED(sytrf, TRIANGLES[routine - 1], n, f, f.ld, pivots, WORK, info)
                           : TYPED(getrf, n, n, f, f.ld, work, pivots, info));
                    EXPECT((*info_memory)() >= 0 && (*info_memory)() <= n);
                    for (int i = 0; i < n; i++)
                        EXPECT(pivots(i) && abs(pivots(i)) <= n);
                }
                const Stored f(a), g(a), h(a), b(1e-20 * positive(n)), w(n, 1), u(n, n), v(n, n);
                OK(TYPED(potrf, LOWER, n, f, f.ld, WORK, info));
                EXPECT((*info_memory)() > 0);
                OK(NAMED(sygvd, hegvd, CUSOLVER_EIG_TYPE_1, VECTORS, LOWER, n, g, g.ld, b, b.ld, w,
                         WORK, info));
                EXPECT((*info_memory)() > 0 && (*info_memory)() <= n);
                OK(TYPED(gesvd, 'A', 'A', n, n, h, h.ld, w, u, u.ld, v, v.ld, WORK, nullptr, info));
                EXPECT(bad == huge ? (*info_memory)() >= 0 : (*info_memory)() > 0);
            }
        }
    }
}

TEST(empty_sizes)
{
    lend_all_the_room();
    EACH_TYPE () {
        const Pointer none{nullptr};
        const Stored a(identity(3));
        SOLVED(TYPED(getrf, 0, 3, none, 1, work, none, info));
        SOLVED(TYPED(getrs, CUBLAS_OP_N, 3, 0, a, a.ld, none, none, 3, info));
        SOLVED(TYPED(potrf, LOWER, 0, none, 1, WORK, info));
        SOLVED(TYPED(geqrf, 3, 0, none, 3, none, WORK, info));
        SOLVED(NAMED(ormqr, unmqr, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, 3, 3, 0, none, 3, none, a, a.ld,
                     WORK, info));
        SOLVED(NAMED(orgqr, ungqr, 3, 3, 0, a, a.ld, none, WORK, info));
        SOLVED(TYPED(gesvd, 'N', 'N', 3, 0, none, 3, none, none, 1, none, 1, WORK, none, info));
        SOLVED(NAMED(syevd, heevd, VECTORS, LOWER, 0, none, 1, none, WORK, info));
        OK(TYPED(potrfBatched, LOWER, 3, none, 3, none, 0));
        EXPECT_CLOSE(a(), identity(3));
    }
}

TEST(bad_arguments_leave_the_outputs_alone)
{
    lend_all_the_room();
    type = CUDA_C_64F;
    const Matrix before = positive(N);
    const Stored a(before);
    const Integers &told = *info_memory;
#define BLAMES(position, call) (INVALID(call), EXPECT_EQ(told(), -(position)))
    BLAMES(1, cusolverDnZgetrf(handle, -1, N, a, a.ld, work, nullptr, info));
    BLAMES(4, cusolverDnZgetrf(handle, N, N, a, N - 1, work, nullptr, info));
    BLAMES(3, cusolverDnZgetrf(handle, N, N, nullptr, N, work, nullptr, info));
    BLAMES(1, cusolverDnZpotrf(handle, CUBLAS_FILL_MODE_FULL, N, a, a.ld, WORK, info));
    BLAMES(8, cusolverDnZgetrs(handle, CUBLAS_OP_N, N, 1, a, a.ld, nullptr, a, 2, info));
    BLAMES(3, cusolverDnZungqr(handle, N, 2, 3, a, a.ld, a, WORK, info));
    BLAMES(2, cusolverDnZunmqr(handle, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, N, N, N, a, a.ld, a, a, a.ld,
                               WORK, info));
    BLAMES(2, cusolverDnZgesvd(handle, 'O', 'O', N, N, a, a.ld, a, a, a.ld, a, a.ld, WORK, nullptr,
                               info));
    BLAMES(4, cusolverDnZgesvd(handle, 'N', 'N', 2, N, a, a.ld, a, a, a.ld, a, a.ld, WORK, nullptr,
                               info));
    BLAMES(7,
           cusolverDnXpotrf(handle, params, LOWER, N, type, a, a.ld, CUDA_R_64F, WORKSPACES, info));
    BLAMES(4, cusolverDnXpotrf(handle, params, LOWER, N, CUDA_R_16F, a, a.ld, CUDA_R_16F,
                               WORKSPACES, info));
    INVALID(cusolverDnZgeqrf_bufferSize(handle, N, -1, a, a.ld, &lwork));
    INVALID(cusolverDnZgeqrf_bufferSize(handle, N, N, a, a.ld, nullptr));
    EXPECT_EQ(cusolverDnZpotrf(nullptr, LOWER, N, a, a.ld, WORK, info),
              CUSOLVER_STATUS_NOT_INITIALIZED);
    EXPECT_CLOSE(a(), before);
}

TEST(a_graph_keeps_the_work)
{
    lend_all_the_room();
    type = CUDA_R_64F;
    cudaStream_t stream, told;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    const Stored a(256 * identity(N));
    CUDA_OK(cudaStreamCreate(&stream));
    OK(cusolverDnSetStream(handle, stream));
    OK(cusolverDnGetStream(handle, &told));
    EXPECT(told == stream);
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cusolverDnDpotrf(handle, LOWER, N, a, a.ld, WORK, info));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    OK(cusolverDnSetStream(handle, nullptr));
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    for (double expected : {256, 16, 4}) {
        EXPECT_CLOSE(a(), expected * identity(N));
        CUDA_OK(cudaGraphLaunch(executable, stream));
    }
    CUDA_OK(cudaStreamSynchronize(stream));
}

SCENARIO(pivot_out_of_range)
{
    const Stored a(identity(2)), b(identity(2));
    const Integers pivots(2);
    pivots.set(0, 1), pivots.set(1, 3);
    OK(cusolverDnDgetrs(handle, CUBLAS_OP_N, 2, 2, a, a.ld, pivots, b, b.ld, info));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(matrix_in_host_memory)
{
    lend_all_the_room();
    double a[] = {4, 0, 0, 4};
    OK(cusolverDnDpotrf(handle, LOWER, 2, a, 2, WORK, info));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT(a[0] == 4 && a[3] == 4);
}

SCENARIO(dimension_beyond_32_bits)
{
    EXPECT_EQ(cusolverDnXgetrf(handle, params, 1LL << 31, 1, type, work, 1LL << 31, nullptr, type,
                               WORKSPACES, info),
              CUSOLVER_STATUS_NOT_SUPPORTED);
}

/* Makes calls with workspaces that are `missing` bytes shorter than their size queries ask for. */
static void use_workspaces(size_t missing)
{
    type = CUDA_R_64F;
    const Stored a(identity(N)), tau(N, 1);
    OK(cusolverDnDgetrf_bufferSize(handle, N, N, a, a.ld, &lwork));
    SOLVED(cusolverDnDgetrf(handle, N, N, a, a.ld, DeviceBuffer(lwork * sizeof(double) - missing),
                            nullptr, info));
    OK(cusolverDnDpotrf_bufferSize(handle, LOWER, N, a, a.ld, &lwork));
    SOLVED(cusolverDnDpotrf(handle, LOWER, N, a, a.ld,
                            DeviceBuffer(lwork * sizeof(double) - missing), lwork, info));
#define QR handle, params, N, N, type, a, a.ld, type, tau, type
    OK(cusolverDnXgeqrf_bufferSize(QR, SIZES));
    SOLVED(cusolverDnXgeqrf(QR, DeviceBuffer(device_bytes - missing), device_bytes, host_work,
                            host_bytes, info));
}

TEST(workspaces_of_the_size_asked_for)
{
    use_workspaces(0);
}

SCENARIO(short_workspaces)
{
    use_workspaces(1);
}

TEST(a_stated_size_below_the_query_is_a_bad_argument)
{
    type = CUDA_R_64F;
    const Stored a(4 * identity(N)), tau(N, 1);
    const Integers &told = *info_memory;
    OK(cusolverDnDpotrf_bufferSize(handle, LOWER, N - 1, a, a.ld, &lwork));
    BLAMES(6, cusolverDnDpotrf(handle, LOWER, N, a, a.ld, WORK, info));
    OK(cusolverDnXgeqrf_bufferSize(QR, SIZES));
    device_bytes--;
    BLAMES(11, cusolverDnXgeqrf(QR, WORKSPACES, info));
    EXPECT_CLOSE(a(), 4 * identity(N));
}

SCENARIO(info_in_host_memory)
{
    lend_all_the_room();
    const Stored a(identity(2));
    int on_host = 77;
    OK(cusolverDnDpotrf(handle, LOWER, 2, a, a.ld, WORK, &on_host));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(on_host, 77);
}

SCENARIO(count_in_device_memory)
{
    lend_all_the_room();
    const Stored a(identity(2)), w(2, 1);
    leave_no_core();
    cusolverDnDsyevdx(handle, VECTORS, CUSOLVER_EIG_RANGE_V, LOWER, 2, a, a.ld, 0, 2, 0, 0,
                      Integers(1), w, WORK, info);
}

int main(int argc, char **argv)
{
    const Integers infos(2);
    info = infos, info_memory = &infos;
    CUDA_OK(cudaMalloc(&work.address, ROOM));
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnCreateParams(&params));
    OK(cusolverDnCreateSyevjInfo(&syevj));
    OK(cusolverDnCreateGesvdjInfo(&gesvdj));
    OK(cusolverDnXgesvdjSetMaxSweeps(gesvdj, 50));
    OK(cusolverDnXsyevjSetSortEig(syevj, 1));
    run_tests(argc, argv);
    OK(cusolverDnDestroyGesvdjInfo(gesvdj));
    OK(cusolverDnDestroySyevjInfo(syevj));
    OK(cusolverDnDestroyParams(params));
    OK(cusolverDnDestroy(handle));
    cudaFree(work.address);
    return TestCase::failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
