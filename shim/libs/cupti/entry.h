/* Declares the C functions that serve CUPTI's entry points. cuptiFoo is served by pti_cuptiFoo,
 * unless implemented.list names another function. */
#pragma once

#include "shim/libs/cupti/toolkit.h"

#include "shim/cupti_13_prototypes.h"

/* Serves the calls that would start collecting records. */
#define pti_decline(...) cupti_decline()
CUptiResult cupti_decline(void);

/* Serves the calls that only prepare for collecting or finish it, and so have nothing to do. */
#define pti_accept(...) CUPTI_SUCCESS
