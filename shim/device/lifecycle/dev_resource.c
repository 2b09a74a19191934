#include "shim/device/lifecycle/dev_resource.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/handle.h"
#include "shim/device/properties.h"

/* CUDA's flags, for an even split and for a request. */
enum { IGNORE_COSCHEDULING = 1, LARGEST_CLUSTERS = 2, BACKFILL = 1 };

enum { PAIR = 2, LARGEST_ALIGNMENT = 32 };

_Static_assert(MULTIPROCESSORS <= 32, "a description finds overlaps with one mask");

static bool has_clusters(void)
{
    return compute_capability() >= CLUSTER_CAPABILITY;
}

static struct share multiprocessors_of(int ordinal, unsigned count)
{
    unsigned alignment = has_clusters() ? 8 : PAIR;
    unsigned smallest_part = compute_capability() / 10 == 8 ? 4 : alignment;
    return (struct share){SHARE_MULTIPROCESSORS, ordinal,
                          .multiprocessors = {count, smallest_part, alignment}};
}

enum status share_of_context(const struct context *context, enum share_type type,
                             struct share *share)
{
    int ordinal = context->device->ordinal;
    REQUIRE_VALID(share);
    switch (type) {
    case SHARE_MULTIPROCESSORS:
        *share = multiprocessors_of(ordinal, context->partition.multiprocessors);
        return STATUS_OK;
    case SHARE_QUEUE_SETTINGS:
        *share = (struct share){type, ordinal, .queues = context->partition.queues};
        return STATUS_OK;
    case SHARE_QUEUES: *share = (struct share){.type = type, .ordinal = ordinal}; return STATUS_OK;
    default: return STATUS_INVALID_RESOURCE_TYPE;
    }
}

enum status share_of_device(int ordinal, enum share_type type, struct share *share)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    return share_of_context(context_primary(device), type, share);
}

/* Splitting. */

/* Gives what is left to hand out, which is a copy since a result may overwrite the whole. */
static enum status begin_split(const struct share *whole, struct share *left)
{
    static _Atomic unsigned last_split;
    REQUIRE_VALID(whole);
    TRY(devices_start());
    if (whole->type != SHARE_MULTIPROCESSORS)
        return STATUS_INVALID_RESOURCE_TYPE;
    if (whole->split || whole->multiprocessors.count > MULTIPROCESSORS)
        return STATUS_INVALID_RESOURCE_CONFIGURATION;
    *left = multiprocessors_of(whole->ordinal, whole->multiprocessors.count);
    left->split = ++last_split;
    return STATUS_OK;
}

static struct share take(struct share *left, unsigned count, unsigned alignment)
{
    struct share part = *left;
    part.multiprocessors.count = count;
    part.multiprocessors.alignment = alignment;
    left->first += count;
    left->multiprocessors.count -= count;
    return part;
}

static void end_split(struct share *left, struct share *rest)
{
    unsigned count = left->multiprocessors.count;
    if (rest)
        *rest = count ? take(left, count, PAIR) : (struct share){.type = SHARE_INVALID};
}

enum status share_split_evenly(struct share *parts, unsigned *count, const struct share *whole,
                               struct share *rest, unsigned flags, unsigned least)
{
    struct share left;
    TRY(begin_split(whole, &left));
    REQUIRE_VALID(count && (!parts || *count) && least <= left.multiprocessors.count);
    REQUIRE_VALID(flags <= (has_clusters() ? LARGEST_CLUSTERS : IGNORE_COSCHEDULING));
    bool fine = flags == IGNORE_COSCHEDULING;
    unsigned alignment = fine ? PAIR : left.multiprocessors.alignment;
    unsigned smallest = fine ? PAIR : left.multiprocessors.smallest_part;
    unsigned size = (unsigned)align_up(MAX(least, smallest), alignment);

