/* Declares the C functions that serve cuBLASLt's entry points: lt_cublasLtFoo for cublasLtFoo. */
#pragma once

#include "shim/libs/cublaslt/toolkit.h"

#include "shim/cublaslt_13_prototypes.h"
