/* The signatures of the entry points. */
#pragma once

#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverDn.h>
#include <cusolverSp.h>
