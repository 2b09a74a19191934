/* Tests the driver's encoders of tensor maps, and copies through their maps in a cluster. */
// build: -O2 -gencode arch=compute_100a,code=compute_100a -lcuda
#include <cooperative_groups.h>
#include <cuda.h>

#include <cuda/ptx>

#include "../kernels.cuh"

enum {
    IMAGES = 2,
    WIDTH = 6,
    CHANNELS = 8,
    ELEMENTS = IMAGES * WIDTH * CHANNELS,
    BOX = 4 * CHANNELS
};

/* Valid arguments for both encoders, and a tensor of the numbers from 1 up. */
struct Arguments {
    Managed<int> tensor{ELEMENTS};
    CUtensorMap map;
    CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_INT32;
    cuuint32_t rank = 3, box[3] = {CHANNELS, 2, 2}, steps[3] = {1, 1, 1}, pixels = 4;
    void *address = tensor.data;
    cuuint64_t sizes[3] = {CHANNELS, WIDTH, IMAGES}, strides[2] = {32, WIDTH * 32};
    int lower = -1, upper = -1;
    CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
    CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
    CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;

    Arguments()
    {
        for (int i = 0; i < ELEMENTS; i++)
            tensor[i] = i + 1;
    }
    CUresult tiled()
    {
        return cuTensorMapEncodeTiled(&map, type, rank, address, sizes, strides, box, steps,
                                      interleave, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
    }
    CUresult im2col()
    {
        return cuTensorMapEncodeIm2col(&map, type, rank, address, sizes, strides, &lower, &upper,
                                       box[0], pixels, steps, interleave, swizzle,
                                       CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
    }
};

#define EXPECT_REJECTED(encoder, ...)                     \
    do {                                                  \
        Arguments a;                                      \
        __VA_ARGS__;                                      \
        EXPECT_EQ(a.encoder(), CUDA_ERROR_INVALID_VALUE); \
    } while (0)

TEST(each_rule_is_enforced)
{
    EXPECT_REJECTED(tiled, a.rank = 0);
    EXPECT_REJECTED(tiled, a.rank = 6);
    EXPECT_REJECTED(tiled, a.type = CUtensorMapDataType(99));
    EXPECT_REJECTED(tiled, a.address = a.tensor + 1);
    EXPECT_REJECTED(tiled, a.sizes[1] = 0);
    EXPECT_REJECTED(tiled, a.sizes[2] = (1ULL << 32) + 1);
    EXPECT_REJECTED(tiled, a.strides[0] = 40);
    EXPECT_REJECTED(tiled, a.strides[1] = 1ULL << 40);
    EXPECT_REJECTED(tiled, a.box[1] = 257);
    EXPECT_REJECTED(tiled, a.box[2] = 0);
    EXPECT_REJECTED(tiled, a.box[0] = 6);
    EXPECT_REJECTED(tiled, a.steps[1] = 9);
    EXPECT_REJECTED(tiled, a.box[0] = 16, a.swizzle = CU_TENSOR_MAP_SWIZZLE_32B);
    EXPECT_REJECTED(tiled, a.rank = 2, a.interleave = CU_TENSOR_MAP_INTERLEAVE_16B);
    EXPECT_REJECTED(tiled, a.interleave = CU_TENSOR_MAP_INTERLEAVE_32B);
    EXPECT_REJECTED(tiled, a.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
    EXPECT_REJECTED(tiled, a.type = CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, a.box[0] = 128);
    EXPECT_REJECTED(im2col, a.rank = 2);
    EXPECT_REJECTED(im2col, a.pixels = 1025);
    EXPECT_REJECTED(im2col, a.lower = -40000);
    EXPECT_REJECTED(im2col, a.lower = WIDTH);
}

/* Block 1 of each cluster loads a box for both blocks, which then meet the whole grid. */
__global__ void __cluster_dims__(2, 1, 1)
    load_for_both(const __grid_constant__ CUtensorMap map, bool is_im2col, int *boxes, int *out)
{
    namespace ptx = cuda::ptx;
    __shared__ alignas(128) int box[BOX];
    __shared__ uint64_t barrier;
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(&barrier, 1);
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                       &barrier, sizeof box);
    }
    cooperative_groups::this_cluster().sync();
    if (threadIdx.x == 0 && blockIdx.x % 2 && is_im2col)
        asm("cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
            ".multicast::cluster [%0], [%1, {0, 3, 0}], [%2], {%3}, %4;" ::"l"(
                __cvta_generic_to_shared(box)),
            "l"(&map), "l"(__cvta_generic_to_shared(&barrier)), "h"(short(2)), "h"(short(3))
            : "memory");
    else if (threadIdx.x == 0 && blockIdx.x % 2)
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &map, {0, 5, 0},
                                  &barrier, uint16_t(3));
    while (!ptx::mbarrier_try_wait_parity(&barrier, 0))
        continue;
    boxes[blockIdx.x * BOX + threadIdx.x] = box[threadIdx.x];
    cooperative_groups::this_grid().sync();
    out[blockIdx.x * BOX + threadIdx.x] = boxes[(gridDim.x - 1 - blockIdx.x) * BOX + threadIdx.x];
}

/* `pixels` are the numbers of the box's four pixels, with -1 for one outside the tensor. */
static void expect_box(Arguments &a, bool is_im2col, const int (&pixels)[4])
{
    enum { BLOCKS = 12 };
    Managed<int> boxes(BLOCKS * BOX), out(BLOCKS * BOX);
    void *arguments[] = {&a.map, &is_im2col, &boxes.data, &out.data};
    CUDA_OK(cudaLaunchCooperativeKernel((void *)load_for_both, BLOCKS, BOX, arguments));
    FINISH();
    EXPECT_EACH(i, BLOCKS * BOX, out[i],
                pixels[i / CHANNELS % 4] < 0
                    ? 0
                    : int(pixels[i / CHANNELS % 4] * CHANNELS + i % CHANNELS + 1));
}

TEST(a_tile_reaches_every_block)
{
    Arguments a, moved;
    EXPECT_EQ(a.tiled(), CUDA_SUCCESS);
    EXPECT_EQ(cuTensorMapReplaceAddress(&a.map, moved.tensor + 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuTensorMapReplaceAddress(&a.map, moved.tensor), CUDA_SUCCESS);
    memset(a.tensor, 0, ELEMENTS * sizeof(int));
    expect_box(a, false, {5, -1, 11, -1});
}

TEST(pixels_go_on_into_the_next_image)
{
    Arguments a;
    EXPECT_EQ(a.im2col(), CUDA_SUCCESS);
    expect_box(a, true, {5, -1, 7, 8});
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
