/* Tests texture fetches and surface accesses against the programming guide's formulas. Coordinates
 * are short binary fractions, for which those formulas are exact. */
// build: --extended-lambda -arch=sm_80
// run:
// run: -- a_destroyed_texture_faults
// stderr: no live texture or surface
// run: -- a_surface_is_no_texture
// stderr: no live texture or surface
// run: -- a_freed_array_faults
// stderr: texture fetch from illegal address
// run: -- a_surface_traps_outside
// stderr: access outside a surface.*thread \(4,0,0\)
#include "../textures.cuh"

#include <math.h>

template <typename T> void expect_all(const std::vector<T> &actual, std::vector<T> expected)
{
    EXPECT_EACH(i, expected.size(), actual.at(i), expected[i]);
}

/* The index that an address mode makes of `i`, or -1 for the border. */
static int address(int i, int size, cudaTextureAddressMode mode, bool normalized)
{
    if (mode == cudaAddressModeBorder)
        return i >= 0 && i < size ? i : -1;
    if (mode == cudaAddressModeClamp || !normalized)
        return std::min(std::max(i, 0), size - 1);
    int period = (int)floor((double)i / size), within = i - period * size;
    return mode == cudaAddressModeMirror && period % 2 ? size - 1 - within : within;
}

HOST_DEVICE float coordinate(int thread, int axis, bool normalized)
{
    float fraction = (float)(scramble(3 * thread + axis) % 81) / 16 - 2;
    return normalized ? fraction : 4 * fraction;
}

/* The result of a fetch from a texture whose texels count up from 1, with a border of 1000. */
static float expected_fetch(int thread, int dimensions, const int *size, cudaTextureDesc how)
{
    bool linear = how.filterMode == cudaFilterModeLinear;
    double sum = 0;
    for (int corner = 0; corner < (linear ? 1 << dimensions : 1); corner++) {
        double weight = 1;
        int texel = 0;
        bool border = false;
        for (int axis = dimensions - 1; axis >= 0; axis--) {
            double x = coordinate(thread, axis, how.normalizedCoords);
            x = x * (how.normalizedCoords ? size[axis] : 1) - (linear ? 0.5 : 0);
            int side = corner >> axis & 1;
            if (linear)
                weight *= side ? x - floor(x) : 1 - (x - floor(x));
            int i = address((int)floor(x) + side, size[axis], how.addressMode[axis],
                            how.normalizedCoords);
            border |= i < 0;
            texel = texel * size[axis] + i;
        }
        sum += weight * (border ? 1000 : texel + 1);
    }
    return (float)sum;
}

static void check_fetches(int dimensions, cudaTextureDesc how)
{
    const int size[] = {5, 3, 4};
    cudaExtent extent = {5, dimensions > 1 ? 3U : 0, dimensions > 2 ? 4U : 0};
    Array<float> array(extent, count_up<float>(60, 1));
    how.borderColor[0] = 1000;
    cudaTextureObject_t texture = texture_of(array.resource(), how);
    bool normalized = how.normalizedCoords;
    auto results = on_device<float>(250, [=] __device__(int i) {
        float x = coordinate(i, 0, normalized), y = coordinate(i, 1, normalized);
        return dimensions == 1   ? tex1D<float>(texture, x)
               : dimensions == 2 ? tex2D<float>(texture, x, y)
                                 : tex3D<float>(texture, x, y, coordinate(i, 2, normalized));
    });
    for (int i = 0; i < 250; i++)
        if (!EXPECT_NEAR(results[i], expected_fetch(i, dimensions, size, how), 1e-3))
            break;
}

TEST(address_modes_and_filters)
{
    for (int dimensions = 1; dimensions <= 3; dimensions++)
        for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear})
            for (auto mode : {cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror,
                              cudaAddressModeBorder})
                for (bool normalized : {false, true})
                    check_fetches(dimensions, sampling(filter, mode, normalized));
}

/* Each group of 16 threads reads along a row, at the texels' centres plus `shift`. Some groups
 * start in the border. */
