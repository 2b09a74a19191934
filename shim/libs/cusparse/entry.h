/* The entry point cusparseFoo is implemented by sparse_cusparseFoo, as implemented.list says. */
#pragma once

#include "shim/libs/cusparse/shared.h"
#include "shim/libs/cusparse/toolkit.h"

#include "shim/cusparse_13_prototypes.h"
