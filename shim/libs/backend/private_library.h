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
    _Atomic enum { PRIVATE_UNTRIED, PRIVATE_LOADED, PRIVATE_MISSING } state;
};

/* If the library or its symbol is missing, this says what it needs, once, and fails the run. */
bool private_library_load(struct private_library *library);