template <typename T> void check_rows(T (*texel)(int), float2 shift)
{
    const int width = 40;
    std::vector<T> texels;
    for (int i = 0; i < width * 6; i++)
        texels.push_back(texel(i));
    Array<T> array({width, 6, 0}, texels);
    bool blends = shift.x || shift.y;
    cudaTextureObject_t texture =
        texture_of(array.resource(), sampling(blends ? cudaFilterModeLinear : cudaFilterModePoint,
                                              cudaAddressModeBorder));
    auto results = on_device<T>(80, [=] __device__(int i) {
        return tex2D<T>(texture, i % 16 + i / 16 * 3 - 1.5F + shift.x, i / 16 + 0.5F + shift.y);
    });
    for (int i = 2; i < 80; i++) {
        T expected = texel(i / 16 * (width + 3) + i % 16 - 2 + (int)(shift.x + shift.y * width));
        EXPECT(memcmp(&results[i], &expected, sizeof expected) == 0);
    }
}

TEST(rows_of_texels)
{
    check_rows(+[](int i) { return (unsigned char)i; }, {0, 0});
    check_rows(+[](int i) { return (short)-i; }, {0, 0});
    check_rows(+[](int i) { return int2{i, -i}; }, {0, 0});
    for (float2 shift : {float2{0, 0}, float2{1, 0}, float2{0, 0.5F}})
        check_rows(
            +[](int i) {
                return float4{1.0F * i, 2.0F * i, 7, 0.5F * i};
            },
            shift);
}

TEST(weights_have_eight_bits)
{
    Array<float> array({2, 0, 0}, {0, 256});
    cudaTextureObject_t texture = texture_of(array.resource(), sampling(cudaFilterModeLinear));
    auto results = on_device<float>(
        257, [=] __device__(int i) { return tex1D<float>(texture, 0.5F + (i + 0.25F) / 256); });
    EXPECT_EACH(i, 257, results[i], (float)i);
}

TEST(wild_coordinates_stay_in_the_texture)
{
    Array<float> array({3, 3, 0}, std::vector<float>(9, 0.1F));
    for (auto mode : {cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror}) {
        auto texture = texture_of(array.resource(), sampling(cudaFilterModeLinear, mode, true));
        auto results = on_device<float>(36, [=] __device__(int i) {
            const float wild[] = {NAN, INFINITY, -INFINITY, 1e30F, -3e9F, -1e-30F};
            return tex2D<float>(texture, wild[i % 6], wild[i / 6]);
        });
        EXPECT_EACH(i, 36, results[i], 0.1F);
    }
}

/* Fetches the channels of a texture that has a single texel. */
template <typename Result, typename Texel>
std::vector<Result> fetch_only(Texel texel, cudaTextureReadMode mode, bool srgb = false,
                               cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>())
{
    Array<Texel> array({1, 0, 0}, {texel}, 0, format);
    cudaTextureDesc how = sampling();
    how.readMode = mode;
    how.sRGB = srgb;
    cudaTextureObject_t texture = texture_of(array.resource(), how);
    return on_device<Result>(4, [=] __device__(int i) {
        uint4 bits = tex1D<uint4>(texture, 0);
        return bit_cast<Result>(i == 0 ? bits.x : i == 1 ? bits.y : i == 2 ? bits.z : bits.w);
    });
}

