/* The signatures of the entry points. */
#pragma once

#include <cufft.h>
#include <cufftXt.h>
