/* The entry point cuptiFoo is implemented by pti_cuptiFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/cupti/toolkit.h"

#include "shim/cupti_13_prototypes.h"

/* For the calls that would start collecting. */
#define pti_decline(...) cupti_decline()
CUptiResult cupti_decline(void);

/* For those that only prepare for it or wind it up, and so have nothing to do. */
#define pti_accept(...) CUPTI_SUCCESS
