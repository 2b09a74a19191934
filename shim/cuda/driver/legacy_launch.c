/* The driver's deprecated way to launch, from CUDA 3: cuFuncSetBlockShape and cuParamSet* store the
 * shape and the arguments with the function, and cuLaunchGrid then launches it. */
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/code/module.h"
#include "shim/device/properties.h"

enum { MAX_ARGUMENT_BYTES = 4096 };

/* What has been set for the next launch of a function. */
struct launch_state {
    CUfunction function;
    struct extent block;
    unsigned shared_bytes;
    size_t size;
    char arguments[MAX_ARGUMENT_BYTES];
};

static struct mutex lock = MUTEX(LOCK_FACE_STATE);
static VEC(struct launch_state) states;

/* Finds or adds the state of a function. A new state reuses that of an unloaded function if there
 * is one. The caller holds the lock. */
static CUresult find_state(CUfunction function, struct launch_state **state)
{
    struct launch_state *stale = NULL;
    TRY(driver_check_context());
    if (!function_name(function))
        return CUDA_ERROR_INVALID_HANDLE;
    VEC_EACH (each, &states) {
        *state = each;
        if (each->function == function)
            return CUDA_SUCCESS;
        if (!function_name(each->function))
            stale = each;
    }
    *state = stale ?: VEC_PUSH(&states, (struct launch_state){0});
    **state = (struct launch_state){.function = function, .block = {1, 1, 1}};
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncSetBlockShape(CUfunction function, int x, int y, int z)
{
    struct launch_state *state;
    HOLD(&lock);
    TRY(find_state(function, &state));
    REQUIRE(x > 0 && y > 0 && z > 0 && z <= MAX_BLOCK_DEPTH);
    REQUIRE((int64_t)x * y <= MAX_BLOCK_THREADS / z);
    state->block = (struct extent){(uint32_t)x, (uint32_t)y, (uint32_t)z};
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncSetSharedSize(CUfunction function, unsigned bytes)
{
    struct launch_state *state;
    HOLD(&lock);
    TRY(find_state(function, &state));
    state->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult drv_cuParamSetSize(CUfunction function, unsigned size)
{
    struct launch_state *state;
    HOLD(&lock);
    TRY(find_state(function, &state));
    REQUIRE(size <= MAX_ARGUMENT_BYTES);
    state->size = size;
    return CUDA_SUCCESS;
}

CUresult drv_cuParamSetv(CUfunction function, int offset, void *bytes, unsigned size)
{
    struct launch_state *state;
    HOLD(&lock);
    TRY(find_state(function, &state));
    REQUIRE(bytes && range_fits((size_t)offset, size, MAX_ARGUMENT_BYTES));
    memcpy(state->arguments + offset, bytes, size);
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

static CUresult read_state(CUfunction function, struct launch_state *copy)
{
    struct launch_state *state;
    HOLD(&lock);
    TRY(find_state(function, &state));
    *copy = *state;
    return CUDA_SUCCESS;
}

CUresult drv_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    struct launch_state state;
    TRY(read_state(function, &state));
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, state.arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &state.size, CU_LAUNCH_PARAM_END};
    return drv_cuLaunchKernel(function, (unsigned)width, (unsigned)height, 1, state.block.x,
                              state.block.y, state.block.z, state.shared_bytes, stream, NULL,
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