    unsigned possible = left.multiprocessors.count / size;
    *count = parts ? MIN(*count, possible) : possible;
    if (!parts)
        return STATUS_OK;
    for (unsigned i = 0; i < *count; i++)
        parts[i] = take(&left, size, alignment);
    end_split(&left, rest);
    return STATUS_OK;
}

static enum status settle(struct share_request *request, const struct share *left, unsigned total)
{
    unsigned available = left->multiprocessors.count;
    request->alignment = request->alignment ?: left->multiprocessors.alignment;
    request->preferred_alignment = request->preferred_alignment ?: request->alignment;
    REQUIRE_VALID(request->alignment % PAIR == 0 && request->flags <= BACKFILL);
    REQUIRE_VALID(request->alignment <= (has_clusters() ? LARGEST_ALIGNMENT : PAIR));
    unsigned step = request->flags == BACKFILL ? PAIR : request->alignment;
    REQUIRE_VALID(request->count % step == 0 && request->count <= total);
    request->count = request->count ?: available - available % step;
    return request->count <= available ? STATUS_OK : STATUS_INVALID_RESOURCE_CONFIGURATION;
}

enum status share_split(struct share *parts, unsigned count, const struct share *whole,
                        struct share *rest, struct share_request *requests)
{
    struct share left;
    TRY(begin_split(whole, &left));
    REQUIRE_VALID(count && requests);
    unsigned total = left.multiprocessors.count;
    for (unsigned i = 0; i < count; i++) {
        struct share_request *request = &requests[i];
        TRY(settle(request, &left, total));
        struct share part = take(&left, request->count, request->alignment);
        part.multiprocessors.flags = request->flags;
        if (parts && request->count < request->alignment)
            return STATUS_INVALID_RESOURCE_CONFIGURATION;
        if (parts)
            parts[i] = part;
    }
    end_split(&left, rest);
    return STATUS_OK;
}

/* Descriptions. */

struct description {
    int ordinal;
    struct partition partition;
};

static enum status add_up(const struct share *shares, unsigned count, struct description *sum)
{
    struct device *device;
    const struct share *sibling = NULL;
    uint64_t taken = 0;
    TRY(device_get(shares->ordinal, &device));
    *sum = (struct description){device->ordinal, context_primary(device)->partition};
    for (const struct share *share = shares; share < shares + count; share++) {
        if (share->ordinal != device->ordinal)
            return STATUS_INVALID_RESOURCE_CONFIGURATION;
        if (share->type == SHARE_QUEUE_SETTINGS) {
            sum->partition.queues = share->queues;
        } else if (share->type == SHARE_MULTIPROCESSORS) {
            unsigned size = share->multiprocessors.count;
            REQUIRE_VALID(size && range_fits(share->first, size, MULTIPROCESSORS));
            uint64_t mask = ((UINT64_C(1) << size) - 1) << share->first;
            if (taken & mask || (sibling && sibling->split != share->split))
                return STATUS_INVALID_RESOURCE_CONFIGURATION;
            taken |= mask;
            sibling = share;
            sum->partition.multiprocessors = (unsigned)__builtin_popcountll(taken);
        } else if (share->type != SHARE_QUEUES) {
            return STATUS_INVALID_RESOURCE_TYPE;
        }
    }
    return STATUS_OK;
}

enum status shares_describe(void **description, const struct share *shares, unsigned count)
{
    struct description sum;
    REQUIRE_VALID(description && shares && count);
    TRY(add_up(shares, count, &sum));
    struct description *kept = memcpy(xcalloc(1, sizeof sum), &sum, sizeof sum);
    *description = handle_create(HANDLE_DESCRIPTION, kept);
    if (!*description)
        free(kept);
    return *description ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

enum status shares_make_context(void **handle, const void *description, int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    const struct description *sum = handle_lookup(HANDLE_DESCRIPTION, description);
    REQUIRE_VALID(handle && sum && sum->ordinal == ordinal);
    return context_create_green(device, sum->partition, handle);
}
