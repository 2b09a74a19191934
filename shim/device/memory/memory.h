/* The record of every allocation, by the address that the program has. That of device memory is
 * closed to the host: our code reaches its bytes through backing_of(). */
#pragma once

#include "engine/address_space.h"
#include "shim/device/device.h"
#include "shim/device/location.h"

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED, /* the program's own bytes */
    MEMORY_KINDS,
};

const char *memory_kind_name(enum memory_kind kind);

/* The address that the program gets for some of the storage. */
static inline uintptr_t memory_address(enum memory_kind kind, uintptr_t storage)
{
    return kind == MEMORY_DEVICE ? closed_to_host(storage) : storage;
}

/* Who frees an allocation. */
enum memory_owner {
    OWNER_PROGRAM, /* or a reset of the device */
    OWNER_POOL,    /* the program too, but it outlives a reset */
    OWNER_DEVICE,  /* we do: it is a module's variable, the heap or an array's texels */
    OWNER_MAPPING, /* a mapping of memory that is counted elsewhere; the program's if it is lent */
};

struct allocation {
    void *start;
    size_t size;
    enum memory_kind kind;
    enum memory_owner owner;
    unsigned flags; /* the face's, kept for the program to read back */
    struct device *device;
    const void *context; /* filled in on the record */
    uint64_t id;         /* unique in the process */
    bool read_only, is_array;
    struct suballocator *suballocator; /* of OWNER_POOL memory, and of some views */
};

/* A pool or a graph, which has addresses of its own and gets them back when they are freed. */
struct suballocator {
    void (*release_allocation)(struct suballocator *suballocator,
                               const struct allocation *allocation);
    /* Optional: what a device may do with them. Without it, any device may do anything. */
    enum protection (*access_of)(struct suballocator *suballocator, const struct device *device);
};

void memory_init_device(struct device *device);

/* These two do the work of memory_allocate() and memory_register() in memory_api/allocate.h, which
 * first apply the rules that involve streams. The size is not 0. */
enum status memory_add_new(struct allocation *allocation);
enum status memory_add_registered(const struct allocation *allocation);

/* Records a view, or an allocation whose lender has set the memory aside. Views that touch count as
 * one allocation, as far as bounds go. */
void memory_add_existing(const struct allocation *allocation);

#define KIND_BIT(kind) (1u << (kind))
#define ANY_KIND (KIND_BIT(MEMORY_KINDS) - 1)

/* Frees or unregisters what begins at `start`, if it is the program's and one of `kinds`. */
enum status memory_free(void *start, unsigned kinds);
/* Frees OWNER_DEVICE memory, or forgets a view. */
void memory_release(void *start);
void memory_reset(const struct device *device);
void memory_end_with(const void *context);

enum place {
    PLACE_ALLOCATED, /* all in one allocation */
    PLACE_PAGEABLE,  /* ordinary host memory, as far as we know */
    PLACE_INVALID,   /* null, freed, or running past the end of an allocation */
};

/* Says where `size` bytes lie, and for PLACE_ALLOCATED in what. */
enum place memory_locate(const void *start, size_t size, struct allocation *allocation);

/* Finds the first allocation that has any of these bytes. */
bool memory_find_in(uintptr_t start, size_t size, struct allocation *allocation);

/* Whether it is pageable, pinned or registered. */
bool memory_is_on_host(const void *start);
/* Whether the process has pages there, of whatever kind. */
bool memory_is_mapped(uintptr_t start, size_t size);

/* How many allocations are the program's to free, on all devices. */
size_t memory_count_held(void);

/* Whether there is host memory that devices reach only by a grant: registered, or a pool's. */
bool memory_has_grants_on_host(void);

/* Bytes of MEMORY_DEVICE on each device. The other kinds are limited only by the host. */
size_t memory_total(void);

/* What is neither allocated nor reserved. */
size_t memory_available(const struct device *device);

/* Sets device memory aside with no allocation in it, as a pool does for its cache. */
enum status memory_reserve(const struct device *device, size_t size);
void memory_unreserve(const struct device *device, size_t size);

/* A lender's addresses, which are mapped but count for nothing. 0 if the host has no room. */
uintptr_t memory_take_addresses(enum memory_kind kind, size_t size);
void memory_give_addresses(enum memory_kind kind, uintptr_t start, size_t size);

/* Counts an allocation that has no address of its own, and later its end. */
enum status memory_charge(const struct allocation *allocation);
void memory_refund(const struct allocation *allocation);

/* Sizes are rounded up as the allocator rounds them. A reset of the device keeps the peaks and the
 * counts. */
struct memory_usage {
    size_t bytes, peak_bytes;
    size_t reserved_bytes, peak_reserved_bytes; /* `bytes` and what is set aside */
    uint64_t allocations, frees;
};

/* Since the process began. */
struct memory_usage memory_usage(const struct device *device, enum memory_kind kind);

/* The same for device memory, but the program can restart the peaks and the counts. */
struct memory_usage memory_recent_usage(const struct device *device);
void memory_restart_peaks(const struct device *device);
void memory_restart_counts(const struct device *device);
