/* cuFile's session, which its manual calls the driver, and the session's settings. */
#pragma once

#include "shim/libs/cufile/entry.h"

/* Opens the session unless it is open, as the first call that needs one does. */
void session_open_implicitly(void);

/* The most requests that a batch may hold. */
size_t session_batch_limit(void);
