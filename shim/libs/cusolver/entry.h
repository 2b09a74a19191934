/* The entry point cusolverFoo is implemented by solver_cusolverFoo, as implemented.list says. */
#pragma once

#include "shim/libs/cusolver/shared.h"
#include "shim/libs/cusolver/toolkit.h"

#include "shim/cusolver_13_prototypes.h"