TEST(formats_and_read_modes)
{
    const auto plain = cudaReadModeElementType, scaled = cudaReadModeNormalizedFloat;
    expect_all(fetch_only<int>(char4{-128, -1, 2, 127}, plain), {-128, -1, 2, 127});
    expect_all(fetch_only<int>(ushort4{1, 65535, 3, 4}, plain), {1, 65535, 3, 4});
    expect_all(fetch_only<int>(int4{-1, 2, -3, 4}, plain), {-1, 2, -3, 4});
    expect_all(fetch_only<float>(float2{1.5F, -2}, plain), {1.5F, -2});
    expect_all(fetch_only<float>(uchar2{255, 51}, scaled), {1, 0.2F});
    expect_all(fetch_only<float>(char4{-128, -127, 0, 127}, scaled), {-1, -1, 0, 1});
    expect_all(fetch_only<float>(short2{32767, -32767}, scaled), {1, -1});
    expect_all(fetch_only<float>(ushort2{0x3c00, 0xc100}, plain, false,
                                 {16, 16, 0, 0, cudaChannelFormatKindFloat}),
               {1, -2.5F});
    expect_all(fetch_only<float>(0xc00ffc00U, scaled, false,
                                 {10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102}),
               {0, 1, 0, 1});

    auto color = fetch_only<float>(uchar4{5, 128, 255, 51}, scaled, true);
    EXPECT_NEAR(color[0], 5 / 255.0 / 12.92, 1e-4);
    EXPECT_NEAR(color[1], pow((128 / 255.0 + 0.055) / 1.055, 2.4), 1e-3);
    EXPECT_EQ(color[2], 1.0F);
    EXPECT_EQ(color[3], 0.2F);
}

TEST(linear_and_pitched_memory)
{
    Managed<int> memory(32);
    memcpy(memory, count_up<int>(32, 1).data(), 32 * sizeof(int));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory.data, cudaCreateChannelDesc<int>(), 3 * sizeof(int)};
    cudaTextureObject_t linear = texture_of(resource);
    expect_all(on_device<int>(5, [=] __device__(int i) { return tex1Dfetch<int>(linear, i - 1); }),
               {0, 1, 2, 3, 0});

    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {memory.data, cudaCreateChannelDesc<int>(), 2, 3, 32};
    cudaTextureObject_t pitched = texture_of(resource);
    expect_all(on_device<int>(4, [=] __device__(int i) { return tex2D<int>(pitched, i, i); }),
               {1, 10, 18, 18});
}

TEST(lanes_use_different_textures_and_others_keep_their_values)
{
    Array<int> low({64, 0, 0}, count_up<int>(64)), high({64, 0, 0}, count_up<int>(64, 100));
    Managed<cudaTextureObject_t> textures(3);
    textures[1] = texture_of(low.resource());
    textures[2] = texture_of(high.resource());
    auto results = on_device<int>(64, [textures = textures.data] __device__(int i) {
        return i % 3 ? tex1D<int>(textures[i % 3], i) : -1;
    });
    EXPECT_EACH(i, 64, results[i], i % 3 ? i + 100 * (i % 3 - 1) : -1);
}

TEST(layers_are_clamped_and_never_blended)
{
    Array<float> rows({2, 0, 3}, count_up<float>(6), cudaArrayLayered);
    Array<float> planes({2, 2, 3}, count_up<float>(12), cudaArrayLayered);
    auto row = texture_of(rows.resource(), sampling(cudaFilterModeLinear));
    auto plane = texture_of(planes.resource(), sampling(cudaFilterModeLinear));
    expect_all(
        on_device<float>(4, [=] __device__(int i) { return tex1DLayered<float>(row, 1, i); }),
        {0.5F, 2.5F, 4.5F, 4.5F});
    expect_all(
        on_device<float>(3, [=] __device__(int i) { return tex2DLayered<float>(plane, 1, 1, i); }),
        {1.5F, 5.5F, 9.5F});
}

TEST(cube_faces)
{
    Array<float> cubes({2, 2, 12}, count_up<float>(48), cudaArrayCubemap | cudaArrayLayered);
    auto texture = texture_of(cubes.resource(), sampling(cudaFilterModePoint, {}, true));
    auto results = on_device<float>(48, [=] __device__(int i) {
        float s = i & 1 ? 1 : -1, t = i & 2 ? 1 : -1;
        float3 faces[] = {{2, -t, -s}, {-2, -t, s}, {s, 2, t},
                          {s, -2, -t}, {s, -t, 2},  {-s, -t, -2}};
        float3 at = faces[i / 4 % 6];
        return texCubemapLayered<float>(texture, at.x, at.y, at.z, i / 24);
    });
    EXPECT_EACH(i, 48, results[i], (float)i);
}

