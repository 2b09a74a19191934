/* Opens and closes cuFile's session, and keeps its settings. They tune a path from storage to a GPU
 * that does not exist here, so all but the size of a batch are only kept to be read back. */
#include "shim/libs/cufile/session.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/threads/lock.h"
#include "shim/face/require.h"
#include "shim/libs/cufile/registry.h"

enum { VERSION = 1150, PAGE_KB = 4 };

static struct mutex lock = MUTEX(LOCK_LEAF);
static long use_count;

static _Atomic size_t sizes[CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS + 1] = {
    [CUFILE_PARAM_EXECUTION_MAX_IO_QUEUE_DEPTH] = 128,
    [CUFILE_PARAM_EXECUTION_MAX_IO_THREADS] = 4,
    [CUFILE_PARAM_EXECUTION_MIN_IO_THRESHOLD_SIZE_KB] = 8192,
    [CUFILE_PARAM_EXECUTION_MAX_REQUEST_PARALLELISM] = 4,
    [CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB] = 16384,
    [CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB] = 131072,
    [CUFILE_PARAM_PROPERTIES_PER_BUFFER_CACHE_SIZE_KB] = 1024,
    [CUFILE_PARAM_PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB] = 33554432,
    [CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE] = 128,
    [CUFILE_PARAM_POLLTHRESHOLD_SIZE_KB] = 4,
    [CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS] = 5,
};
static atomic_bool switches[CUFILE_PARAM_STREAM_MEMOPS_BYPASS + 1] = {
    [CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE] = true,
    [CUFILE_PARAM_EXECUTION_PARALLEL_IO] = true,
    [CUFILE_PARAM_PROPERTIES_ALLOW_SYSTEM_MEMORY] = true,
};
static char texts[CUFILE_PARAM_LOG_DIR + 1][PATH_MAX];

void session_open_implicitly(void)
{
    HOLD(&lock);
    use_count = use_count ?: 1;
}

size_t session_batch_limit(void)
{
    return sizes[CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE];
}

CUfileOpError file_cuFileDriverOpen(void)
{
    HOLD(&lock);
    use_count++;
    return CU_FILE_SUCCESS;
}

/* Returns how many uses there were. */
static long drop_use(void)
{
    HOLD(&lock);
    return use_count ? use_count-- : 0;
}

CUfileOpError file_cuFileDriverClose_v2(void)
{
    long uses = drop_use();
    REQUIRE_OR(CU_FILE_DRIVER_NOT_INITIALIZED, uses);
    if (uses == 1)
        registry_clear();
    return CU_FILE_SUCCESS;
}

long file_cuFileUseCount(void)
{
    HOLD(&lock);
    return use_count;
}

CUfileOpError file_cuFileGetVersion(int *version)
{
    REQUIRE(version);
    *version = VERSION;
    return CU_FILE_SUCCESS;
}

/* No file system is reported as supported, which tells a program that it runs in compatibility
 * mode. */
CUfileOpError file_cuFileDriverGetProperties(CUfileDrvProps_t *properties)
{
    REQUIRE(properties);
    *properties = (CUfileDrvProps_t){
        .nvfs.poll_thresh_size = sizes[CUFILE_PARAM_POLLTHRESHOLD_SIZE_KB],
        .nvfs.max_direct_io_size = sizes[CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB],
        .nvfs.dcontrolflags =
            switches[CUFILE_PARAM_PROPERTIES_USE_POLL_MODE] << CU_FILE_USE_POLL_MODE |
            switches[CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE] << CU_FILE_ALLOW_COMPAT_MODE,
        .fflags = 1 << CU_FILE_BATCH_IO_SUPPORTED | 1 << CU_FILE_STREAMS_SUPPORTED,
        .max_device_cache_size = sizes[CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB],
        .per_buffer_cache_size = sizes[CUFILE_PARAM_PROPERTIES_PER_BUFFER_CACHE_SIZE_KB],
        .max_device_pinned_mem_size = sizes[CUFILE_PARAM_PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB],
        .max_batch_io_size = sizes[CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE],
        .max_batch_io_timeout_msecs = sizes[CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS],
    };
    return CU_FILE_SUCCESS;
}

static CUfileOpError set_limit(CUFileSizeTConfigParameter_t parameter, size_t kilobytes)
{
    REQUIRE_OR(CU_FILE_DRIVER_UNSUPPORTED_LIMIT,
               kilobytes && (kilobytes % PAGE_KB == 0 || kilobytes == SIZE_MAX));
    sizes[parameter] = kilobytes;
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileDriverSetPollMode(bool poll, size_t threshold)
{
    CUfileOpError error = set_limit(CUFILE_PARAM_POLLTHRESHOLD_SIZE_KB, threshold);
    if (!error)
        switches[CUFILE_PARAM_PROPERTIES_USE_POLL_MODE] = poll;
    return error;
}

CUfileOpError file_cuFileDriverSetMaxDirectIOSize(size_t size)
{
    return set_limit(CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB, size);
}

CUfileOpError file_cuFileDriverSetMaxCacheSize(size_t size)
{
    return set_limit(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_CACHE_SIZE_KB, size);
}

CUfileOpError file_cuFileDriverSetMaxPinnedMemSize(size_t size)
{
    return set_limit(CUFILE_PARAM_PROPERTIES_MAX_DEVICE_PINNED_MEM_SIZE_KB, size);
}

CUfileOpError file_cuFileGetParameterSizeT(CUFileSizeTConfigParameter_t parameter, size_t *value)
{
    REQUIRE(parameter < COUNT_OF(sizes) && value);
    *value = sizes[parameter];
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileGetParameterBool(CUFileBoolConfigParameter_t parameter, bool *value)
{
    REQUIRE(parameter < COUNT_OF(switches) && value);
    *value = switches[parameter];
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileGetParameterString(CUFileStringConfigParameter_t parameter, char *text,
                                            int size)
{
    HOLD(&lock);
    REQUIRE(parameter < COUNT_OF(texts) && text && size > (int)strlen(texts[parameter]));
    snprintf(text, size, "%s", texts[parameter]);
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileSetParameterSizeT(CUFileSizeTConfigParameter_t parameter, size_t value)
{
    REQUIRE_OR(CU_FILE_DRIVER_ALREADY_OPEN, !file_cuFileUseCount());
    REQUIRE(parameter < COUNT_OF(sizes));
    sizes[parameter] = value;
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileSetParameterBool(CUFileBoolConfigParameter_t parameter, bool value)
{
    REQUIRE_OR(CU_FILE_DRIVER_ALREADY_OPEN, !file_cuFileUseCount());
    REQUIRE(parameter < COUNT_OF(switches));
    switches[parameter] = value;
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileSetParameterString(CUFileStringConfigParameter_t parameter,
                                            const char *text)
{
    HOLD(&lock);
    REQUIRE_OR(CU_FILE_DRIVER_ALREADY_OPEN, !use_count);
    REQUIRE(parameter < COUNT_OF(texts) && text && strlen(text) < sizeof *texts);
    snprintf(texts[parameter], sizeof *texts, "%s", text);
    return CU_FILE_SUCCESS;
}
