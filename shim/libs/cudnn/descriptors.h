/* Reads cuDNN's tensor and filter descriptors, and the data and scaling factors that are passed
 * with them. */
#pragma once

#include "shim/libs/cudnn/common.h"

/* Refuses a type that we do not compute on. */
cudnnStatus_t element_for(cudnnDataType_t type, enum element *element);
cudnnDataType_t data_type_of(enum element element);

/* Checks that the dimensions are positive, and small enough that no size can overflow. */
cudnnStatus_t check_extent(const struct tensor *tensor);

/* The first two read a descriptor that has been set, as a tensor with no data. The third sets
 * one. */
cudnnStatus_t tensor_shape(cudnnTensorDescriptor_t descriptor, struct tensor *shape);
cudnnStatus_t filter_shape(cudnnFilterDescriptor_t descriptor, struct tensor *shape);
cudnnStatus_t tensor_describe(cudnnTensorDescriptor_t descriptor, const struct tensor *shape);

/* Makes a tensor from a descriptor and the program's data, which may not be NULL. */
cudnnStatus_t tensor_bind(struct tensor *tensor, cudnnTensorDescriptor_t descriptor,
                          const void *data);
/* Like tensor_bind(), for a tensor that must have the dimensions and type of `like`. */
cudnnStatus_t tensor_bind_like(struct tensor *tensor, const struct tensor *like,
                               cudnnTensorDescriptor_t descriptor, const void *data);

/* Scaling factors are in host memory. They are floats unless the result is double. */
cudnnStatus_t read_factor(double *factor, const struct tensor *result, const void *given);
cudnnStatus_t read_blend(struct blend *blend, const struct tensor *result, const void *alpha,
                         const void *beta);

static inline bool is_floating(enum element type)
{
    return type == ELEMENT_F32 || type == ELEMENT_F64 || type == ELEMENT_F16 ||
           type == ELEMENT_BF16;
}
