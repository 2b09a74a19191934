/* Tests the runtime's calls on CUDA arrays from the host: allocating and copying them, and making
 * texture and surface objects from them. */
#include "../textures.cuh"

static const cudaChannelFormatDesc ONE_INT = cudaCreateChannelDesc<int>();

static cudaError_t try_array(cudaExtent extent, unsigned flags = 0,
                             cudaChannelFormatDesc format = ONE_INT)
{
    cudaArray_t array = nullptr;
    cudaError_t error = cudaMalloc3DArray(&array, &format, extent, flags);
    CUDA_OK(cudaFreeArray(array));
    return error;
}

TEST(an_array_keeps_its_description)
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<short2>(), seen, seen_again;
    CUDA_OK(cudaMallocArray(&array, &format, 7, 0, cudaArraySurfaceLoadStore));
    cudaExtent extent;
    unsigned flags;
    CUDA_OK(cudaArrayGetInfo(&seen, &extent, &flags, array));
    CUDA_OK(cudaGetChannelDesc(&seen_again, array));
    EXPECT(!memcmp(&seen, &format, sizeof seen) && !memcmp(&seen_again, &format, sizeof seen));
    EXPECT(extent.width == 7 && extent.height == 0 && extent.depth == 0);
    EXPECT_EQ(flags, (unsigned)cudaArraySurfaceLoadStore);
    EXPECT_EQ(cudaGetChannelDesc(nullptr, array), cudaErrorInvalidValue);
    CUDA_OK(cudaFreeArray(array));
    EXPECT_EQ(cudaGetChannelDesc(&seen, nullptr), cudaErrorInvalidResourceHandle);
}

TEST(shapes_are_checked)
{
    cudaDeviceProp limits;
    CUDA_OK(cudaGetDeviceProperties(&limits, 0));
    size_t widest = limits.maxTexture1D;
    CUDA_OK(try_array({widest, 0, 0}));
    EXPECT_EQ(try_array({widest + 1, 0, 0}), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 0, 4}), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 4, 0}, cudaArrayLayered), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 2, 6}, cudaArrayCubemap), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 4, 12}, cudaArrayCubemap), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 4, 4}, cudaArrayTextureGather), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({4, 4, 0}, 1 << 20), cudaErrorInvalidValue);
    EXPECT_EQ(try_array({16384, 16384, 16384}), cudaErrorMemoryAllocation);
}

TEST(channels_are_checked)
{
    const cudaChannelFormatDesc invalid[] = {
        {32, 32, 32, 0, cudaChannelFormatKindFloat}, {8, 0, 0, 0, cudaChannelFormatKindFloat},
        {8, 16, 0, 0, cudaChannelFormatKindSigned},  {8, 0, 8, 0, cudaChannelFormatKindSigned},
        {64, 0, 0, 0, cudaChannelFormatKindFloat},   {8, 0, 0, 0, cudaChannelFormatKindNone},
    };
    EXPECT_EACH(i, 6, try_array({4, 4, 0}, 0, invalid[i]), cudaErrorInvalidChannelDescriptor);
    CUDA_OK(try_array({4, 4, 0}, 0, {16, 16, 0, 0, cudaChannelFormatKindSignedNormalized16X2}));
}

TEST(arrays_take_device_memory)
{
    size_t before, during, after, total;
    CUDA_OK(cudaMemGetInfo(&before, &total));
    cudaArray_t array;
    CUDA_OK(cudaMallocArray(&array, &ONE_INT, 4096, 4096));
    CUDA_OK(cudaMemGetInfo(&during, &total));
    CUDA_OK(cudaFreeArray(array));
    CUDA_OK(cudaMemGetInfo(&after, &total));
    EXPECT(during + (64 << 20) <= before && during + (64 << 20) <= after);
}

TEST(rows_are_copied)
{
    Array<int> a({4, 3, 0}, std::vector<int>(12)), b({3, 2, 0}, std::vector<int>(6));
    const int rows[] = {1, 2, -1, 3, 4, -1};
    CUDA_OK(cudaMemcpy2DToArray(a, 4, 1, rows, 12, 8, 2, cudaMemcpyHostToDevice));
    CUDA_OK(cudaMemcpy2DToArrayAsync(a, 0, 0, rows, 12, 4, 2, cudaMemcpyDefault));
    EXPECT(a.read(4, 3) == std::vector<int>({1, 0, 0, 0, 3, 1, 2, 0, 0, 3, 4, 0}));
    CUDA_OK(cudaMemcpy2DArrayToArray(b, 4, 0, a, 4, 1, 8, 2));
    std::vector<int> out(6, 9);
    CUDA_OK(cudaMemcpy2DFromArrayAsync(out.data(), 12, b, 0, 0, 8, 2, cudaMemcpyDeviceToHost));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT(out == std::vector<int>({0, 1, 9, 0, 3, 9}));

    EXPECT_EQ(cudaMemcpy2DToArray(a, 12, 0, rows, 12, 8, 1, cudaMemcpyDefault),
              cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy2DToArray(a, 0, 0, rows, 4, 8, 2, cudaMemcpyDefault),
              cudaErrorInvalidPitchValue);
    EXPECT_EQ(cudaMemcpy2DToArray(a, 0, 0, rows, 12, 8, 2, cudaMemcpyDeviceToHost),
              cudaErrorInvalidMemcpyDirection);
    EXPECT_EQ(cudaMemcpy2DFromArray(out.data(), 12, a, 0, 2, 8, 2, cudaMemcpyDefault),
              cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy2DArrayToArray(b, 0, 0, a, 0, 0, 16, 1), cudaErrorInvalidValue);
}

