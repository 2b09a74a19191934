/* The options of the driver's JIT compiler (CUjit_option), which have the same numbers in the
 * runtime. Most tune machine code, and so change nothing here. The rest ask for logs. */
#pragma once

#include "base/diag.h"
#include "shim/device/status.h"

/* Borrows the program's arrays. */
struct jit_options {
    unsigned count;
    const unsigned *names;
    void **values;
};

enum status jit_options_check(struct jit_options options);

/* Fills in the logs and the compile time that the options ask for, after the work has ended with
 * `status`. Returns `status`. */
enum status jit_options_write_outputs(struct jit_options options, enum status status,
                                      const struct diag *diag);

struct load_request;
struct library;

/* Checks the options, calls library_load(), and writes the options' outputs. */
enum status jit_load(struct load_request request, struct jit_options options,
                     struct library **library);
