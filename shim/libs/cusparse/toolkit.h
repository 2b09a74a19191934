/* NVIDIA's declarations of cuSPARSE's entry points, from which the wrappers are generated. */
#pragma once

#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>
