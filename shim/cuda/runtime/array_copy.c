/* Runtime calls that copy to and from CUDA arrays (cudaMemcpy2DToArray and the like). Each finds
 * the array's memory, and goes on as an ordinary copy in copy.c. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/memory_api/array.h"

/* `host_direction` is the kind that this copy has if its other end is host memory. */
static cudaError_t check_direction(enum cudaMemcpyKind kind, enum cudaMemcpyKind host_direction)
{
    bool valid =
        kind == host_direction || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault;
    return valid ? cudaSuccess : cudaErrorInvalidMemcpyDirection;
}

static cudaError_t find_rows(cudaArray_const_t array, size_t x, size_t y, size_t width,
                             size_t height, struct pitched *rows)
{
    struct box box = {width, height, 1};
    return result_of(array_place(array, (struct corner){x, y, 0}, box, rows));
}

static cudaError_t find_bytes(cudaArray_const_t array, size_t x, size_t y, size_t size,
                              void **bytes)
{
    return result_of(array_span(array, (struct corner){x, y, 0}, size, bytes));
}

cudaError_t rt_cudaMemcpy2DToArray(cudaArray_t array, size_t x, size_t y, const void *from,
                                   size_t pitch, size_t width, size_t height,
                                   enum cudaMemcpyKind kind)
{
    struct pitched to;
    TRY(check_direction(kind, cudaMemcpyHostToDevice));
    TRY(find_rows(array, x, y, width, height, &to));
    return rt_cudaMemcpy2D(to.start, to.row_pitch, from, pitch, width, height, kind);
}

cudaError_t rt_cudaMemcpy2DToArrayAsync(cudaArray_t array, size_t x, size_t y, const void *from,
                                        size_t pitch, size_t width, size_t height,
                                        enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct pitched to;
    TRY(check_direction(kind, cudaMemcpyHostToDevice));
    TRY(find_rows(array, x, y, width, height, &to));
    return rt_cudaMemcpy2DAsync(to.start, to.row_pitch, from, pitch, width, height, kind, stream);
}

cudaError_t rt_cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t array, size_t x,
                                     size_t y, size_t width, size_t height,
                                     enum cudaMemcpyKind kind)
{
    struct pitched from;
    TRY(check_direction(kind, cudaMemcpyDeviceToHost));
    TRY(find_rows(array, x, y, width, height, &from));
    return rt_cudaMemcpy2D(to, pitch, from.start, from.row_pitch, width, height, kind);
}

cudaError_t rt_cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t array, size_t x,
                                          size_t y, size_t width, size_t height,
                                          enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct pitched from;
    TRY(check_direction(kind, cudaMemcpyDeviceToHost));
    TRY(find_rows(array, x, y, width, height, &from));
    return rt_cudaMemcpy2DAsync(to, pitch, from.start, from.row_pitch, width, height, kind, stream);
}

cudaError_t rt_cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                        cudaArray_const_t array, size_t x, size_t y, size_t width,
                                        size_t height, enum cudaMemcpyKind kind)
{
    struct pitched from;
    TRY(check_direction(kind, cudaMemcpyDeviceToDevice));
    TRY(find_rows(array, x, y, width, height, &from));
    return rt_cudaMemcpy2DToArray(to, to_x, to_y, from.start, from.row_pitch, width, height, kind);
}

cudaError_t rt_cudaMemcpyToArray(cudaArray_t array, size_t x, size_t y, const void *from,
                                 size_t size, enum cudaMemcpyKind kind)
{
    void *to;
    TRY(check_direction(kind, cudaMemcpyHostToDevice));
    TRY(find_bytes(array, x, y, size, &to));
    return rt_cudaMemcpy(to, from, size, kind);
}

cudaError_t rt_cudaMemcpyToArrayAsync(cudaArray_t array, size_t x, size_t y, const void *from,
                                      size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to;
    TRY(check_direction(kind, cudaMemcpyHostToDevice));
    TRY(find_bytes(array, x, y, size, &to));
    return rt_cudaMemcpyAsync(to, from, size, kind, stream);
}

cudaError_t rt_cudaMemcpyFromArray(void *to, cudaArray_const_t array, size_t x, size_t y,
                                   size_t size, enum cudaMemcpyKind kind)
{
    void *from;
    TRY(check_direction(kind, cudaMemcpyDeviceToHost));
    TRY(find_bytes(array, x, y, size, &from));
    return rt_cudaMemcpy(to, from, size, kind);
}

cudaError_t rt_cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t array, size_t x, size_t y,
                                        size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *from;
    TRY(check_direction(kind, cudaMemcpyDeviceToHost));
    TRY(find_bytes(array, x, y, size, &from));
    return rt_cudaMemcpyAsync(to, from, size, kind, stream);
}

cudaError_t rt_cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                      cudaArray_const_t array, size_t x, size_t y, size_t size,
                                      enum cudaMemcpyKind kind)
{
    void *from;
    TRY(check_direction(kind, cudaMemcpyDeviceToDevice));
    TRY(find_bytes(array, x, y, size, &from));
    return rt_cudaMemcpyToArray(to, to_x, to_y, from, size, kind);
}