TEST(seamless_cubes_blend_across_edges)
{
    std::vector<float> texels(6 * 16);
    for (size_t i = 0; i < texels.size(); i++)
        texels[i] = (float)(1 << i / 16);
    Array<float> cube({4, 4, 6}, texels, cudaArrayCubemap);
    cudaTextureDesc how = sampling(cudaFilterModeLinear, cudaAddressModeClamp, true);
    how.seamlessCubemap = true;
    cudaTextureObject_t texture = texture_of(cube.resource(), how);
    auto results = on_device<float>(4, [=] __device__(int i) {
        float3 edges[] = {{1, 1, 0}, {-1, 0, 1}, {0, -1, -1}, {0, 0, 1}};
        return texCubemap<float>(texture, edges[i].x, edges[i].y, edges[i].z);
    });
    expect_all(results, {2.5F, 9, 20, 16});
}

TEST(gathers_and_offsets)
{
    Array<int2> array({3, 2, 0}, {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {0, 5}, {0, 6}},
                      cudaArrayTextureGather);
    cudaTextureObject_t texture = texture_of(array.resource());
    int4 four =
        on_device<int4>(1, [=] __device__(int) { return tex2Dgather<int4>(texture, 2, 1, 1); })[0];
    expect_all<int>({four.x, four.y, four.z, four.w}, {5, 6, 3, 2});

    auto moved = on_device<int>(3, [=] __device__(int i) {
        int4 texel;
        asm("tex.2d.v4.s32.f32 {%0,%1,%2,%3}, [%4, {%5,%6}], {-1,1};"
            : "=r"(texel.x), "=r"(texel.y), "=r"(texel.z), "=r"(texel.w)
            : "l"(texture), "f"(i + 0.5F), "f"(0.5F));
        return texel.y;
    });
    expect_all(moved, {4, 4, 5});
}

TEST(half_results)
{
    Array<float2> array({1, 0, 0}, {{1, -2.5F}});
    cudaTextureObject_t texture = texture_of(array.resource());
    auto packed = on_device<uint2>(1, [=] __device__(int) {
        unsigned low, high;
        asm("tex.1d.v2.f16x2.f32 {%0,%1}, [%2, {%3}];"
            : "=r"(low), "=r"(high)
            : "l"(texture), "f"(0.0F));
        return uint2{low, high};
    });
    EXPECT_EQ(packed[0].x, 0xc1003c00U);
}

/* Four levels from 8 by 8 down, each filled with 16 times its number. */
static cudaTextureObject_t mipmapped(cudaTextureFilterMode filter, float bias, float least,
                                     float most, const cudaResourceViewDesc *view = nullptr)
{
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    CUDA_OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {8, 8, 0}, 4));
    for (int level = 0; level < 4; level++) {
        cudaArray_t array;
        CUDA_OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        fill_array(array, std::vector<float>(64, 16.0F * level).data());
    }
    cudaTextureDesc how = sampling(cudaFilterModeLinear, cudaAddressModeClamp, true);
    how.mipmapFilterMode = filter;
    how.mipmapLevelBias = bias;
    how.minMipmapLevelClamp = least;
    how.maxMipmapLevelClamp = most;
    how.disableTrilinearOptimization = true;
    return texture_of(resource, how, view);
}

static std::vector<float> fetch_levels(cudaTextureObject_t texture)
{
    return on_device<float>(5, [=] __device__(int i) {
        const float levels[] = {-1, 0.25F, 1, 1.75F, 9};
        return tex2DLod<float>(texture, 0.5F, 0.5F, levels[i]);
    });
}

static std::vector<float> fetch_gradients(cudaTextureObject_t texture)
{
    return on_device<float>(5, [=] __device__(int i) {
        return tex2DGrad<float>(texture, 0.5F, 0.5F, {1 / 64.0F, 0}, {0, (1 << i) / 16.0F});
    });
}

