/* The prototypes from which NVML's wrappers are generated. */
#pragma once

/* Declares every version of every function under its own name. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
