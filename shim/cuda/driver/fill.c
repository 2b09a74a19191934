/* Driver calls that fill memory with 8-, 16- or 32-bit values (cuMemsetD*). The blocking calls use
 * the default stream. */
#include "shim/cuda/driver/common.h"
#include "shim/device/transfer/copy_fill.h"

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t element_bytes,
                     size_t width, size_t height, CUstream handle, bool is_blocking)
{
    struct stream *stream;
    struct fill_command command = {
        .to = {.start = pointer_of(to), .row_pitch = pitch},
        .box = {.height = height, .depth = 1},
        .value = value,
        .element_bytes = element_bytes,
    };
    TRY(driver_stream(handle, &stream));
    REQUIRE(!__builtin_mul_overflow(width, element_bytes, &command.box.width));
    return result_of(fill_submit(stream, &command, is_blocking));
}

CUresult drv_cuMemsetD8_v2(CUdeviceptr to, uint8_t value, size_t count)
{
    return fill(to, 0, value, sizeof value, count, 1, NULL, true);
}

CUresult drv_cuMemsetD16_v2(CUdeviceptr to, uint16_t value, size_t count)
{
    return fill(to, 0, value, sizeof value, count, 1, NULL, true);
}

CUresult drv_cuMemsetD32_v2(CUdeviceptr to, uint32_t value, size_t count)
{
    return fill(to, 0, value, sizeof value, count, 1, NULL, true);
}

CUresult drv_cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream)
{
    return fill(to, 0, value, sizeof value, count, 1, stream, false);
}

CUresult drv_cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream)
{
    return fill(to, 0, value, sizeof value, count, 1, stream, false);
}

CUresult drv_cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream)
{
    return fill(to, 0, value, sizeof value, count, 1, stream, false);
}

CUresult drv_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, uint8_t value, size_t width,
                             size_t height)
{
    return fill(to, pitch, value, sizeof value, width, height, NULL, true);
}

CUresult drv_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, uint16_t value, size_t width,
                              size_t height)
{
    return fill(to, pitch, value, sizeof value, width, height, NULL, true);
}

CUresult drv_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, uint32_t value, size_t width,
                              size_t height)
{
    return fill(to, pitch, value, sizeof value, width, height, NULL, true);
}

CUresult drv_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t width,
                               size_t height, CUstream stream)
{
    return fill(to, pitch, value, sizeof value, width, height, stream, false);
}

CUresult drv_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t width,
                                size_t height, CUstream stream)
{
    return fill(to, pitch, value, sizeof value, width, height, stream, false);
}

CUresult drv_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t width,
                                size_t height, CUstream stream)
{
    return fill(to, pitch, value, sizeof value, width, height, stream, false);
}
