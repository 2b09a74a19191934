/* Changes words of a loaded object's code or imports, and changes them back. */
#pragma once

#include "base/diag.h"

enum { JUMP_SIZE = 5, PAGE_SIZE = 4096 };

struct site {
    unsigned char *address;
    uint64_t original, replacement; /* the first `size` bytes of each */
    unsigned size;
    bool replaced; /* now */
    bool wanted;   /* after the next rewrite() */
};

/* Whether a thread may be part of the way through the bytes that a jump covers. */
enum traffic { TRAFFIC_NONE, TRAFFIC_POSSIBLE };

/* Brings every site to its wanted state, or none. The sites are in rising order, in pages that all
 * have this PROT_ protection. */
bool rewrite(struct site *sites, size_t count, int protection, enum traffic traffic,
             struct diag *diag);

/* False if a replaced site no longer holds what we wrote. */
bool site_is_intact(const struct site *site);

/* A jump reaches only 2 GB, so it lands on a thunk in a mapping nearby. */
struct thunks {
    unsigned char *start, *next;
    size_t size;
};

/* A thunk can also give its function one more argument: in place of the first or the second, or
 * inserted before up to five others. */
enum extra_argument { EXTRA_NONE, EXTRA_FIRST, EXTRA_SECOND, EXTRA_INSERTED };

/* Looks for room outwards from `object`, the start of the object that holds `code`. */
bool thunks_create(struct thunks *thunks, size_t count, const void *object, const void *code,
                   struct diag *diag);
/* Gives the site that sends calls of `entry` to `function`. */
struct site thunks_add(struct thunks *thunks, unsigned char *entry, const void *function,
                       enum extra_argument position, const void *argument);
bool thunks_seal(struct thunks *thunks, struct diag *diag);
void thunks_destroy(struct thunks *thunks);
