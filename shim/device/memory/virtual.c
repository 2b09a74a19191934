/* Physical memory is a memfd. We keep an inaccessible mapping of it, which mremap() can duplicate,
 * so only exportable memory uses up one of the process's descriptors. */
#include "shim/device/memory/virtual.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/host.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "shim/device/handle.h"
#include "shim/device/memory/imported.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

struct physical {
    void *handle, *pages;
    int fd; /* -1 unless it is exportable */
    struct physical_properties properties;
    struct allocation allocation; /* with no address; an OWNER_MAPPING if it was imported */
    size_t references, mappings;
};

struct reservation {
    struct range range;
    uintptr_t padded_start; /* the addresses that were taken, with room for alignment */
    size_t padded_size;
};

struct mapping {
    struct range range;
    struct physical *physical;
    enum protection access[LOCATION_SLOTS];
    enum protection widest; /* the most that any location may do, which is what the pages allow */
};

/* Per process, since reservations belong to no device. */
static struct virtual_space {
    struct mutex lock;
    struct ranges reservations, mappings;
} space = {.lock = MUTEX(LOCK_SUBALLOCATOR)};

/* Addresses. */

enum status virtual_reserve(size_t size, size_t alignment, uintptr_t *start)
{
    if (!size || size % (size_t)getpagesize() || alignment & (alignment - 1))
        return STATUS_INVALID_VALUE;
    alignment = MAX(alignment, STORAGE_GRANULE);
    struct reservation taken = {0};
    if (__builtin_add_overflow(size, alignment - STORAGE_GRANULE, &taken.padded_size) ||
        !(taken.padded_start = storage_take_addresses(taken.padded_size)))
        return STATUS_OUT_OF_MEMORY;
    *start = closed_to_host(align_up(taken.padded_start, alignment));
    taken.range = (struct range){.start = *start, .size = size};

    struct reservation *reservation = xcalloc(1, sizeof *reservation);
    *reservation = taken;
    HOLD(&space.lock);
    ranges_insert(&space.reservations, &reservation->range);
    return STATUS_OK;
}

static bool has_mappings(uintptr_t start, size_t size)
{
    const struct range *next = ranges_from(&space.mappings, start);
    return next && next->start < start + size;
}

enum status virtual_unreserve(uintptr_t start, size_t size)
{
    HOLD(&space.lock);
    struct range *range = ranges_find(&space.reservations, start);
    if (!range || range->start != start || range->size != size || has_mappings(start, size))
        return STATUS_INVALID_VALUE;
    struct reservation *reservation = CONTAINER_OF(range, struct reservation, range);
    storage_give_addresses(reservation->padded_start, reservation->padded_size);
    ranges_remove(&space.reservations, range);
    free(reservation);
    return STATUS_OK;
}

/* Physical memory. */

static enum status check_properties(struct physical_properties *properties)
{
    enum location_type type = properties->location.type;
    if (type == LOCATION_NEAREST_NUMA_NODE || (type == LOCATION_HOST && properties->exportable))
        return STATUS_INVALID_VALUE;
    return location_normalize(&properties->location);
}

static void destroy_physical(struct physical *physical)
{
    handle_revoke(HANDLE_PHYSICAL, physical->handle);
    if (physical->pages != MAP_FAILED)
        munmap(physical->pages, physical->allocation.size);
    if (physical->fd >= 0)
        close(physical->fd);
    memory_refund(&physical->allocation);
    free(physical);
}

/* Makes physical memory of a memfd. The caller keeps its descriptor. */
static enum status adopt_file(int fd, struct physical_properties properties,
                              struct allocation allocation, void **handle)
{
    bool on_device = properties.location.type == LOCATION_DEVICE;
    properties.size = allocation.size;
    allocation.kind = on_device ? MEMORY_DEVICE : MEMORY_PINNED;
    TRY(device_get(on_device ? properties.location.id : 0, &allocation.device));
    TRY(memory_charge(&allocation));

    struct physical *physical = xcalloc(1, sizeof *physical);
    *physical = (struct physical){
        .handle = handle_create(HANDLE_PHYSICAL, physical),
        .pages = mmap(NULL, allocation.size, PROT_NONE, MAP_SHARED, fd, 0),
        .fd = properties.exportable ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1,
        .properties = properties,
        .allocation = allocation,
        .references = 1,
    };
    if (!physical->handle || physical->pages == MAP_FAILED ||
        (properties.exportable && physical->fd < 0)) {
        destroy_physical(physical);
        return STATUS_OUT_OF_MEMORY;
    }
    *handle = physical->handle;
    return STATUS_OK;
}

enum status physical_create(size_t size, struct physical_properties properties, void **handle)
{
    TRY(check_properties(&properties));
    if (!size || size % STORAGE_GRANULE)
        return STATUS_INVALID_VALUE;
    SCOPED_FD fd = memfd_create_labelled(MEMFD_OF_PHYSICAL, size, properties.location);
    if (fd < 0)
        return STATUS_OUT_OF_MEMORY;
    return adopt_file(fd, properties, (struct allocation){.size = size}, handle);
}

