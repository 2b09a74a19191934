/* Gets the PTX out of the fatbins or cubin that a program registers, and explains why when it
 * cannot. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "engine/engine.h"
#include "engine/fatbin/fatbin.h"
#include "shim/device/status.h"

/* The PTX of one module, with a text for each compilation unit. A zeroed struct is empty. */
struct ptx_units {
    VEC(struct ptx_text) texts;
    struct arena names;
    /* Advice about a fatbin that had no PTX, and so may hold a name that is missing. NULL if there
     * was none. */
    const char *skipped;
};

/* The name, without its folder, of the program or library that holds a fatbin. */
const char *ptx_units_file_name(const void *wrapper);

/* Tells the user how to get PTX for a fatbin of that file which has none. The caller frees it. */
char *ptx_units_advice(const struct fatbin *fatbin, const char *path);

/* The lowest compute capability that can run all of the PTX, or 0 if there is none. Reads only
 * the headers. */
unsigned ptx_units_needed_capability(const void *wrapper);

/* Decompresses the best PTX of each fatbin. Free `units` whatever the result. */
enum status ptx_units_read(const void *wrapper, unsigned capability, struct ptx_units *units,
                           struct diag *diag);
void ptx_units_free(struct ptx_units *units);
