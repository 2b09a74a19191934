/* The descriptors of cuDNN's graph API, each of which is a list of attributes. A finalized
 * descriptor never changes, so those that refer to it share it, with a reference count. */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"
#include "shim/libs/cudnn/common.h"
#include "shim/libs/cudnn/graph/newer_api.h"

struct opgraph_attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    void *values; /* a descriptor is stored as a counted pointer, not as a handle */
};

struct opgraph_descriptor {
    cudnnBackendDescriptorType_t type;
    atomic_uint references;
    bool finalized;
    VEC(struct opgraph_attribute) attributes;
    struct opgraph_program *program; /* of a finalized operation graph; a single allocation */
};

struct opgraph_descriptor *descriptor_create(cudnnBackendDescriptorType_t type);
void descriptor_release(struct opgraph_descriptor *descriptor);
cudnnStatus_t descriptor_find(cudnnBackendDescriptor_t handle,
                              struct opgraph_descriptor **descriptor);

size_t attribute_value_size(cudnnBackendAttributeType_t type);

/* Copies the values, without checking them against attributes.def. A zero follows the copy. */
void descriptor_set(struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                    cudnnBackendAttributeType_t type, int64_t count, const void *values);

/* An attribute that was not set has a count of 0. */
struct opgraph_attribute descriptor_get(const struct opgraph_descriptor *descriptor,
                                        cudnnBackendAttributeName_t name);

/* These return the attribute's first value, or `otherwise` if it was not set. Integers include
 * enumerations and booleans. */
int64_t integer_or(const struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                   int64_t otherwise);
double real_or(const struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
               double otherwise);
/* Returns the descriptor that the attribute names, or NULL. */
struct opgraph_descriptor *child_of(const struct opgraph_descriptor *descriptor,
                                    cudnnBackendAttributeName_t name);

/* Checks that every required attribute has been set. */
cudnnStatus_t check_complete(const struct opgraph_descriptor *descriptor);
