/* Splits a device's multiprocessors by CUDA's rules of alignment, and checks that the parts of a
 * green context do not overlap. */
#include "shim/device/lifecycle/dev_resource.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/handle.h"
#include "shim/device/lifecycle/context_lifetime.h"
#include "shim/device/properties.h"

/* CUDA's flags: the first two for an even split, and the last for a request. */
enum { IGNORE_COSCHEDULING = 1, LARGEST_CLUSTERS = 2, BACKFILL = 1 };

/* Numbers of multiprocessors. */
enum { PAIR = 2, SMALLEST_AMPERE_PART = 4, CLUSTER_ALIGNMENT = 8, LARGEST_ALIGNMENT = 32 };

_Static_assert(MULTIPROCESSORS <= 32, "a description finds overlaps with one mask");

static bool has_clusters(void)
{
    return compute_capability() >= CLUSTER_CAPABILITY;
}

static struct dev_resource multiprocessors_of(int ordinal, unsigned count)
{
    unsigned alignment = has_clusters() ? CLUSTER_ALIGNMENT : PAIR;
    bool is_ampere = compute_capability() / 10 == AMPERE_CAPABILITY / 10;
    unsigned smallest_part = is_ampere ? SMALLEST_AMPERE_PART : alignment;
    return (struct dev_resource){DEV_RESOURCE_MULTIPROCESSORS, ordinal,
                                 .multiprocessors = {count, smallest_part, alignment}};
}

enum status dev_resource_of_context(const struct context *context, enum dev_resource_type type,
                                    struct dev_resource *resource)
{
    int ordinal = context->device->ordinal;
    REQUIRE_VALID(resource);
    switch (type) {
    case DEV_RESOURCE_MULTIPROCESSORS:
        *resource = multiprocessors_of(ordinal, context->partition.multiprocessors);
        return STATUS_OK;
    case DEV_RESOURCE_QUEUE_SETTINGS:
        *resource = (struct dev_resource){type, ordinal, .queues = context->partition.queues};
        return STATUS_OK;
    case DEV_RESOURCE_QUEUES:
        *resource = (struct dev_resource){.type = type, .ordinal = ordinal};
        return STATUS_OK;
    default: return STATUS_INVALID_RESOURCE_TYPE;
    }
}

enum status dev_resource_of_device(int ordinal, enum dev_resource_type type,
                                   struct dev_resource *resource)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    return dev_resource_of_context(context_primary(device), type, resource);
}

/* Splitting. */

/* Sets `left` to what there is to hand out. That is a copy, since a result may overwrite
 * `whole`. */
static enum status begin_split(const struct dev_resource *whole, struct dev_resource *left)
{
    static _Atomic unsigned last_split;
    REQUIRE_VALID(whole);
    TRY(devices_start());
    if (whole->type != DEV_RESOURCE_MULTIPROCESSORS)
        return STATUS_INVALID_RESOURCE_TYPE;
    if (whole->split || whole->multiprocessors.count > MULTIPROCESSORS)
        return STATUS_INVALID_RESOURCE_CONFIGURATION;
    *left = multiprocessors_of(whole->ordinal, whole->multiprocessors.count);
    left->split = ++last_split;
    return STATUS_OK;
}

static struct dev_resource take(struct dev_resource *left, unsigned count, unsigned alignment)
{
    struct dev_resource part = *left;
    part.multiprocessors.count = count;
    part.multiprocessors.alignment = alignment;
    left->first += count;
    left->multiprocessors.count -= count;
    return part;
}

static void end_split(struct dev_resource *left, struct dev_resource *rest)
{
    unsigned count = left->multiprocessors.count;
    if (rest)
        *rest =
            count ? take(left, count, PAIR) : (struct dev_resource){.type = DEV_RESOURCE_INVALID};
}

enum status dev_resource_split_evenly(struct dev_resource *parts, unsigned *count,
                                      const struct dev_resource *whole, struct dev_resource *rest,
                                      unsigned flags, unsigned least)
{
    struct dev_resource left;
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

static enum status complete_request(struct dev_resource_request *request,
                                    const struct dev_resource *left, unsigned total)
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

enum status dev_resource_split(struct dev_resource *parts, unsigned count,
                               const struct dev_resource *whole, struct dev_resource *rest,
                               struct dev_resource_request *requests)
{
    struct dev_resource left;
    TRY(begin_split(whole, &left));
    REQUIRE_VALID(count && requests);
    unsigned total = left.multiprocessors.count;
    for (unsigned i = 0; i < count; i++) {
        struct dev_resource_request *request = &requests[i];
        TRY(complete_request(request, &left, total));
        struct dev_resource part = take(&left, request->count, request->alignment);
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

static enum status add_up(const struct dev_resource *resources, unsigned count,
                          struct description *sum)
{
    struct device *device;
    const struct dev_resource *sibling = NULL;
    uint64_t taken = 0;
    TRY(device_get(resources->ordinal, &device));
    *sum = (struct description){device->ordinal, context_primary(device)->partition};
    for (const struct dev_resource *resource = resources; resource < resources + count;
         resource++) {
        if (resource->ordinal != device->ordinal)
            return STATUS_INVALID_RESOURCE_CONFIGURATION;
        if (resource->type == DEV_RESOURCE_QUEUE_SETTINGS) {
            sum->partition.queues = resource->queues;
        } else if (resource->type == DEV_RESOURCE_MULTIPROCESSORS) {
            unsigned size = resource->multiprocessors.count;
            REQUIRE_VALID(size && range_fits(resource->first, size, MULTIPROCESSORS));
            uint64_t mask = ((UINT64_C(1) << size) - 1) << resource->first;
            if (taken & mask || (sibling && sibling->split != resource->split))
                return STATUS_INVALID_RESOURCE_CONFIGURATION;
            taken |= mask;
            sibling = resource;
            sum->partition.multiprocessors = (unsigned)__builtin_popcountll(taken);
        } else if (resource->type != DEV_RESOURCE_QUEUES) {
            return STATUS_INVALID_RESOURCE_TYPE;
        }
    }
    return STATUS_OK;
}

enum status dev_resources_describe(void **description, const struct dev_resource *resources,
                                   unsigned count)
{
    struct description sum;
    REQUIRE_VALID(description && resources && count);
    TRY(add_up(resources, count, &sum));
    struct description *kept = memcpy(xcalloc(1, sizeof sum), &sum, sizeof sum);
    *description = handle_create(HANDLE_DESCRIPTION, kept);
    if (!*description)
        free(kept);
    return *description ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

enum status dev_resources_make_context(void **handle, const void *description, int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    const struct description *sum = handle_lookup(HANDLE_DESCRIPTION, description);
    REQUIRE_VALID(handle && sum && sum->ordinal == ordinal);
    return context_create_green(device, sum->partition, handle);
}
