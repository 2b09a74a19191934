/* The entry point cusparseFoo is implemented by sparse_cusparseFoo, as implemented.list says. */
#pragma once

#include "shim/cusparse/shared.h"
#include "shim/cusparse/toolkit.h"

#include "shim/cusparse_13_prototypes.h"