TEST(mipmap_levels)
{
    expect_all(fetch_levels(mipmapped(cudaFilterModePoint, 0, 0, 3)), {0, 0, 16, 32, 48});
    expect_all(fetch_levels(mipmapped(cudaFilterModeLinear, 0, 0, 99)), {0, 4, 16, 28, 48});
    expect_all(fetch_levels(mipmapped(cudaFilterModeLinear, 0, 0.5F, 2)), {8, 8, 16, 28, 32});
    expect_all(fetch_gradients(mipmapped(cudaFilterModeLinear, 0, 0, 3)), {0, 0, 16, 32, 48});
    expect_all(fetch_gradients(mipmapped(cudaFilterModeLinear, 0.5F, 0, 3)), {0, 8, 24, 40, 48});

    cudaResourceViewDesc middle = {cudaResViewFormatFloat1, 8, 8, 0, 1, 2};
    expect_all(fetch_levels(mipmapped(cudaFilterModePoint, 0, 0, 3, &middle)),
               {16, 16, 32, 32, 32});
}

TEST(a_view_picks_layers_and_a_format)
{
    Array<unsigned> array({1, 1, 4}, {0x100, 0x200, 0x300, 0x400}, cudaArrayLayered);
    cudaResourceViewDesc view = {cudaResViewFormatUnsignedChar4, 1, 1, 4, 0, 0, 1, 2};
    cudaTextureObject_t texture = texture_of(array.resource(), sampling(), &view);
    expect_all(on_device<int>(
                   3, [=] __device__(int i) { return tex2DLayered<uchar4>(texture, 0, 0, i).y; }),
               {2, 3, 3});
}

#define QUERY(instruction, object, more)                                        \
    ({                                                                          \
        int answer;                                                             \
        asm(instruction ".b32 %0, [%1]" more ";" : "=r"(answer) : "l"(object)); \
        answer;                                                                 \
    })

TEST(queries)
{
    Array<int> array({5, 3, 2}, count_up<int>(30), cudaArraySurfaceLoadStore);
    cudaTextureObject_t volume = texture_of(array.resource());
    cudaTextureObject_t mipmap = mipmapped(cudaFilterModePoint, 0, 0, 3);
    cudaSurfaceObject_t surface = surface_of(array.resource());
    auto answers = on_device<int>(7, [=] __device__(int i) {
        int all[] = {
            QUERY("txq.width", volume, ""),          QUERY("txq.height", volume, ""),
            QUERY("txq.depth", volume, ""),          QUERY("txq.num_mipmap_levels", mipmap, ""),
            QUERY("txq.level.width", mipmap, ", 2"), QUERY("suq.width", surface, ""),
            QUERY("suq.height", surface, ""),
        };
        return all[i];
    });
    expect_all(answers, {5, 3, 2, 4, 2, 5, 3});
}

TEST(surfaces_read_and_write_in_each_geometry)
{
    const unsigned flags = cudaArraySurfaceLoadStore;
    Array<int> volume({2, 3, 4}, count_up<int>(24), flags);
    Array<int> layers({2, 3, 4}, count_up<int>(24, 100), flags | cudaArrayLayered);
    Array<int> cube({2, 2, 6}, count_up<int>(24, 1000), flags | cudaArrayCubemap);
    Array<int4> plane({6, 4, 0}, std::vector<int4>(24), flags);
    auto a = surface_of(volume.resource()), b = surface_of(layers.resource());
    auto c = surface_of(cube.resource()), out = surface_of(plane.resource());
    on_device<int>(24, [=] __device__(int i) {
        int x = i % 2 * 4, y = i / 2 % 3, z = i / 6;
        int4 texel = {surf3Dread<int>(a, x, y, z), surf2DLayeredread<int>(b, x, y, z),
                      surfCubemapread<int>(c, x, i / 2 % 2, i / 4), -i};
        surf2Dwrite(texel, out, i % 6 * 16, i / 6);
        return 0;
    });
    auto texels = plane.read(6, 4);
    for (int i = 0; i < 24; i++)
        expect_all<int>({texels[i].x, texels[i].y, texels[i].z, texels[i].w},
                        {i, 100 + i, 1000 + i, -i});
}

