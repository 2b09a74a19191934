/* The driver's calls that encode tensor maps. engine/tensor_map.h has the layout and most of the
 * rules. */
#include "engine/tensor_map.h"

#include "base/run/verdict.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/properties.h"
#include "shim/face/refusal.h"

/* The arguments that both kinds of map have. */
struct tensor_arguments {
    CUtensorMapDataType type;
    cuuint32_t rank;
    void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
};

static CUresult check_destination(const CUtensorMap *out)
{
    TRY(driver_check_context());
    if (compute_capability() < 90)
        return NVIDIA_REFUSES_TOO(CUDA_ERROR_NOT_SUPPORTED);
    /* The documented alignment is not demanded, since GCC misaligns a map that a function returns
     * by value, as many do. */
    REQUIRE(out);
    return CUDA_SUCCESS;
}

static enum tensor_element element_of(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64: return TENSOR_F64;
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return TENSOR_BF16;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ: return TENSOR_F32_FTZ;
    default: return (enum tensor_element)type;
    }
}

static CUresult read_tensor(const struct tensor_arguments *given, struct tensor_map *map)
{
    REQUIRE(given->type <= CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B &&
            given->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B);
    REQUIRE(compute_capability() >= 100 || (given->type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ &&
                                            given->swizzle <= CU_TENSOR_MAP_SWIZZLE_128B));
    if (given->swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B)
        return refuse_work(CUDA_ERROR_NOT_SUPPORTED, "a swizzle that flips 8 bytes");
    unsigned swizzle = MIN((unsigned)given->swizzle, (unsigned)SWIZZLE_128);
    REQUIRE(given->rank >= 1 && given->rank <= MAX_TENSOR_RANK);
    REQUIRE(given->sizes && given->strides && given->steps);
    REQUIRE(given->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
            given->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
            given->fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
    *map = (struct tensor_map){
        .address = address_of(given->address),
        .last_axis = (uint8_t)(given->rank - 1),
        .element = element_of(given->type),
        .interleave = given->interleave,
        .swizzle = (uint8_t)swizzle,
        .swizzle_unit = (uint8_t)(given->swizzle - swizzle),
        .fills_with_nan = given->fill,
    };
    for (unsigned axis = 0; axis < MAX_TENSOR_RANK; axis++)
        map->box[axis] = map->steps[axis] = 1;
    for (unsigned axis = 0; axis < given->rank; axis++) {
        REQUIRE(given->sizes[axis] - 1 <= UINT32_MAX && given->steps[axis] <= UINT8_MAX);
        map->last_indices[axis] = (uint32_t)(given->sizes[axis] - 1);
        map->steps[axis] = (uint8_t)given->steps[axis];
        if (axis)
            map->strides[axis - 1] = given->strides[axis - 1];
    }
    return CUDA_SUCCESS;
}

static CUresult write_if_valid(CUtensorMap *out, const struct tensor_map *map)
{
    REQUIRE(!tensor_map_problem(map));
    memcpy(out, map, sizeof *map);
    return CUDA_SUCCESS;
}

CUresult drv_cuTensorMapEncodeTiled(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                    void *address, const cuuint64_t *sizes,
                                    const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    struct tensor_map map;
    TRY(check_destination(out));
    TRY(read_tensor(&(struct tensor_arguments){type, rank, address, sizes, strides, steps,
                                               interleave, swizzle, promotion, fill},
                    &map));
    REQUIRE(box);
    memcpy(map.box, box, rank * sizeof *box);
    return write_if_valid(out, &map);
}

CUresult drv_cuTensorMapEncodeIm2col(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                     void *address, const cuuint64_t *sizes,
                                     const cuuint64_t *strides, const int *lower, const int *upper,
                                     cuuint32_t channels, cuuint32_t pixels,
                                     const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                     CUtensorMapFloatOOBfill fill)
{
    struct tensor_map map;
    TRY(check_destination(out));
    TRY(read_tensor(&(struct tensor_arguments){type, rank, address, sizes, strides, steps,
                                               interleave, swizzle, promotion, fill},
                    &map));
    REQUIRE(lower && upper && rank >= 3);
    map.is_im2col = true;
    map.channels = channels;
    map.pixels = pixels;
    int limit = 1 << (pixel_axis_bits(rank) - 1);
    for (unsigned i = 0; i < rank - 2; i++) {
        REQUIRE(MIN(lower[i], upper[i]) >= -limit && MAX(lower[i], upper[i]) < limit);
        map.lower_corner[i] = (int16_t)lower[i];
        map.upper_corner[i] = (int16_t)upper[i];
    }
    return write_if_valid(out, &map);
}

CUresult drv_cuTensorMapReplaceAddress(CUtensorMap *out, void *address)
{
    TRY(check_destination(out));
    REQUIRE(address && address_of(address) % 16 == 0);
    memcpy((char *)out + offsetof(struct tensor_map, address), &address, sizeof address);
    return CUDA_SUCCESS;
}
