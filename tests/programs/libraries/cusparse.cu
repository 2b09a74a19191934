/* Tests cuSPARSE against plain loops over dense matrices. This file has descriptors, errors and
 * buffers; parts/cusparse/ has the routines. */
// build: -lcusparse -DDISABLE_CUSPARSE_DEPRECATED
// run:
// run: --check --streams late -- all_in_managed_memory
// run: -- index_out_of_range
// stderr: cusparseSpMV: index 1 of the array at .* is 3, outside 0 to 2
// run: -- offsets_that_descend
// stderr: cusparseSpMV: the offsets at .* do not ascend from 0
// run: -- a_result_in_host_memory
// stderr: cusparseSpMV: writes 24 bytes at .*, which is not device memory
// run: -- a_factor_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- short_buffers
// run: --check -- short_buffers
// status: 99
// stderr: cusparseSpMV uses a workspace of
// stderr: cusparseSpSV_solve uses a workspace of
// stderr: cuSPARSE's sort uses a workspace of
// run: -- dense_to_blocks
// status: 99
// stderr: cuSPARSE's conversion of a dense matrix to BSR is not supported
#include "parts/cusparse/products.cuh"
#include "parts/cusparse/solvers.cuh"
#include "parts/cusparse/storage_formats.cuh"
#include "parts/cusparse/tridiagonal.cuh"

