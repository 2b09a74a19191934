/* NVIDIA's declarations of cuSOLVER's entry points, from which the wrappers are generated. */
#pragma once

#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverDn.h>
#include <cusolverSp.h>
