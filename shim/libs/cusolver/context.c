/* cuSOLVER's handles and their settings, its parameter objects, and the calls that report its
 * version. */
#include "shim/libs/cusolver/context.h"

#include <stdlib.h>

#include "shim/device/enter.h"
#include "shim/face/require.h"
#include "shim/libs/framework/versions.h"

/* What libcusolver.so.11 reports: the version that came with CUDA 12.9. */
enum { CUDA_12_CUSOLVER_SONAME = 11, CUDA_12_CUSOLVER_VERSION = 11705, MAJOR_VERSION_UNIT = 1000 };

struct solver_context {
    cudaStream_t stream;
    unsigned
        settings[SETTING_COUNT]; /* without effect on a CPU; kept for the program to read back */
};

static const struct handle_type context_type = {"cusolverDnHandle_t", sizeof(struct solver_context),
                                                free};
static const struct handle_type params_type = {"cusolverDnParams_t", 0, free};
/* A gesvdjInfo_t has this type too. */
static const struct handle_type jacobi_type = {"syevjInfo_t", sizeof(struct solver_jacobi_info),
                                               free};

static cusolverStatus_t destroy(const struct handle_type *type, const void *handle)
{
    return typed_handle_destroy(type, handle) ? CUSOLVER_STATUS_SUCCESS
                                              : CUSOLVER_STATUS_NOT_INITIALIZED;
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
    *value = version_part(version_of_library(own_version), MAJOR_VERSION_UNIT, type);
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t find_context(cusolverDnHandle_t handle, struct solver_context **context)
{
    *context = typed_handle_find(&context_type, handle);
    return *context ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_INITIALIZED;
}

struct libcall begin_call(const char *name, cusolverDnHandle_t handle)
{
    struct libcall call = libcall_begin(&face_codes, name);
    const struct solver_context *context = libcall_find(&call, &context_type, handle);
    call.stream = context ? context->stream : NULL;
    return call;
}

cusolverStatus_t solver_cusolverDnCreate(cusolverDnHandle_t *handle)
{
    static const struct solver_context initial = {
        .settings[SETTING_DETERMINISM] = CUSOLVER_DETERMINISTIC_RESULTS,
        .settings[SETTING_MATH_MODE] = CUSOLVER_DEFAULT_MATH,
    };
    if (device_enter(&(struct device *){0}))
        return CUSOLVER_STATUS_NOT_INITIALIZED;
    return typed_handle_create(&face_codes, &context_type, &initial, handle);
}

cusolverStatus_t solver_cusolverDnDestroy(cusolverDnHandle_t handle)
{
    return destroy(&context_type, handle);
}

cusolverStatus_t solver_cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream)
{
    struct solver_context *context;
    TRY(find_context(handle, &context));
    context->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t *stream)
{
    struct solver_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(stream);
    *stream = context->stream;
    return CUSOLVER_STATUS_SUCCESS;
}

static bool is_valid_setting(enum solver_setting setting, unsigned value)
{
    switch (setting) {
    case SETTING_DETERMINISM:
        return value == CUSOLVER_DETERMINISTIC_RESULTS ||
               value == CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS;
    case SETTING_MATH_MODE:
        return value == CUSOLVER_DEFAULT_MATH || value == CUSOLVER_FP32_EMULATED_BF16X9_MATH;
    default: return value <= CUDA_EMULATION_STRATEGY_EAGER;
    }
}

cusolverStatus_t solver_set_setting(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, unsigned value)
{
    struct solver_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(is_valid_setting(overload->setting, value));
    context->settings[overload->setting] = value;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_get_setting(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, void *value)
{
    struct solver_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(value);
    *(unsigned *)value = context->settings[overload->setting];
    return CUSOLVER_STATUS_SUCCESS;
}

/* A cusolverDnParams_t only chooses among algorithms that give the same answer, so it holds
 * nothing. */

cusolverStatus_t solver_cusolverDnCreateParams(cusolverDnParams_t *params)
{
    return typed_handle_create(&face_codes, &params_type, NULL, params);
}

cusolverStatus_t solver_cusolverDnDestroyParams(cusolverDnParams_t params)
{
    return params ? destroy(&params_type, params) : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnSetAdvOptions(cusolverDnParams_t params,
                                                cusolverDnFunction_t function,
                                                cusolverAlgMode_t algorithm)
{
    REQUIRE(typed_handle_find(&params_type, params));
    REQUIRE(function <= CUSOLVERDN_SYEVBATCHED && algorithm <= CUSOLVER_ALG_2);
    return CUSOLVER_STATUS_SUCCESS;
}

/* We serve the Jacobi routines with direct methods, which meet any tolerance and always sort. So
 * their options are ignored, and they report one sweep and a residual of 0. */

struct solver_jacobi_info *jacobi_find(const void *handle)
{
    return typed_handle_find(&jacobi_type, handle);
}

cusolverStatus_t solver_create_jacobi(void *handle)
{
    return typed_handle_create(&face_codes, &jacobi_type, NULL, handle);
}

cusolverStatus_t solver_destroy_jacobi(void *handle)
{
    return handle ? destroy(&jacobi_type, handle) : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_tune_jacobi(void *handle, double value)
{
    REQUIRE(jacobi_find(handle));
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t check_jacobi_query(cusolverDnHandle_t handle, void *info,
                                           const void *host_result)
{
    const struct solver_jacobi_info *jacobi = jacobi_find(info);
    TRY(find_context(handle, &(struct solver_context *){0}));
    REQUIRE(jacobi && host_result);
    return jacobi->last_was_batched ? NVIDIA_REFUSES_TOO(CUSOLVER_STATUS_NOT_SUPPORTED)
                                    : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_jacobi_residual(cusolverDnHandle_t handle, void *info, double *residual)
{
    TRY(check_jacobi_query(handle, info, residual));
    *residual = 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_jacobi_sweeps(cusolverDnHandle_t handle, void *info, int *sweeps)
{
    TRY(check_jacobi_query(handle, info, sweeps));
    *sweeps = 1;
    return CUSOLVER_STATUS_SUCCESS;
}
