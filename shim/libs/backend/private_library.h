/* Loads a CPU library on first use, isolated from the host program's libraries. PyTorch and NumPy
 * have their own BLAS and oneDNN, whose symbols our copies must neither replace nor bind to. */
#pragma once

#include "base/macros.h"

struct private_library {
    const char *user, *needs; /* for the message "cuFFT needs the package libstdc++6" */
    const char *file, *symbol;
    void *address;                   /* where to store the symbol's address */
    void *(*open)(const char *file); /* optional, in place of a deeply bound dlopen() */
    void (*prepare)(void);           /* optional; runs once the symbol is there */

    void *handle;
    const char *problem; /* why it is missing */
    _Atomic enum { PRIVATE_UNTRIED, PRIVATE_LOADED, PRIVATE_MISSING } state;
};

/* If the library or its symbol is missing, this says what it needs, once, and fails the run.
 * A routine must not be the first to ask, since it runs under its stream's locks. */
bool private_library_load(struct private_library *library);
/* The same, but a missing library is not reported. */
bool private_library_try_load(struct private_library *library);
