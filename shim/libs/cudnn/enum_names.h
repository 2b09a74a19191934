/* The names of cuDNN's enumerators, for messages. Each function returns NULL for an unknown
 * value. */
#pragma once

#include "shim/libs/cudnn/toolkit.h"

const char *name_of_status(cudnnStatus_t status);
const char *name_of_data_type(cudnnDataType_t type);
const char *name_of_descriptor_type(cudnnBackendDescriptorType_t type);
const char *name_of_attribute(cudnnBackendAttributeName_t name);
