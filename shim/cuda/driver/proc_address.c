/* The two calls that find driver functions. The lookup of cuGetProcAddress is in
 * shim/cuda/driver_symbols.c, which the runtime uses too. */
#include "base/run/verdict.h"
#include "shim/cuda/driver/common.h"
#include "shim/cuda/driver_symbols.h"
#include "shim/face/call.h"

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

/* libaccel defines this, since it knows what each loaded object holds. */
EXPORT __attribute__((weak)) bool accel_private_caller_needs_export_table(void);

/* The tables are undocumented, so the answer is always no. */
CUresult drv_cuGetExportTable(const void **table, UNUSED const CUuuid *id)
{
    if (table)
        *table = NULL;
    bool is_needed =
        accel_private_caller_needs_export_table && accel_private_caller_needs_export_table();
    call_refuse("cuGetExportTable", is_needed ? REFUSED_WORK : REFUSED_QUERY);
    return ONLY_A_QUERY(CUDA_ERROR_NOT_SUPPORTED);
}
