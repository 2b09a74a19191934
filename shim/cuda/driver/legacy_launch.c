/* The launches of CUDA 3, whose shape and arguments are first set on the function one by one. */
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/code/module.h"
#include "shim/device/properties.h"

enum { MAX_STAGED_BYTES = 4096 };

struct stage {
    CUfunction function;
    struct extent block;
    unsigned shared_bytes;
    size_t size;
    char arguments[MAX_STAGED_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct stage) stages;

/* The caller holds the lock. A new stage takes the place of an unloaded function's. */
static CUresult find_stage(CUfunction function, struct stage **stage)
{
    struct stage *stale = NULL;
    TRY(driver_check_context());
    if (!function_name(function))
        return CUDA_ERROR_INVALID_HANDLE;
    VEC_EACH (each, &stages) {
        *stage = each;
        if (each->function == function)
            return CUDA_SUCCESS;
        if (!function_name(each->function))
            stale = each;
    }
    *stage = stale ?: VEC_PUSH(&stages, (struct stage){0});
    **stage = (struct stage){.function = function, .block = {1, 1, 1}};
    return CUDA_SUCCESS;
}

/* Declares `stage`, and holds the lock for the rest of the block. */
#define ENTER_STAGE(stage, function) \
    struct stage *stage;             \
    HOLD(&lock);                     \
    TRY(find_stage(function, &(stage)))

CUresult drv_cuFuncSetBlockShape(CUfunction function, int x, int y, int z)
{
    ENTER_STAGE(stage, function);
    REQUIRE(x > 0 && y > 0 && z > 0 && z <= MAX_BLOCK_DEPTH);
    REQUIRE((int64_t)x * y <= MAX_BLOCK_THREADS / z);
    stage->block = (struct extent){(uint32_t)x, (uint32_t)y, (uint32_t)z};
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncSetSharedSize(CUfunction function, unsigned bytes)
{
    ENTER_STAGE(stage, function);
    stage->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult drv_cuParamSetSize(CUfunction function, unsigned size)
{
    ENTER_STAGE(stage, function);
    REQUIRE(size <= MAX_STAGED_BYTES);
    stage->size = size;
    return CUDA_SUCCESS;
}

CUresult drv_cuParamSetv(CUfunction function, int offset, void *bytes, unsigned size)
{
    ENTER_STAGE(stage, function);
    REQUIRE(bytes && range_fits((size_t)offset, size, MAX_STAGED_BYTES));
    memcpy(stage->arguments + offset, bytes, size);
    return CUDA_SUCCESS;
}

CUresult drv_cuParamSeti(CUfunction function, int offset, unsigned value)
{
    return drv_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult drv_cuParamSetf(CUfunction function, int offset, float value)
{
    return drv_cuParamSetv(function, offset, &value, sizeof value);
}

static CUresult read_stage(CUfunction function, struct stage *copy)
{
    ENTER_STAGE(stage, function);
    *copy = *stage;
    return CUDA_SUCCESS;
}

CUresult drv_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    struct stage stage;
    TRY(read_stage(function, &stage));
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, stage.arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &stage.size, CU_LAUNCH_PARAM_END};
    return drv_cuLaunchKernel(function, (unsigned)width, (unsigned)height, 1, stage.block.x,
                              stage.block.y, stage.block.z, stage.shared_bytes, stream, NULL,
                              extra);
}

CUresult drv_cuLaunchGrid(CUfunction function, int width, int height)
{
    return drv_cuLaunchGridAsync(function, width, height, NULL);
}

CUresult drv_cuLaunch(CUfunction function)
{
    return drv_cuLaunchGrid(function, 1, 1);
}