#pragma nv_diag_suppress 1444
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

TEST(bytes_run_on_from_row_to_row)
{
    Array<int> a({3, 2, 0}, std::vector<int>(6)), b({2, 2, 0}, std::vector<int>(4));
    const int values[] = {1, 2, 3};
    CUDA_OK(cudaMemcpyToArray(a, 4, 0, values, 12, cudaMemcpyHostToDevice));
    CUDA_OK(cudaMemcpyToArrayAsync(a, 8, 1, values, 4, cudaMemcpyHostToDevice));
    EXPECT(a.read(3, 2) == std::vector<int>({0, 1, 2, 3, 0, 1}));
    CUDA_OK(cudaMemcpyArrayToArray(b, 0, 0, a, 8, 0, 16));
    std::vector<int> out(4);
    CUDA_OK(cudaMemcpyFromArray(&out[0], b, 0, 0, 12, cudaMemcpyDeviceToHost));
    CUDA_OK(cudaMemcpyFromArrayAsync(&out[3], b, 4, 1, 4, cudaMemcpyDeviceToHost));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT(out == std::vector<int>({2, 3, 0, 1}));
    EXPECT_EQ(cudaMemcpyToArray(a, 4, 1, values, 12, cudaMemcpyDefault), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyFromArray(&out[0], b, 4, 0, 16, cudaMemcpyDefault), cudaErrorInvalidValue);
}

TEST(boxes_are_measured_in_texels)
{
    Array<int> from({4, 3, 2}, count_up<int>(24)), to({3, 2, 0}, std::vector<int>(6));
    cudaMemcpy3DParms copy = {from, {1, 1, 1}, {}, to, {1, 0, 0}, {}, {2, 2, 1}};
    copy.kind = cudaMemcpyDeviceToDevice;
    CUDA_OK(cudaMemcpy3D(&copy));
    EXPECT(to.read(3, 2) == std::vector<int>({0, 17, 18, 0, 21, 22}));

    std::vector<int> out(6);
    copy.dstPtr = {out.data(), 12, 3, 2};
    EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
    copy.dstArray = nullptr;
    copy.dstPos.x = sizeof(int);
    copy.kind = cudaMemcpyDeviceToHost;
    CUDA_OK(cudaMemcpy3D(&copy));
    EXPECT(out == to.read(3, 2));
    copy.srcPos.z = 2;
    EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidValue);

    Array<char> bytes({8, 8, 0}, std::vector<char>(64));
    copy = {from, {}, {}, bytes, {}, {}, {1, 1, 1}, cudaMemcpyDeviceToDevice};
    EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
}

static cudaExtent extent_of_level(cudaExtent extent, unsigned flags, unsigned last)
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t array;
    CUDA_OK(cudaMallocMipmappedArray(&mipmap, &ONE_INT, extent, 99, flags));
    EXPECT_EQ(cudaGetMipmappedArrayLevel(&array, mipmap, last + 1), cudaErrorInvalidValue);
    CUDA_OK(cudaGetMipmappedArrayLevel(&array, mipmap, last));
    CUDA_OK(cudaGetMipmappedArrayLevel(&array, mipmap, 1));
    CUDA_OK(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
    CUDA_OK(cudaFreeMipmappedArray(mipmap));
    return extent;
}

TEST(levels_halve_all_but_layers)
{
    cudaExtent volume = extent_of_level({5, 1, 16}, 0, 4);
    EXPECT(volume.width == 2 && volume.height == 1 && volume.depth == 8);
    cudaExtent layers = extent_of_level({5, 0, 16}, cudaArrayLayered, 2);
    EXPECT(layers.width == 2 && layers.height == 0 && layers.depth == 16);
    cudaArray_t array;
    EXPECT_EQ(cudaGetMipmappedArrayLevel(&array, nullptr, 0), cudaErrorInvalidResourceHandle);
}

