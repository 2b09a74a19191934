/* Run-time code patching: writes jumps over the functions of a loaded object, or new values over
 * its imports, and restores the originals. The jumps lead to small generated thunks. */
#pragma once

#include "arch/machine_code.h"
#include "base/diag.h"

struct patch_site {
    unsigned char *address;
    uint64_t original, replacement; /* only the first `size` bytes of each are used */
    unsigned size;
    bool replaced; /* the present state */
    bool wanted;   /* the state after the next rewrite() */
};

/* Whether another thread may be executing the bytes that a jump will overwrite. */
enum concurrent_calls { CONCURRENT_CALLS_NONE, CONCURRENT_CALLS_POSSIBLE };

/* Brings all the sites to their wanted state, or on failure none. The sites must be in rising order
 * of address, in pages that all have this PROT_ protection. */
bool rewrite(struct patch_site *sites, size_t count, int protection, enum concurrent_calls calls,
             struct diag *diag);

/* False if a replaced site no longer holds what we wrote. */
bool patch_site_is_intact(const struct patch_site *site);

/* A jump that fits in a small function has a limited range, so it leads to a thunk in a mapping
 * near the code. */
struct thunks {
    unsigned char *start, *next;
    size_t size;
};

/* Maps room for `count` thunks within reach of `code`, searching outwards from `object`, which is
 * the start of the object that holds the code. */
bool thunks_create(struct thunks *thunks, size_t count, const void *object, const void *code,
                   struct diag *diag);
/* Adds a thunk, and returns the site that will send calls of `entry` to `function`. */
struct patch_site thunks_add(struct thunks *thunks, unsigned char *entry, const void *function,
                             enum extra_argument position, const void *argument);
/* Makes the thunks executable and read-only. */
bool thunks_seal(struct thunks *thunks, struct diag *diag);
void thunks_destroy(struct thunks *thunks);