enum status physical_import(int fd, void **handle)
{
    struct stat file;
    REQUIRE_VALID(fstat(fd, &file) == 0);
    size_t size = (size_t)file.st_size / STORAGE_GRANULE * STORAGE_GRANULE;
    struct physical_properties properties = {.exportable = true};
    REQUIRE_VALID(size);
    TRY(memfd_read_label(fd, MEMFD_OF_PHYSICAL, size, &properties.location));
    return adopt_file(fd, properties, (struct allocation){.size = size, .owner = OWNER_MAPPING},
                      handle);
}

/* Returns NULL also for memory that the program has released and only its mappings keep alive. */
static struct physical *physical_of(const void *handle)
{
    struct physical *physical = handle_lookup(HANDLE_PHYSICAL, handle);
    return physical && physical->references ? physical : NULL;
}

static void destroy_if_unused(struct physical *physical)
{
    if (!physical->references && !physical->mappings)
        destroy_physical(physical);
}

static struct mapping *mapping_at(uintptr_t address)
{
    struct range *range = ranges_find(&space.mappings, address);
    return range ? CONTAINER_OF(range, struct mapping, range) : NULL;
}

enum status physical_retain_at(uintptr_t address, void **handle)
{
    HOLD(&space.lock);
    const struct mapping *mapping = mapping_at(address);
    if (!mapping)
        return STATUS_INVALID_VALUE;
    mapping->physical->references++;
    *handle = mapping->physical->handle;
    return STATUS_OK;
}

enum status physical_release(const void *handle)
{
    HOLD(&space.lock);
    struct physical *physical = physical_of(handle);
    if (!physical)
        return STATUS_INVALID_VALUE;
    physical->references--;
    destroy_if_unused(physical);
    return STATUS_OK;
}

enum status physical_describe(const void *handle, struct physical_properties *properties)
{
    HOLD(&space.lock);
    const struct physical *physical = physical_of(handle);
    if (physical)
        *properties = physical->properties;
    return physical ? STATUS_OK : STATUS_INVALID_VALUE;
}

enum status physical_export(const void *handle, int *fd)
{
    HOLD(&space.lock);
    const struct physical *physical = physical_of(handle);
    if (!physical || physical->fd < 0)
        return STATUS_INVALID_VALUE;
    *fd = fcntl(physical->fd, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? STATUS_OUT_OF_MEMORY : STATUS_OK;
}

/* Mappings. */

enum status virtual_map(uintptr_t start, size_t size, const void *handle)
{
    HOLD(&space.lock);
    struct physical *physical = physical_of(handle);
    const struct range *reserved = ranges_find(&space.reservations, start);
    if (!physical || !size || (start | size) % STORAGE_GRANULE || size > physical->allocation.size)
        return STATUS_INVALID_VALUE;
    if (physical->properties.for_arrays)
        return STATUS_INVALID_VALUE;
    if (!reserved || size > range_end(reserved) - start || has_mappings(start, size))
        return STATUS_INVALID_VALUE;
    /* An old size of 0 asks for a second mapping of the same pages. */
    if (mremap(physical->pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, backing_of(start)) ==
        MAP_FAILED)
        return STATUS_OUT_OF_MEMORY;