TEST(objects_keep_their_descriptions)
{
    Array<float> array({4, 2, 0}, count_up<float>(8), cudaArraySurfaceLoadStore);
    cudaTextureDesc how = sampling(cudaFilterModeLinear, cudaAddressModeBorder, true), seen_how;
    how.borderColor[2] = 3;
    cudaResourceViewDesc view = {cudaResViewFormatHalf2, 4, 2}, seen_view;
    cudaTextureObject_t texture = texture_of(array.resource(), how, &view);
    cudaSurfaceObject_t surface = surface_of(array.resource());

    cudaResourceDesc resource;
    CUDA_OK(cudaGetTextureObjectResourceDesc(&resource, texture));
    EXPECT(resource.resType == cudaResourceTypeArray && resource.res.array.array == array);
    resource = {};
    CUDA_OK(cudaGetSurfaceObjectResourceDesc(&resource, surface));
    EXPECT(resource.res.array.array == array);
    CUDA_OK(cudaGetTextureObjectTextureDesc(&seen_how, texture));
    EXPECT(seen_how.addressMode[1] == cudaAddressModeBorder && seen_how.normalizedCoords);
    EXPECT(seen_how.filterMode == cudaFilterModeLinear && seen_how.borderColor[2] == 3);
    CUDA_OK(cudaGetTextureObjectResourceViewDesc(&seen_view, texture));
    EXPECT(seen_view.format == cudaResViewFormatHalf2 && seen_view.width == 4);
    EXPECT_EQ(cudaGetTextureObjectResourceViewDesc(&seen_view, texture_of(array.resource())),
              cudaErrorInvalidValue);
    CUDA_OK(cudaDestroyTextureObject(texture));
    CUDA_OK(cudaDestroySurfaceObject(surface));
    EXPECT_EQ(cudaGetTextureObjectTextureDesc(&seen_how, 0), cudaErrorInvalidValue);
    EXPECT_EQ(cudaGetSurfaceObjectResourceDesc(&resource, 0), cudaErrorInvalidValue);
}

static cudaError_t try_texture(cudaResourceDesc resource, cudaTextureDesc how = sampling(),
                               const cudaResourceViewDesc *view = nullptr)
{
    cudaTextureObject_t texture = 0;
    cudaError_t error = cudaCreateTextureObject(&texture, &resource, &how, view);
    CUDA_OK(cudaDestroyTextureObject(texture));
    return error;
}

TEST(objects_are_checked)
{
    Array<int> array({4, 2, 0}, count_up<int>(8));
    EXPECT_EQ(try_texture(array.resource(), sampling(cudaFilterModeLinear)),
              cudaErrorInvalidFilterSetting);
    for (cudaResourceViewDesc view : {cudaResourceViewDesc{cudaResViewFormatFloat2, 4, 2},
                                      {cudaResViewFormatFloat1, 8, 2},
                                      {cudaResViewFormatFloat1, 4, 2, 0, 0, 1},
                                      {cudaResViewFormatFloat1, 4, 2, 0, 0, 0, 0, 1}})
        EXPECT_EQ(try_texture(array.resource(), sampling(), &view), cudaErrorInvalidValue);

    Managed<int> memory(1024);
    size_t widest;
    CUDA_OK(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &ONE_INT, 0));
    EXPECT_EQ(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &ONE_INT, -1), cudaErrorInvalidDevice);
    cudaResourceDesc resource = {cudaResourceTypeLinear}, seen;
    resource.res.linear = {memory + 1, ONE_INT, 16};
    EXPECT_EQ(try_texture(resource), cudaErrorInvalidValue);
    resource.res.linear = {memory, ONE_INT, (widest + 1) * sizeof(int)};
    EXPECT_EQ(try_texture(resource), cudaErrorInvalidValue);

    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {memory, ONE_INT, 4, 2, 20};
    EXPECT_EQ(try_texture(resource), cudaErrorInvalidValue);
    resource.res.pitch2D.pitchInBytes = 64;
    CUDA_OK(cudaGetTextureObjectResourceDesc(&seen, texture_of(resource)));
    EXPECT(seen.res.pitch2D.devPtr == memory && seen.res.pitch2D.pitchInBytes == 64);
    cudaSurfaceObject_t surface;
    EXPECT_EQ(cudaCreateSurfaceObject(&surface, &resource), cudaErrorInvalidValue);
}

TEST(a_reset_frees_arrays)
{
    size_t before, after, total;
    cudaMipmappedArray_t mipmap;
    CUDA_OK(cudaDeviceReset());
    CUDA_OK(cudaMemGetInfo(&before, &total));
    CUDA_OK(cudaMallocMipmappedArray(&mipmap, &ONE_INT, {4096, 4096, 0}, 3));
    CUDA_OK(cudaDeviceReset());
    CUDA_OK(cudaMemGetInfo(&after, &total));
    EXPECT(after + (1 << 20) > before);
}

__global__ void fetch_one(cudaTextureObject_t texture, int *texel)
{
    *texel = tex1D<int>(texture, 2);
}

TEST(a_texture_may_be_destroyed_right_after_its_last_launch)
{
    Array<int> array({4}, count_up<int>(4, 10));
    Managed<int> texel(1);
    cudaTextureObject_t texture = texture_of(array.resource());
    fetch_one<<<1, 1>>>(texture, texel);
    CUDA_OK(cudaDestroyTextureObject(texture));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(texel[0], 12);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
