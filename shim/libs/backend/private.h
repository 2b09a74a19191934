/* Loads a CPU library on first use, apart from the host's. PyTorch and NumPy have their own BLAS
 * and oneDNN, whose names ours must neither capture nor bind to. */
#pragma once

#include "base/macros.h"

struct private_library {
    const char *user, *needs; /* for the message "cuFFT needs the package libstdc++6" */
    const char *file, *symbol;
    void *address;                   /* where the symbol's is to be stored */
    void *(*open)(const char *file); /* optional, in place of a deeply bound dlopen() */
    void (*prepare)(void);           /* optional; runs once the symbol is there */

    void *handle;
    _Atomic enum { PRIVATE_UNTRIED, PRIVATE_LOADED, PRIVATE_MISSING } state;
};

/* If the library or its symbol is missing, this says what it needs, once, and fails the run. */
bool private_load(struct private_library *library);
