/* The driver's result codes: mapping the device's statuses to them, logging failures, and the name
 * and string of each. */
#include "shim/cuda/driver/common.h"
#include "shim/cuda/error_strings.h"
#include "shim/device/error_log.h"

CUresult driver_map_result(CUresult result)
{
    switch ((enum status)result) {
    case STATUS_INVALID_CONFIGURATION:
    case STATUS_INVALID_CHANNELS:
    case STATUS_INVALID_FILTER:
    case STATUS_INVALID_PITCH: return CUDA_ERROR_INVALID_VALUE;
    case STATUS_STREAM_DETACHED: return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    default: return result;
    }
}

static const struct error_name *name_of(CUresult result)
{
    static const struct error_name names[] = {
#include "shim/cuda/driver/error_names_13.h"
    };
    return error_name_find(names, COUNT_OF(names), (int)result);
}

void driver_log_failure(const char *call, CUresult result)
{
    const struct error_name *known = name_of(result);
    if (result != CUDA_ERROR_NOT_READY)
        error_log_add(call, (int)result, known ? known->name : "unknown");
}

CUresult drv_cuGetErrorName(CUresult result, const char **name)
{
    REQUIRE(name);
    const struct error_name *known = name_of(result);
    *name = known ? known->name : NULL;
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult drv_cuGetErrorString(CUresult result, const char **string)
{
    REQUIRE(string);
    const struct error_name *known = name_of(result);
    *string = known ? error_string(known) : NULL;
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