TEST(descriptors_tell_what_they_were_told)
{
    type = CUDA_C_32F;
    const Sparse s(identity(3), {CSC, 1, true});
    const Dense dense(Matrix(2, 5), true);
    int64_t rows, columns, count;
    void *major, *minor, *values;
    cusparseIndexType_t index_types[2];
    cusparseIndexBase_t base;
    cusparseFormat_t format;
    cusparseOrder_t order;
    cudaDataType element;
    OK(cusparseSpMatSetValues(s.descriptor, buffer));
    OK(cusparseCscGet(s.descriptor, &rows, &columns, &count, &major, &minor, &values, index_types,
                      index_types + 1, &base, &element));
    EXPECT(count == 3 && major == s.major.address && minor == s.minor.address &&
           values == buffer.address);
    EXPECT(index_types[0] == CUSPARSE_INDEX_64I && base == CUSPARSE_INDEX_BASE_ONE &&
           element == type);
    OK(cusparseSpMatGetFormat(s.descriptor, &format));
    EXPECT_EQ(format, CSC);
    INVALID(cusparseCsrSetPointers(s.descriptor, major, minor, values));
    OK(cusparseDnMatGet(dense.descriptor, &rows, &columns, &count, &values, &element, &order));
    EXPECT(rows == 2 && columns == 5 && count == dense.stored.ld && order == CUSPARSE_ORDER_ROW);
    OK(cusparseDnMatGetValues(dense.descriptor, &values));
    EXPECT(values == dense.stored.address);
    EXPECT_EQ(cusparseGetMatIndexBase(s.traits), CUSPARSE_INDEX_BASE_ONE);
    EXPECT(!strcmp(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
}

static cusparseStatus_t multiply(const Sparse &a, const Vector &x, const Vector &y,
                                 cudaDataType compute = CUDA_R_64F)
{
    const double one = 1;
    return cusparseSpMV(handle, AS_IS, &one, a.descriptor, x.descriptor, &one, y.descriptor,
                        compute, CUSPARSE_SPMV_ALG_DEFAULT, buffer);
}

TEST(bad_arguments_leave_the_outputs_alone)
{
    type = CUDA_R_64F;
    const Matrix before = random_matrix(3, 1);
    const Sparse a(identity(3)), wide(Matrix(3, 4));
    const Vector x(before), y(before);
    cusparseDnMatDescr_t dense;
    INVALID(multiply(wide, x, y));
    EXPECT_EQ(multiply(a, x, y, CUDA_R_32F), CUSPARSE_STATUS_NOT_SUPPORTED);
    INVALID(cusparseSpMV(handle, AS_IS, nullptr, a.descriptor, x.descriptor, x, y.descriptor, type,
                         {}, buffer));
    INVALID(
        cusparseSpMV(handle, AS_IS, x, nullptr, x.descriptor, x, y.descriptor, type, {}, buffer));
    INVALID(cusparseCreateDnMat(&dense, 3, 2, 2, y, type, CUSPARSE_ORDER_COL));
    INVALID(cusparseXcoo2csr(handle, a.minor, -1, 3, y, CUSPARSE_INDEX_BASE_ZERO));
    EXPECT_EQ(cusparseCreateIdentityPermutation(nullptr, 3, y), CUSPARSE_STATUS_NOT_INITIALIZED);
    EXPECT_CLOSE(y(), before);
}

TEST(a_graph_keeps_what_the_descriptors_said)
{
    type = CUDA_R_64F;
    const Matrix a = dominant(5), start = random_matrix(5, 1);
    const Sparse s(a);
    const Vector x(start), y(Matrix(5, 1));
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA_OK(cudaStreamCreate(&stream));
    OK(cusparseSetStream(handle, stream));
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(multiply(s, x, y));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    OK(cusparseSetStream(handle, nullptr));
    OK(cusparseDnVecSetValues(x.descriptor, nullptr));
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    for (int launches = 0; launches < 3; launches++) {
        EXPECT_CLOSE(y(), launches * (a * start));
        CUDA_OK(cudaGraphLaunch(executable, stream));
    }
    CUDA_OK(cudaStreamSynchronize(stream));
}

static void multiply_spoilt(Integers Sparse::*array)
{
    const Sparse a(identity(3), {CSR, 0});
    const Vector x(Matrix(3, 1)), y(Matrix(3, 1));
    (a.*array).set(1, 3);
    OK(multiply(a, x, y));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(index_out_of_range)
{
    multiply_spoilt(&Sparse::minor);
}
SCENARIO(offsets_that_descend)
{
    multiply_spoilt(&Sparse::major);
}

TEST(the_size_of_a_matrix_of_blocks_is_in_entries)
{
    const Sparse s(part(identity(6), 4, 6), {BSR, 0, false, 2});
    int64_t rows, columns, count;
    OK(cusparseSpMatGetSize(s.descriptor, &rows, &columns, &count));
    EXPECT(rows == 4 && columns == 6 && count == 8);
}

/* Makes calls with buffers that are `missing` bytes shorter than their size queries ask for. */
static void use_buffers(size_t missing)
{
    type = CUDA_R_64F;
    const Sparse a(identity(40), {CSR, 0});
    const Vector x(Matrix(40, 1)), y(Matrix(40, 1));
    const Scalar one(1);
#define PRODUCT                                                              \
    handle, AS_IS, one, a.descriptor, x.descriptor, one, y.descriptor, type, \
    {                                                                        \
    }
    OK(cusparseSpMV_bufferSize(PRODUCT, &bytes));
    OK(cusparseSpMV(PRODUCT, DeviceBuffer(bytes - missing)));

    cusparseSpSVDescr_t phases;
#define SYSTEM handle, AS_IS, one, a.descriptor, x.descriptor, y.descriptor, type, {}, phases
    OK(cusparseSpSV_createDescr(&phases));
    OK(cusparseSpSV_bufferSize(SYSTEM, &bytes));
    const DeviceBuffer kept(bytes - missing);
    OK(cusparseSpSV_analysis(SYSTEM, kept));
    OK(cusparseSpSV_solve(SYSTEM));
    OK(cusparseSpSV_destroyDescr(phases));

    OK(cusparseXcsrsort_bufferSizeExt(handle, 40, 40, 40, a.major, a.minor, &bytes));
    OK(cusparseXcsrsort(handle, 40, 40, 40, a.traits, a.major, a.minor, nullptr,
                        DeviceBuffer(bytes - missing)));
    CUDA_OK(cudaDeviceSynchronize());
}

TEST(buffers_of_the_size_asked_for)
{
    use_buffers(0);
}

SCENARIO(short_buffers)
{
    use_buffers(1);
}

TEST(a_product_of_sparse_matrices_needs_the_size_that_it_asked_for)
{
    type = CUDA_R_64F;
    const Sparse left(identity(3), {CSR, 0}), right(identity(3), {CSR, 0}),
        product(Matrix(3, 3), {CSR, 0});
    const Scalar alpha, zero(0);
    cusparseSpGEMMDescr_t phases;
    OK(cusparseSpGEMM_createDescr(&phases));
    OK(cusparseSpGEMM_workEstimation(SPGEMM(zero), &bytes, nullptr));
    bytes--;
    EXPECT_EQ(cusparseSpGEMM_workEstimation(SPGEMM(zero), &bytes, buffer),
              CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
    OK(cusparseSpGEMM_destroyDescr(phases));
}

SCENARIO(a_result_in_host_memory)
{
    const Sparse a(identity(3));
    const Vector x(TABULATE(3, 1, 1)), y(Matrix(3, 1));
    double on_host[] = {7, 7, 7};
    OK(cusparseDnVecSetValues(y.descriptor, on_host));
    OK(cusparseSpMV(handle, AS_IS, Scalar(1), a.descriptor, x.descriptor, Scalar(0), y.descriptor,
                    type, {}, buffer));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EACH(i, 3, on_host[i], 7.0);
}

SCENARIO(a_factor_in_device_memory)
{
    const Sparse a(identity(3));
    const Vector x(Matrix(3, 1)), y(Matrix(3, 1));
    const Scalar one(1);
    leave_no_core();
    cusparseSpMV(handle, AS_IS, one.on_device, a.descriptor, x.descriptor, one, y.descriptor, type,
                 {}, buffer);
}

SCENARIO(dense_to_blocks)
{
    const Dense from(identity(4));
    const Sparse to(Matrix(4, 4), {BSR, 0, false, 2});
    EXPECT_EQ(cusparseDenseToSparse_analysis(handle, from.descriptor, to.descriptor, {}, buffer),
              CUSPARSE_STATUS_NOT_SUPPORTED);
}

int main(int argc, char **argv)
{
    CUDA_OK(cudaMalloc(&buffer.address, ROOM));
    CUDA_OK(cudaMalloc(&second_buffer.address, ROOM));
    OK(cusparseCreate(&handle));
    run_tests(argc, argv);
    OK(cusparseDestroy(handle));
    cudaFree(buffer.address);
    cudaFree(second_buffer.address);
    return TestCase::failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
