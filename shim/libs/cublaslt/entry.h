/* The entry point cublasFoo is implemented by lt_cublasFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/cublaslt/toolkit.h"

#include "shim/cublaslt_13_prototypes.h"
