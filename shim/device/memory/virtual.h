/* Virtual memory management (cuMemCreate, cuMemMap): the program gets addresses and physical memory
 * separately, and maps one to the other itself. None of it belongs to a context, so it outlives a
 * reset. */
#pragma once

#include "shim/device/location.h"

/* `alignment` is a power of two, or 0. */
enum status virtual_reserve(size_t size, size_t alignment, uintptr_t *start);
enum status virtual_unreserve(uintptr_t start, size_t size);

struct physical_properties {
    struct location location;
    bool exportable;
    /* `compressed` is only a hint. `for_arrays` promises that the memory is mapped only to
     * arrays. */
    bool compressed, for_arrays;
    size_t size; /* filled in by `physical_describe` */
};

/* Each of these three gives a reference to release. Mappings keep the memory alive too. */
enum status physical_create(size_t size, struct physical_properties properties, void **handle);
enum status physical_import(int fd, void **handle);
enum status physical_retain_at(uintptr_t address, void **handle);
enum status physical_release(const void *handle);

enum status physical_describe(const void *handle, struct physical_properties *properties);
/* The descriptor is the caller's to close. */
enum status physical_export(const void *handle, int *fd);

/* Both map part of the physical memory outside any reservation, for reading and writing. The first
 * maps over the caller's addresses, from an offset that is a whole number of pages. The second
 * gives an allocation that the program frees. */
enum status physical_map_over(const void *handle, size_t offset, size_t size, uintptr_t start);
enum status physical_map_for_program(const void *handle, size_t offset, size_t size, void **start);

/* Laid out as in CUDA. */
struct __attribute__((may_alias)) access_grant {
    struct location location;
    enum protection access;
};

/* A new mapping allows no access. The next two functions take any run of whole mappings, and do not
 * wait for queued work: memory_api/allocate.h has the forms that do. */
enum status virtual_map(uintptr_t start, size_t size, const void *handle);
enum status virtual_remove_mappings(uintptr_t start, size_t size);
enum status virtual_protect_mappings(uintptr_t start, size_t size,
                                     const struct access_grant *grants, size_t count);
enum status virtual_access(uintptr_t address, struct location location, enum protection *access);
/* Whether the address is in a mapping of exportable physical memory. */
bool virtual_is_exportable(uintptr_t address);
