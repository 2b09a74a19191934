/* Helpers for the tests of arrays, textures and surfaces: an array that frees itself, and ways to
 * make and sample texture objects. */
#pragma once

#include <vector>

#include "kernels.cuh"

template <typename T> void fill_array(cudaArray_t array, const T *texels)
{
    cudaMemcpy3DParms copy = {};
    CUDA_OK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    cudaExtent &size = copy.extent;
    size.height += !size.height;
    size.depth += !size.depth;
    copy.srcPtr = {(void *)texels, size.width * sizeof(T), size.width, size.height};
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    CUDA_OK(cudaMemcpy3D(&copy));
}

template <typename T> std::vector<T> count_up(size_t count, int first = 0)
{
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (T)(first + (int)i);
    return values;
}

template <typename T> struct Array {
    cudaArray_t handle = nullptr;

    Array(cudaExtent size, const std::vector<T> &texels, unsigned flags = 0,
          cudaChannelFormatDesc format = cudaCreateChannelDesc<T>())
    {
        if (!CUDA_OK(cudaMalloc3DArray(&handle, &format, size, flags)))
            exit(EXIT_FAILURE);
        fill_array(handle, texels.data());
    }
    Array(const Array &) = delete;
    ~Array()
    {
        cudaFreeArray(handle);
    }
    operator cudaArray_t() const
    {
        return handle;
    }
    cudaResourceDesc resource() const
    {
        cudaResourceDesc resource = {cudaResourceTypeArray};
        resource.res.array.array = handle;
        return resource;
    }
    /* Reads texels back from the array's first slice. */
    std::vector<T> read(size_t width, size_t height = 1) const
    {
        std::vector<T> texels(width * height);
        size_t bytes = width * sizeof(T);
        CUDA_OK(cudaMemcpy2DFromArray(texels.data(), bytes, handle, 0, 0, bytes, height,
                                      cudaMemcpyDeviceToHost));
        return texels;
    }
};

inline cudaTextureDesc sampling(cudaTextureFilterMode filter = cudaFilterModePoint,
                                cudaTextureAddressMode mode = cudaAddressModeClamp,
                                bool normalized = false)
{
    cudaTextureDesc description = {{mode, mode, mode}, filter};
    description.normalizedCoords = normalized;
    return description;
}

/* Creates a texture object. Such objects are small, so they are left for the end of the process to
 * destroy. */

inline cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc how = sampling(),
                                      const cudaResourceViewDesc *view = nullptr)
{
    cudaTextureObject_t texture = 0;
    CUDA_OK(cudaCreateTextureObject(&texture, &resource, &how, view));
    return texture;
}

inline cudaSurfaceObject_t surface_of(cudaResourceDesc resource)
{
    cudaSurfaceObject_t surface = 0;
    CUDA_OK(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

template <typename T, typename Function> __global__ void evaluate(Function function, T *results)
{
    results[threadIdx.x] = function((int)threadIdx.x);
}

/* Returns what a device function gives in each of `count` threads. */
template <typename T, typename Function> std::vector<T> on_device(int count, Function function)
{
    Managed<T> results(count);
    evaluate<<<1, count>>>(function, results.data);
    FINISH();
    return {results.data, results.data + count};
}
