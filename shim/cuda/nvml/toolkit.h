/* The signatures of the entry points. */
#pragma once

/* Declares every version of every function under its own name. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
