#include "shim/libs/cusolver/context.h"

#include <stdlib.h>

#include "base/run/verdict.h"
#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/libs/backend/object.h"
#include "shim/libs/framework/versions.h"

#define REQUIRE(condition) TRY((condition) ? 0 : CUSOLVER_STATUS_INVALID_VALUE)
#define REQUIRE_LIVE(object) TRY((object) ? 0 : CUSOLVER_STATUS_NOT_INITIALIZED)

static cusolverStatus_t create(enum handle_kind kind, const void *initial, size_t size,
                               void *handle)
{
    REQUIRE(handle);
    return object_create(kind, initial, size, handle) ? CUSOLVER_STATUS_SUCCESS
                                                      : CUSOLVER_STATUS_ALLOC_FAILED;
}

static cusolverStatus_t destroy(enum handle_kind kind, const void *handle)
{
    REQUIRE_LIVE(object_destroy(kind, handle, free));
    return CUSOLVER_STATUS_SUCCESS;
}

static int version_of_library(unsigned own_version)
{
    return own_version == CUDA_12_CUSOLVER_SONAME ? CUDA_12_CUSOLVER_VERSION : CUSOLVER_VERSION;
}

cusolverStatus_t solver_cusolverGetVersion(unsigned own_version, int *version)
{
    REQUIRE(version);
    *version = version_of_library(own_version);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverGetProperty(unsigned own_version, libraryPropertyType type,
                                            int *value)
{
    REQUIRE(value && type <= PATCH_LEVEL);
    *value = version_part(version_of_library(own_version), 1000, type);
    return CUSOLVER_STATUS_SUCCESS;
}

struct context *context_find(cusolverDnHandle_t handle)
{
    return handle_lookup(HANDLE_SOLVER, handle);
}

cusolverStatus_t solver_cusolverDnCreate(cusolverDnHandle_t *handle)
{
    struct device *device;
    REQUIRE_LIVE(device_enter(&device) == STATUS_OK);
    const struct context initial = {
        .determinism = CUSOLVER_DETERMINISTIC_RESULTS,
        .math = CUSOLVER_DEFAULT_MATH,
    };
    return create(HANDLE_SOLVER, &initial, sizeof initial, handle);
}

cusolverStatus_t solver_cusolverDnDestroy(cusolverDnHandle_t handle)
{
    return destroy(HANDLE_SOLVER, handle);
}

#define SETTING(Name, member, valid)                                                            \
    cusolverStatus_t solver_cusolverDnSet##Name(cusolverDnHandle_t handle,                      \
                                                __typeof__((struct context){0}.member) value)   \
    {                                                                                           \
        struct context *context = context_find(handle);                                         \
        REQUIRE_LIVE(context);                                                                  \
        REQUIRE(valid);                                                                         \
        context->member = value;                                                                \
        return CUSOLVER_STATUS_SUCCESS;                                                         \
    }                                                                                           \
    cusolverStatus_t solver_cusolverDnGet##Name(cusolverDnHandle_t handle,                      \
                                                __typeof__((struct context){0}.member) * value) \
    {                                                                                           \
        const struct context *context = context_find(handle);                                   \
        REQUIRE_LIVE(context);                                                                  \
        REQUIRE(value);                                                                         \
        *value = context->member;                                                               \
        return CUSOLVER_STATUS_SUCCESS;                                                         \
    }

SETTING(Stream, stream, true)
SETTING(DeterministicMode, determinism,
        value == CUSOLVER_DETERMINISTIC_RESULTS ||
            value == CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS)
SETTING(MathMode, math,
        value == CUSOLVER_DEFAULT_MATH || value == CUSOLVER_FP32_EMULATED_BF16X9_MATH)
SETTING(EmulationStrategy, emulation, value <= CUDA_EMULATION_STRATEGY_EAGER)

/* The generic forms' parameters only choose among algorithms that give the same answer. */

cusolverStatus_t solver_cusolverDnCreateParams(cusolverDnParams_t *params)
{
    return create(HANDLE_SOLVER_PARAMS, NULL, 1, params);
}

cusolverStatus_t solver_cusolverDnDestroyParams(cusolverDnParams_t params)
{
    return params ? destroy(HANDLE_SOLVER_PARAMS, params) : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnSetAdvOptions(cusolverDnParams_t params,
                                                cusolverDnFunction_t function,
                                                cusolverAlgMode_t algorithm)
{
    REQUIRE(handle_lookup(HANDLE_SOLVER_PARAMS, params));
    REQUIRE(function <= CUSOLVERDN_SYEVBATCHED && algorithm <= CUSOLVER_ALG_2);
    return CUSOLVER_STATUS_SUCCESS;
}

/* The Jacobi routines are served by direct methods. Those meet any tolerance, always sort, and
 * leave nothing off the diagonal after what counts as one sweep. */

struct jacobi *jacobi_find(const void *handle)
{
    return handle_lookup(HANDLE_JACOBI, handle);
}

cusolverStatus_t solver_create_jacobi(void *handle)
{
    return create(HANDLE_JACOBI, NULL, sizeof(struct jacobi), handle);
}

cusolverStatus_t solver_destroy_jacobi(void *handle)
{
    return handle ? destroy(HANDLE_JACOBI, handle) : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_tune_jacobi(void *handle, double value)
{
    REQUIRE(jacobi_find(handle));
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t check_report(cusolverDnHandle_t handle, void *info, const void *answer)
{
    const struct jacobi *jacobi = jacobi_find(info);
    REQUIRE_LIVE(context_find(handle));
    REQUIRE(jacobi && answer);
    return jacobi->last_was_batched ? NVIDIA_REFUSES_TOO(CUSOLVER_STATUS_NOT_SUPPORTED)
                                    : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_jacobi_residual(cusolverDnHandle_t handle, void *info, double *residual)
{
    TRY(check_report(handle, info, residual));
    *residual = 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_jacobi_sweeps(cusolverDnHandle_t handle, void *info, int *sweeps)
{
    TRY(check_report(handle, info, sweeps));
    *sweeps = 1;
    return CUSOLVER_STATUS_SUCCESS;
}
