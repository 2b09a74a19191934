/* The signatures of the entry points. */
#pragma once

#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>