    struct mapping *mapping = xcalloc(1, sizeof *mapping);
    *mapping = (struct mapping){.range = {.start = start, .size = size}, .physical = physical};
    ranges_insert(&space.mappings, &mapping->range);
    physical->mappings++;
    return STATUS_OK;
}

static enum status map_over(const struct physical *physical, size_t offset, size_t size,
                            uintptr_t start)
{
    REQUIRE_VALID(offset % HOST_PAGE_BYTES == 0 &&
                  range_fits(offset, size, physical->allocation.size));
    void *pages = (char *)physical->pages + offset;
    bool mapped = mremap(pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED &&
                  mprotect((void *)start, size, PROT_READ | PROT_WRITE) == 0;
    return mapped ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

enum status physical_map_over(const void *handle, size_t offset, size_t size, uintptr_t start)
{
    HOLD(&space.lock);
    const struct physical *physical = physical_of(handle);
    return physical ? map_over(physical, offset, size, start) : STATUS_INVALID_VALUE;
}

enum status physical_map_for_program(const void *handle, size_t offset, size_t size, void **start)
{
    HOLD(&space.lock);
    const struct physical *physical = physical_of(handle);
    REQUIRE_VALID(physical && range_fits(offset, size, physical->allocation.size));
    size_t lead = offset % STORAGE_GRANULE;
    uintptr_t first = storage_take_addresses(lead + size);
    if (!first)
        return STATUS_OUT_OF_MEMORY;
    if (map_over(physical, offset - lead, lead + size, first) != STATUS_OK) {
        storage_give_addresses(first, lead + size);
        return STATUS_OUT_OF_MEMORY;
    }
    struct allocation allocation = physical->allocation;
    allocation.start = (void *)(first + lead);
    allocation.size = size;
    *start = imported_mapping_adopt(&allocation);
    return STATUS_OK;
}

static bool is_whole_mappings(uintptr_t start, size_t size)
{
    for (size_t covered = 0;;) {
        const struct mapping *mapping = mapping_at(start + covered);
        if (!mapping || mapping->range.start != start + covered)
            return false;
        covered += mapping->range.size;
        if (covered >= size)
            return covered == size;
    }
}

static int protection_for(enum protection access)
{
    return access == PROTECTION_NONE
               ? PROT_NONE
               : PROT_READ | (access == PROTECTION_READ_WRITE ? PROT_WRITE : 0);
}

/* Gives the host access to host memory by mapping it a second time, at the address that the program
 * has. */
static bool protect_for_host(const struct mapping *mapping, enum protection access)
{
    void *start = (void *)mapping->range.start;
    size_t size = mapping->range.size;
    if (access == PROTECTION_NONE)
        return pages_unmap(mapping->range.start, size);
    return mremap(mapping->physical->pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
               start &&
           mprotect(start, size, protection_for(access)) == 0;
}

/* Copies are checked against the allocation table, so a mapping is in the table only while it is
 * accessible. */
static enum status protect(struct mapping *mapping, enum protection widest)
{
    if (widest == mapping->widest)
        return STATUS_OK;
    struct allocation allocation = mapping->physical->allocation;
    allocation.start = (void *)mapping->range.start;
    allocation.size = mapping->range.size;
    allocation.owner = OWNER_MAPPING;
    allocation.read_only = widest == PROTECTION_READ;

    if (mprotect(backing_of(mapping->range.start), allocation.size, protection_for(widest)))
        return STATUS_OUT_OF_MEMORY;
    if (mapping->widest != PROTECTION_NONE)
        memory_free_internal(allocation.start);
    if (widest != PROTECTION_NONE)
        memory_add_existing(&allocation);
    mapping->widest = widest;
    return STATUS_OK;
}

enum status virtual_remove_mappings(uintptr_t start, size_t size)
{
    HOLD(&space.lock);
    if (!is_whole_mappings(start, size))
        return STATUS_INVALID_VALUE;
    for (uintptr_t address = start; address < start + size;) {
        struct mapping *mapping = mapping_at(address);
        TRY(protect(mapping, PROTECTION_NONE));
        if (!protect_for_host(mapping, PROTECTION_NONE) ||
            !storage_drop_pages(address, mapping->range.size))
            return STATUS_OUT_OF_MEMORY;
        address = range_end(&mapping->range);
        mapping->physical->mappings--;
        destroy_if_unused(mapping->physical);
        ranges_remove(&space.mappings, &mapping->range);
        free(mapping);
    }
    return STATUS_OK;
}

static enum status check_grant(struct access_grant grant, const struct mapping *mapping)
{
    TRY(location_normalize(&grant.location));
    if (grant.location.type != LOCATION_DEVICE &&
        mapping->physical->properties.location.type == LOCATION_DEVICE)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    bool known = grant.access == PROTECTION_NONE || grant.access == PROTECTION_READ ||
                 grant.access == PROTECTION_READ_WRITE;
    return known ? STATUS_OK : STATUS_INVALID_VALUE;
}

static enum status grant_access(struct mapping *mapping, const struct access_grant *grants,
                                size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(check_grant(grants[i], mapping));
    for (size_t i = 0; i < count; i++) {
        int slot = location_slot(grants[i].location);
        if (slot == HOST_SLOT && !protect_for_host(mapping, grants[i].access))
            return STATUS_OUT_OF_MEMORY;
        mapping->access[slot] = grants[i].access;
    }
    enum protection widest = PROTECTION_NONE;
    for (int slot = 0; slot < LOCATION_SLOTS; slot++)
        widest = MAX(widest, mapping->access[slot]);
    return protect(mapping, widest);
}

enum status virtual_protect_mappings(uintptr_t start, size_t size,
                                     const struct access_grant *grants, size_t count)
{
    HOLD(&space.lock);
    if (!grants || !count || !is_whole_mappings(start, size))
        return STATUS_INVALID_VALUE;
    for (uintptr_t address = start; address < start + size;) {
        struct mapping *mapping = mapping_at(address);
        TRY(grant_access(mapping, grants, count));
        address = range_end(&mapping->range);
    }
    return STATUS_OK;
}

enum status virtual_access(uintptr_t address, struct location location, enum protection *access)
{
    TRY(location_normalize(&location));
    HOLD(&space.lock);
    const struct mapping *mapping = mapping_at(address);
    if (mapping)
        *access = mapping->access[location_slot(location)];
    return mapping ? STATUS_OK : STATUS_INVALID_VALUE;
}

bool virtual_is_exportable(uintptr_t address)
{
    HOLD(&space.lock);
    const struct mapping *mapping = mapping_at(address);
    return mapping && mapping->physical->fd >= 0;
}
