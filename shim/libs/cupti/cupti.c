/* CUPTI, the interface for profilers. There is no GPU to profile, so profilers are told so when
 * they start and find no records when they stop. That lets them go on with what they collect on the
 * host. */
#include <stdatomic.h>

#include "base/log.h"
#include "base/run/verdict.h"
#include "shim/face/require.h"
#include "shim/libs/cupti/entry.h"

/* What libcupti.so.12 reports: the version that came with CUDA 12.9. */
enum { CUDA_12_CUPTI_SONAME = 12, CUDA_12_CUPTI_VERSION = 28 };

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
    REQUIRE(record);
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult pti_cuptiActivityGetNumDroppedRecords(UNUSED CUcontext context, UNUSED uint32_t stream,
                                                  size_t *dropped)
{
    REQUIRE(dropped);
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult pti_cuptiGetVersion(unsigned own_version, uint32_t *version)
{
    REQUIRE(version);
    *version = own_version == CUDA_12_CUPTI_SONAME ? CUDA_12_CUPTI_VERSION : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

/* Callers print the text without checking the result, so an unknown code gets a text too. */
CUptiResult pti_cuptiGetResultString(CUptiResult result, const char **text)
{
    static const char *const names[] = {
        [CUPTI_SUCCESS] = "CUPTI_SUCCESS",
        [CUPTI_ERROR_INVALID_PARAMETER] = "CUPTI_ERROR_INVALID_PARAMETER",
        [CUPTI_ERROR_MAX_LIMIT_REACHED] = "CUPTI_ERROR_MAX_LIMIT_REACHED",
        [CUPTI_ERROR_NOT_SUPPORTED] = "CUPTI_ERROR_NOT_SUPPORTED",
    };
    REQUIRE(text);
    *text = result < COUNT_OF(names) && names[result] ? names[result] : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}
