/* The memory behind graphs' allocation nodes. A graph allocation has its addresses from when its
 * node is made, and device memory from its first launch until a trim. It is in the allocation table
 * only between the run of its node and its free. */
#pragma once

#include "shim/device/memory/pool.h"

/* Laid out as CUDA's parameters of an allocation node. */
struct __attribute__((may_alias)) allocation_parameters {
    struct pool_properties properties;
    const struct access_grant *grants;
    size_t grant_count, size;
    void *start;
};

struct graph_allocation;

void graph_memory_init_device(struct device *device);

/* Each of these three gives the caller a reference to release. */
enum status graph_allocation_create(const struct allocation_parameters *parameters,
                                    struct graph_allocation **created);
enum status graph_allocation_find(const void *start, struct graph_allocation **found);
void graph_allocation_retain(struct graph_allocation *allocation);
void graph_allocation_release(struct graph_allocation *allocation);

const struct allocation_parameters *
graph_allocation_parameters(const struct graph_allocation *allocation);
struct device *graph_allocation_device(const struct graph_allocation *allocation);

/* These note which graph, given by its handle, allocates the memory and which graphs free it. It is
 * freed either by its owner or by other graphs, and by each graph only once. */
void graph_allocation_set_owner(struct graph_allocation *allocation, const void *graph);
enum status graph_allocation_add_freer(struct graph_allocation *allocation, void *graph);

/* Sets the device memory aside ahead of a launch. If there is no room, the launch tries again. */
void graph_allocation_upload(struct graph_allocation *allocation);
/* These two run an allocation node and a free node. */
enum status graph_allocation_allocate(struct graph_allocation *allocation);
enum status graph_allocation_free(struct graph_allocation *allocation);
bool graph_allocation_is_allocated(const struct graph_allocation *allocation);

/* Attributes are numbered as in CUDA, and all are 64 bits wide. */
enum status graph_memory_get_attribute(int ordinal, int attribute, void *value);
enum status graph_memory_set_attribute(int ordinal, int attribute, const void *value);
enum status graph_memory_trim(int ordinal);

/* Whether the bytes lie in the addresses of one graph allocation, allocated just now or not. */
bool graph_memory_covers(const void *start, size_t size);
