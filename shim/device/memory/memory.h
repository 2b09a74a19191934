/* The allocation table: every allocation of every device, by the address that the program has, and
 * the accounts of how much memory is in use. The host cannot access device memory at that address,
 * so our code reaches the bytes through backing_of(). */
#pragma once

#include "engine/address_space.h"
#include "shim/device/device.h"
#include "shim/device/location.h"

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED, /* the program's own memory, from cudaHostRegister */
    MEMORY_KINDS,
};

const char *memory_kind_name(enum memory_kind kind);

/* Turns an address in the storage into the address that the program gets for this kind of
 * memory. */
static inline uintptr_t memory_address(enum memory_kind kind, uintptr_t storage)
{
    return kind == MEMORY_DEVICE ? closed_to_host(storage) : storage;
}

/* Who frees an allocation. */
enum memory_owner {
    OWNER_PROGRAM, /* the program, or a reset of the device */
    OWNER_POOL,    /* the program, but the memory outlives a reset */
    OWNER_DEVICE,  /* we do: it is a module's variable, the heap or an array's texels */
    /* A mapping of memory counted elsewhere; the program frees it if it has a suballocator. */
    OWNER_MAPPING,
};

struct allocation {
    void *start;
    size_t size;
    enum memory_kind kind;
    enum memory_owner owner;
    unsigned flags; /* the face's, kept for the program to read back */
    struct device *device;
    const void *context; /* the owning context's handle, which the table fills in */
    uint64_t id;         /* unique in the process */
    bool read_only, is_array;
    struct suballocator *suballocator; /* of OWNER_POOL memory, and of imported mappings */
};

/* Something, such as a pool or a graph, that hands out addresses of its own and gets them back when
 * they are freed. */
struct suballocator {
    void (*release_allocation)(struct suballocator *suballocator,
                               const struct allocation *allocation);
    /* Optional: the access that a device has to its allocations. Without this, every device has
     * full access. */
    enum protection (*access_of)(struct suballocator *suballocator, const struct device *device);
};

void memory_init_device(struct device *device);

/* These two do the work of memory_allocate() and memory_register() in memory_api/allocate.h, which
 * first apply the rules that involve streams. The size is not 0. */
enum status memory_add_new(struct allocation *allocation);
enum status memory_add_registered(const struct allocation *allocation);

/* Adds an allocation whose memory exists already: a mapping, or what a suballocator has set aside.
 * For checks of bounds, adjacent mappings count as one allocation. */
void memory_add_existing(const struct allocation *allocation);

#define KIND_BIT(kind) (1u << (kind))
#define ANY_KIND (KIND_BIT(MEMORY_KINDS) - 1)

/* Frees or unregisters what begins at `start`, if it is the program's and one of `kinds`. */
enum status memory_free(void *start, unsigned kinds);
/* Frees OWNER_DEVICE memory, or removes an OWNER_MAPPING from the table. */
void memory_free_internal(void *start);
/* These free the program's allocations when their device is reset or their context is destroyed. */
void memory_free_all_of_device(const struct device *device);
void memory_free_all_of_context(const void *context);

enum place {
    PLACE_ALLOCATED, /* all in one allocation */
    PLACE_PAGEABLE,  /* ordinary host memory, as far as we know */
    PLACE_INVALID,   /* null, freed, or running past the end of an allocation */
};

/* Says where `size` bytes lie. For PLACE_ALLOCATED, it also fills in the allocation. */
enum place memory_locate(const void *start, size_t size, struct allocation *allocation);

/* Finds the first allocation that has any of these bytes. */
bool memory_find_in(uintptr_t start, size_t size, struct allocation *allocation);

/* Whether the address is in pageable, pinned or registered memory. */
bool memory_is_on_host(const void *start);
/* Whether the process has pages of any kind at all of these addresses. */
bool memory_is_mapped(uintptr_t start, size_t size);

/* How many allocations are the program's to free, on all devices. */
size_t memory_count_held(void);

/* Whether there is host memory that a device may use only if it is granted access: registered
 * memory, or a host pool's. */
bool memory_has_grants_on_host(void);

/* Bytes of MEMORY_DEVICE on each device. The other kinds are limited only by the host. */
size_t memory_total(void);

/* The bytes of device memory that are neither allocated nor reserved. */
size_t memory_available(const struct device *device);

/* Sets device memory aside with no allocation in it, as a pool does for its cache. */
enum status memory_reserve(const struct device *device, size_t size);
void memory_unreserve(const struct device *device, size_t size);

/* Gives a suballocator addresses that are mapped but count against no device. Returns 0 if the host
 * has no room. */
uintptr_t memory_take_addresses(enum memory_kind kind, size_t size);
void memory_give_addresses(enum memory_kind kind, uintptr_t start, size_t size);

/* These count the beginning and the end of an allocation that has no address of its own. */
enum status memory_charge(const struct allocation *allocation);
void memory_refund(const struct allocation *allocation);

/* Sizes are rounded up as the allocator rounds them. A reset of the device keeps the peaks and the
 * counts. */
struct memory_usage {
    size_t bytes, peak_bytes;
    /* `bytes` plus what memory_reserve() has set aside. */
    size_t reserved_bytes, peak_reserved_bytes;
    uint64_t allocations, frees;
};

/* The usage since the process began. */
struct memory_usage memory_usage(const struct device *device, enum memory_kind kind);

/* The usage of device memory, with peaks and counts that the program can restart. */
struct memory_usage memory_recent_usage(const struct device *device);
void memory_restart_peaks(const struct device *device);
void memory_restart_counts(const struct device *device);
