/* Declares the C functions that serve cuRAND's entry points. curandFoo is served by rand_curandFoo,
 * unless implemented.list names another function. */
#pragma once

#include "shim/libs/curand/toolkit.h"

#include "shim/curand_13_prototypes.h"
