/* The options of the driver's own compiler, which the runtime numbers alike. Most tune machine
 * code, and so change nothing here. The rest ask for logs. */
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

/* Fills in what the options ask for, once the work has ended with `status`, and gives that. */
enum status jit_options_answer(struct jit_options options, enum status status,
                               const struct diag *diag);

struct load_request;
struct library;

/* library_load() between those two. */
enum status jit_load(struct load_request request, struct jit_options options,
                     struct library **library);
