/* Declares the C functions that serve cuFile's entry points. cuFileFoo is served by
 * file_cuFileFoo. */
#pragma once

#include "shim/libs/cufile/toolkit.h"

#include "shim/cufile_13_prototypes.h"
