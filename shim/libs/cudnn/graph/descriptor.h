/* The graph API's descriptors, which are all bags of attributes. One that is finalized never
 * changes, so those that refer to it share it. */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"
#include "shim/libs/cudnn/common.h"

struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    void *values; /* descriptors are counted `struct descriptor *`, not handles */
};

struct descriptor {
    cudnnBackendDescriptorType_t type;
    atomic_uint references;
    bool finalized;
    VEC(struct attribute) attributes;
    struct program *program; /* of a finalized operation graph; one block of the heap */
};

struct descriptor *descriptor_create(cudnnBackendDescriptorType_t type);
void descriptor_release(struct descriptor *descriptor);
cudnnStatus_t descriptor_find(cudnnBackendDescriptor_t handle, struct descriptor **descriptor);

/* Checks nothing. */
void descriptor_set(struct descriptor *descriptor, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type, int64_t count, const void *values);

/* One that was not set has a count of 0. */
struct attribute descriptor_get(const struct descriptor *descriptor,
                                cudnnBackendAttributeName_t name);

/* The first value, or `otherwise`. Integers include enumerations and booleans. */
int64_t integer_or(const struct descriptor *descriptor, cudnnBackendAttributeName_t name,
                   int64_t otherwise);
double real_or(const struct descriptor *descriptor, cudnnBackendAttributeName_t name,
               double otherwise);
/* Or NULL. */
struct descriptor *child_of(const struct descriptor *descriptor, cudnnBackendAttributeName_t name);

/* That every attribute that is needed has been set. */
cudnnStatus_t check_complete(const struct descriptor *descriptor);
