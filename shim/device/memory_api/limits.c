/* Validates and stores a device's limits, with CUDA's defaults and maximums. */
#include "shim/device/memory_api/limits.h"

#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/properties.h"

enum { MAX_STACK_BYTES = 512 << 10, STACK_ALIGNMENT = 16 };
enum { MAX_SYNC_DEPTH = 24, MAX_L2_FETCH_BYTES = 128 };
enum { CAPABILITY_WITHOUT_SYNC_DEPTH = 90 };

static const size_t default_limits[LIMIT_COUNT] = {
    [LIMIT_STACK_BYTES] = 1024, [LIMIT_PRINTF_BYTES] = 1 << 20,  [LIMIT_HEAP_BYTES] = 8 << 20,
    [LIMIT_SYNC_DEPTH] = 2,     [LIMIT_PENDING_LAUNCHES] = 2048, [LIMIT_L2_FETCH_BYTES] = 64,
};

void device_restore_limits(struct device *device)
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        device->limits[limit] = default_limits[limit];
    device->granted_stack_bytes = 0;
}

static enum status check_limit(enum limit limit)
{
    bool withdrawn =
        limit == LIMIT_SYNC_DEPTH && compute_capability() >= CAPABILITY_WITHOUT_SYNC_DEPTH;
    return limit >= LIMIT_COUNT || withdrawn ? STATUS_UNSUPPORTED_LIMIT : STATUS_OK;
}

enum status device_limit(const struct device *device, enum limit limit, size_t *value)
{
    TRY(check_limit(limit));
    *value = device->limits[limit];
    return STATUS_OK;
}

enum status device_check_stack(struct device *device, size_t bytes)
{
    size_t before = MAX(device->granted_stack_bytes, default_limits[LIMIT_STACK_BYTES]);
    if (bytes <= before)
        return STATUS_OK;
    if ((bytes - before) * MULTIPROCESSORS * multiprocessor()->threads > memory_available(device))
        return STATUS_OUT_OF_MEMORY;
    device->granted_stack_bytes = bytes;
    return STATUS_OK;
}

enum status device_set_limit(struct device *device, enum limit limit, size_t value)
{
    TRY(check_limit(limit));
    switch (limit) {
    case LIMIT_STACK_BYTES:
        if (value > MAX_STACK_BYTES)
            return STATUS_INVALID_VALUE;
        value = align_up(value, STACK_ALIGNMENT);
        TRY(device_check_stack(device, value));
        break;
    case LIMIT_HEAP_BYTES:
        if (heap_in_use(device))
            return STATUS_INVALID_VALUE;
        if (value > memory_total())
            return STATUS_OUT_OF_MEMORY;
        break;
    case LIMIT_SYNC_DEPTH:
        if (value > MAX_SYNC_DEPTH)
            return STATUS_INVALID_VALUE;
        break;
    case LIMIT_L2_FETCH_BYTES: value = MIN(value, MAX_L2_FETCH_BYTES); break;
    case LIMIT_PERSISTING_L2_BYTES: value = MIN(value, MAX_PERSISTING_L2_BYTES); break;
    default: break;
    }
    device->limits[limit] = value;
    return STATUS_OK;
}
