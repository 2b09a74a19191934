/* Tests arrays, textures and surfaces that are made through the driver API and used by kernels that
 * the runtime launches. */
// build: -L$BUILD_DIR/interpose -lcuda
#include "../textures.cuh"
#include "parts/driver.cuh"

static CUarray make_array(CUDA_ARRAY3D_DESCRIPTOR shape)
{
    CUarray array = nullptr;
    CU_OK(cuArray3DCreate(&array, &shape));
    return array;
}

TEST(both_apis_describe_the_same_array)
{
    CUarray array;
    CUDA_ARRAY_DESCRIPTOR flat = {5, 3, CU_AD_FORMAT_HALF, 2}, seen;
    CU_OK(cuArrayCreate(&array, &flat));
    CU_OK(cuArrayGetDescriptor(&seen, array));
    EXPECT(memcmp(&seen, &flat, sizeof flat) == 0);
    cudaChannelFormatDesc format;
    CUDA_OK(cudaGetChannelDesc(&format, (cudaArray_t)array));
    EXPECT(format.y == 16 && format.z == 0 && format.f == cudaChannelFormatKindFloat);
    CU_OK(cuArrayDestroy(array));

    flat.NumChannels = 3;
    EXPECT_EQ(cuArrayCreate(&array, &flat), CUDA_ERROR_INVALID_VALUE);
    flat = {0, 3, CU_AD_FORMAT_FLOAT, 1};
    EXPECT_EQ(cuArrayCreate(&array, &flat), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuArrayDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST(mipmaps_have_levels)
{
    CUmipmappedArray mipmap;
    CUDA_ARRAY3D_DESCRIPTOR shape = {8, 4, 3, CU_AD_FORMAT_SNORM_INT16X2, 2, CUDA_ARRAY3D_LAYERED};
    CU_OK(cuMipmappedArrayCreate(&mipmap, &shape, 2));
    CUarray level;
    EXPECT_EQ(cuMipmappedArrayGetLevel(&level, mipmap, 2), CUDA_ERROR_INVALID_VALUE);
    CU_OK(cuMipmappedArrayGetLevel(&level, mipmap, 1));
    CUDA_ARRAY3D_DESCRIPTOR seen;
    CU_OK(cuArray3DGetDescriptor(&seen, level));
    EXPECT(seen.Width == 4 && seen.Height == 2 && seen.Depth == 3);
    EXPECT(seen.Format == shape.Format && seen.Flags == shape.Flags);
    CU_OK(cuMipmappedArrayDestroy(mipmap));
}

TEST(copies_of_one_dimension)
{
    CUarray a = make_array({4, 0, 0, CU_AD_FORMAT_SIGNED_INT32, 1});
    CUarray b = make_array({4, 0, 0, CU_AD_FORMAT_SIGNED_INT32, 1});
    Managed<int> memory(2);
    const int values[] = {1, 2, 3, 4};
    std::vector<int> out(4);
    CU_OK(cuMemcpyHtoA(a, 0, values, 16));
    CU_OK(cuMemcpyAtoA(b, 0, a, 8, 8));
    CU_OK(cuMemcpyAtoD((CUdeviceptr)memory.data, a, 4, 4));
    CU_OK(cuMemcpyDtoA(b, 8, (CUdeviceptr)memory.data, 4));
    CU_OK(cuMemcpyHtoAAsync(b, 12, values, 4, nullptr));
    CU_OK(cuMemcpyAtoHAsync(&out[0], b, 0, 8, nullptr));
    CU_OK(cuMemcpyAtoH(&out[2], b, 8, 8));
    EXPECT(out == std::vector<int>({3, 4, 2, 1}));
    EXPECT_EQ(cuMemcpyHtoA(a, 4, values, 16), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemcpyAtoA(b, 0, a, 12, 8), CUDA_ERROR_INVALID_VALUE);
}

TEST(copies_of_boxes)
{
    Array<int> volume({4, 3, 2}, count_up<int>(24)), plane({3, 2, 0}, std::vector<int>(6));
    CUDA_MEMCPY3D box = {4, 1, 1};
    box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    box.srcArray = (CUarray)volume.handle;
    box.dstArray = (CUarray)plane.handle;
    box.WidthInBytes = 8;
    box.Height = 2;
    box.Depth = 1;
    CU_OK(cuMemcpy3D(&box));

    const int column[] = {7, 8};
    CUDA_MEMCPY2D rows = {0, 0, CU_MEMORYTYPE_HOST, column};
    rows.srcPitch = rows.WidthInBytes = 4;
    rows.Height = 2;
    rows.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    rows.dstArray = box.dstArray;
    rows.dstXInBytes = 8;
    CU_OK(cuMemcpy2D(&rows));
    EXPECT(plane.read(3, 2) == std::vector<int>({17, 18, 7, 21, 22, 8}));
    rows.dstY = 1;
    EXPECT_EQ(cuMemcpy2D(&rows), CUDA_ERROR_INVALID_VALUE);
}

__global__ void store_and_fetch(CUsurfObject surface, CUtexObject texture, float *fetched)
{
    if (surface)
        surf1Dwrite<unsigned char>(51, surface, 0);
    else
        *fetched = tex1D<float>(texture, 1.25F);
}

TEST(a_texture_reads_what_a_surface_wrote)
{
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY}, seen;
    CUarray array = make_array({2, 0, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1, CUDA_ARRAY3D_SURFACE_LDST});
    resource.res.array.hArray = array;
    CUDA_TEXTURE_DESC how = {{CU_TR_ADDRESS_MODE_WRAP}}, seen_how;
    how.flags = CU_TRSF_NORMALIZED_COORDINATES;
    CUDA_RESOURCE_VIEW_DESC view = {CU_RES_VIEW_FORMAT_UINT_1X8, 2}, seen_view;
    CUtexObject texture;
    CUsurfObject surface;
    CU_OK(cuTexObjectCreate(&texture, &resource, &how, &view));
    CU_OK(cuSurfObjectCreate(&surface, &resource));
    Managed<float> fetched(1);
    store_and_fetch<<<1, 1>>>(surface, 0, nullptr);
    store_and_fetch<<<1, 1>>>(0, texture, fetched);
    FINISH();
    EXPECT_EQ(fetched[0], 0.2F);

    CU_OK(cuSurfObjectGetResourceDesc(&seen, surface));
    EXPECT(seen.res.array.hArray == array);
    CU_OK(cuTexObjectGetTextureDesc(&seen_how, texture));
    EXPECT_EQ(seen_how.flags, how.flags);
    CU_OK(cuTexObjectGetResourceViewDesc(&seen_view, texture));
    EXPECT(seen_view.format == view.format && seen_view.width == 2);
    CU_OK(cuSurfObjectDestroy(surface));
    CU_OK(cuTexObjectDestroy(texture));
    EXPECT_EQ(cuTexObjectGetTextureDesc(&seen_how, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST(textures_over_memory)
{
    Managed<int> memory(64);
    size_t widest;
    CU_OK(cuDeviceGetTexture1DLinearMaxWidth(&widest, CU_AD_FORMAT_SIGNED_INT16, 2, 0));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR}, seen;
    resource.res.linear = {(CUdeviceptr)memory.data, CU_AD_FORMAT_SIGNED_INT16, 2, 4 * widest + 4};
    CUDA_TEXTURE_DESC how = {};
    CUtexObject texture;
    EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &how, nullptr), CUDA_ERROR_INVALID_VALUE);
    resource.res.linear.sizeInBytes = 256;
    CU_OK(cuTexObjectCreate(&texture, &resource, &how, nullptr));
    CU_OK(cuTexObjectGetResourceDesc(&seen, texture));
    EXPECT(memcmp(&seen.res.linear, &resource.res.linear, sizeof seen.res.linear) == 0);
    CUsurfObject surface;
    EXPECT_EQ(cuSurfObjectCreate(&surface, &resource), CUDA_ERROR_INVALID_VALUE);
}

int main(int argc, char **argv)
{
    CUDA_OK(cudaFree(nullptr));
    return run_tests(argc, argv);
}
