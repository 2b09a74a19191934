/* The entry point ncclFoo is implemented by comm_ncclFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/nccl/toolkit.h"

#include "shim/nccl_13_prototypes.h"
