/* Memory pools, from which stream-ordered allocations come. A pool keeps freed memory until a
 * synchronising call finds it over its release threshold. The runtime and the driver share these
 * calls, so each checks all of its arguments. */
#pragma once

#include "shim/device/memory/memory.h"
#include "shim/device/memory/virtual.h"

/* Lets a face assert that a struct of ours has the size of the CUDA struct that it stands for. */
#define SAME_LAYOUT(a, b) _Static_assert(sizeof(a) == sizeof(b), #b " is laid out as " #a)

/* The handle's tag, the numbers and the layouts below are CUDA's, in both of its APIs. */

typedef struct CUmemPoolHandle_st *pool_handle;

enum pool_type { POOL_PINNED = 1, POOL_MANAGED };

struct __attribute__((may_alias)) pool_properties {
    enum pool_type type;
    unsigned handle_types; /* the kinds of handle by which other processes can import it */
    struct location location;
    void *windows_security;
    size_t max_bytes; /* 0 for no limit */
    unsigned short usage;
    unsigned char reserved[54];
};

void pools_init_device(struct device *device);

enum status grants_check(const struct access_grant *grants, size_t count);

enum status pool_create(pool_handle *handle, const struct pool_properties *properties);
/* The pool's memory is released when its last allocation is freed. */
enum status pool_destroy(pool_handle handle);

/* Each location has a default and a current pool of each type. */
enum status pool_get_default(pool_handle *handle, const struct location *location,
                             enum pool_type type);
enum status pool_get_current(pool_handle *handle, const struct location *location,
                             enum pool_type type);
enum status pool_set_current(pool_handle handle, const struct location *location,
                             enum pool_type type);
#define ON_DEVICE(ordinal) (&(struct location){LOCATION_DEVICE, (ordinal)})

enum status pool_get_properties(pool_handle handle, struct pool_properties *properties);
enum status pool_get_attribute(pool_handle handle, int attribute, void *value);
enum status pool_set_attribute(pool_handle handle, int attribute, const void *value);
enum status pool_get_access(pool_handle handle, const struct location *location,
                            enum protection *protection);
enum status pool_set_access(pool_handle handle, const struct access_grant *grants, size_t count);
enum status pool_trim(pool_handle handle, size_t bytes_to_keep);

/* Carves an allocation out of the pool at once. memory_free() gives it back. `size` is not 0. */
enum status pool_take(pool_handle handle, size_t size, void **start);

/* Sharing between processes. `type` is CUDA's number for a kind of handle, and `exported` is the 64
 * bytes that describe one allocation. */
enum status pool_export(pool_handle handle, unsigned type, int *fd);
enum status pool_import(pool_handle *handle, unsigned type, int fd);
enum status pool_export_allocation(const void *start, void *exported);
enum status pool_import_allocation(pool_handle handle, const void *exported, void **start);

/* The pool that an allocation came from, or NULL. */
pool_handle pool_of_allocation(const struct allocation *allocation);

/* Trims the pools that are over their release thresholds. Synchronising calls do this. It costs one
 * load unless something has been freed. */
void pools_release_excess(void);
/* Gives back all the memory that a device's pools hold unused. */
void pools_release_unused(const struct device *device);
