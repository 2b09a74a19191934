/* cuGetProcAddress, which finds a driver function by name. The lookup is in
 * shim/cuda/driver_symbols.c, which the runtime uses too. */
#include "shim/cuda/driver/common.h"
#include "shim/cuda/driver_symbols.h"

CUresult drv_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *outcome)
{
    return result_of(driver_symbol_find(name, function, (unsigned)version, flags, outcome));
}

CUresult drv_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    TRY(drv_cuGetProcAddress_v2(name, function, version, flags, NULL));
    /* This version has no `outcome` parameter, so a missing function is an error. */
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
