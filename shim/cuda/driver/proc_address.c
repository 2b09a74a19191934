/* Finding the driver's functions by name. */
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
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND; /* it has no other way to say so */
}
