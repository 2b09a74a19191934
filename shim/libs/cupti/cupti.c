/* There is no GPU to profile. Profilers are told so when they start, and find nothing when they
 * stop, which lets them go on with what they collect on the host. */
#include <stdatomic.h>

#include "base/log.h"
#include "base/run/verdict.h"
#include "shim/libs/cupti/entry.h"
#include "shim/libs/framework/versions.h"

CUptiResult cupti_decline(void)
{
    static atomic_flag told;
    if (!atomic_flag_test_and_set(&told))
        log_message("CUPTI has no GPU to profile; --stats gives the time of each kernel");
    return ONLY_A_QUERY(CUPTI_ERROR_NOT_SUPPORTED);
}

CUptiResult pti_cuptiActivityGetNextRecord(UNUSED uint8_t *buffer, UNUSED size_t size,
                                           CUpti_Activity **record)
{
    return record ? CUPTI_ERROR_MAX_LIMIT_REACHED : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult pti_cuptiActivityGetNumDroppedRecords(UNUSED CUcontext context, UNUSED uint32_t stream,
                                                  size_t *dropped)
{
    if (!dropped)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult pti_cuptiGetVersion(unsigned own_version, uint32_t *version)
{
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = own_version == CUDA_12_CUPTI_SONAME ? CUDA_12_CUPTI_VERSION : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

/* Callers print the text unchecked, so there is always one. */
CUptiResult pti_cuptiGetResultString(CUptiResult result, const char **text)
{
    static const char *const names[] = {
        [CUPTI_SUCCESS] = "CUPTI_SUCCESS",
        [CUPTI_ERROR_INVALID_PARAMETER] = "CUPTI_ERROR_INVALID_PARAMETER",
        [CUPTI_ERROR_MAX_LIMIT_REACHED] = "CUPTI_ERROR_MAX_LIMIT_REACHED",
        [CUPTI_ERROR_NOT_SUPPORTED] = "CUPTI_ERROR_NOT_SUPPORTED",
    };
    if (!text)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *text = result < COUNT_OF(names) && names[result] ? names[result] : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}
