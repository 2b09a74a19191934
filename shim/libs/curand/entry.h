/* The entry point curandFoo is implemented by rand_curandFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/curand/toolkit.h"

#include "shim/curand_13_prototypes.h"

#define REQUIRE(condition, status) \
    do {                           \
        if (!(condition))          \
            return status;         \
    } while (0)
