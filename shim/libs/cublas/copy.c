/* cublasSetVector, cublasGetMatrix and their like, which copy between the host and the device. */
#include "shim/device/transfer/copy_fill.h"
#include "shim/libs/cublas/arguments.h"

static cublasStatus_t copy(int64_t rows, int64_t columns, int64_t size, const void *from,
                           int64_t from_leading, void *to, int64_t to_leading, cudaStream_t handle,
                           unsigned flags)
{
    REQUIRE(rows >= 0 && columns >= 0 && size > 0 && from_leading > 0 && to_leading > 0);
    REQUIRE(MAX(MAX(from_leading, to_leading), rows) <= INT64_MAX / size);
    struct copy_command command = {
        .to = {.start = to, .row_pitch = to_leading * size},
        .from = {.start = (char *)from, .row_pitch = from_leading * size},
        .box = {rows * size, columns, 1},
    };
    if (columns && rows == from_leading && rows == to_leading &&
        columns <= INT64_MAX / size / rows) {
        command.box = (struct box){rows * size * columns, 1, 1};
        command.to.row_pitch = command.from.row_pitch = command.box.width;
    }
    struct stream *stream;
    if (stream_enter(handle, &stream) || copy_submit(stream, &command, flags))
        return CUBLAS_STATUS_MAPPING_ERROR;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_copy_matrix(int64_t rows, int64_t columns, int64_t size, const void *from,
                                int64_t from_leading, void *to, int64_t to_leading)
{
    return copy(rows, columns, size, from, from_leading, to, to_leading, NULL, COPY_AND_WAIT);
}

cublasStatus_t blas_copy_matrix_async(int64_t rows, int64_t columns, int64_t size, const void *from,
                                      int64_t from_leading, void *to, int64_t to_leading,
                                      cudaStream_t stream)
{
    return copy(rows, columns, size, from, from_leading, to, to_leading, stream, 0);
}

cublasStatus_t blas_copy_vector(int64_t n, int64_t size, const void *from, int64_t from_step,
                                void *to, int64_t to_step)
{
    return copy(1, n, size, from, from_step, to, to_step, NULL, COPY_AND_WAIT);
}

cublasStatus_t blas_copy_vector_async(int64_t n, int64_t size, const void *from, int64_t from_step,
                                      void *to, int64_t to_step, cudaStream_t stream)
{
    return copy(1, n, size, from, from_step, to, to_step, stream, 0);
}