TEST(surfaces_clamp_or_drop_what_is_outside)
{
    Array<short> array({3, 0, 0}, {1, 2, 3}, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface = surface_of(array.resource());
    auto read = on_device<int>(5, [=] __device__(int i) {
        return 10 * surf1Dread<short>(surface, 2 * i - 2, cudaBoundaryModeClamp) +
               surf1Dread<short>(surface, 2 * i - 2, cudaBoundaryModeZero);
    });
    expect_all(read, {10, 11, 22, 33, 30});
    on_device<int>(1, [=] __device__(int) {
        surf1Dwrite<short>(7, surface, 100, cudaBoundaryModeClamp);
        surf1Dwrite<short>(8, surface, -2, cudaBoundaryModeZero);
        surf1Dwrite<short>(9, surface, 6, cudaBoundaryModeZero);
        return 0;
    });
    expect_all(array.read(3), {1, 2, 7});
}

TEST(surface_reductions_and_formatted_stores)
{
    Array<int> sums({2, 0, 0}, {0, 0}, cudaArraySurfaceLoadStore);
    Array<unsigned> colors({2, 0, 0}, {0, 0}, cudaArraySurfaceLoadStore,
                           {8, 8, 8, 8, cudaChannelFormatKindUnsignedNormalized8X4});
    auto sum = surface_of(sums.resource()), color = surface_of(colors.resource());
    on_device<int>(100, [=] __device__(int i) {
        asm volatile("sured.b.add.1d.s32.trap [%0, {%1}], %2;" ::"l"(sum), "r"(0), "r"(i));
        asm volatile("sured.p.min.1d.b32.zero [%0, {%1}], %2;" ::"l"(sum), "r"(1 + i % 2), "r"(-i));
        asm volatile("sust.p.1d.v4.b32.trap [%0, {%1}], {%2,%3,%4,%5};" ::"l"(color), "r"(1),
                     "f"(0.2F), "f"(-1.0F), "f"(7.0F), "f"(0.4F));
        return 0;
    });
    expect_all(sums.read(2), {4950, -98});
    expect_all(colors.read(2), {0, 0x66ff0033});
}

/* Faulty uses of textures and surfaces. A GPU defines the outcome of only the last case. */

__global__ void fetch(cudaTextureObject_t texture, int *out)
{
    *out = tex2D<int>(texture, 0, 0);
}

static void expect_fetch_to_fault(cudaTextureObject_t texture, int *out)
{
    fetch<<<1, 1>>>(texture, out);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(a_destroyed_texture_faults)
{
    Array<int> array({1, 1, 0}, {1});
    cudaTextureObject_t texture = texture_of(array.resource());
    CUDA_OK(cudaDestroyTextureObject(texture));
    expect_fetch_to_fault(texture, Managed<int>(1));
}

SCENARIO(a_surface_is_no_texture)
{
    Array<int> array({1, 1, 0}, {1}, cudaArraySurfaceLoadStore);
    expect_fetch_to_fault(surface_of(array.resource()), Managed<int>(1));
}

SCENARIO(a_freed_array_faults)
{
    Managed<int> out(1);
    auto texture = texture_of(Array<int>({4096, 4096, 0}, std::vector<int>(1 << 24)).resource());
    expect_fetch_to_fault(texture, out);
}

__global__ void store(cudaSurfaceObject_t surface)
{
    surf1Dwrite(1, surface, 4 * threadIdx.x);
}

SCENARIO(a_surface_traps_outside)
{
    Array<int> array({4, 0, 0}, count_up<int>(4), cudaArraySurfaceLoadStore);
    store<<<1, 5>>>(surface_of(array.resource()));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
