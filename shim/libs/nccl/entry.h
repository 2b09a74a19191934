/* Declares the C functions that serve NCCL's entry points. ncclFoo is served by comm_ncclFoo,
 * unless implemented.list names another function. */
#pragma once

#include "shim/libs/nccl/toolkit.h"

#include "shim/nccl_13_prototypes.h"
