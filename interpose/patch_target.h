/* What we replace in one object: the functions of a copy of the runtime, those of a library that
 * we refuse, or the import through which code that we cannot emulate would reach the driver. */
#pragma once

#include "interpose/accel.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/dynamic_loader.h"
#include "interpose/registration_log.h"
#include "interpose/rewrite/rewrite.h"

enum coverage {
    COVER_NOTHING,
    COVER_HOOKS, /* only what must be seen even while the real runtime is in charge */
    COVER_ALL,
};

struct target {
    struct loaded_object object;
    bool shared; /* other objects register with it */
    enum coverage coverage;
    struct registrar registrar;

    size_t count;
    struct site *sites;
    struct accel_symbol *symbols; /* one for each site; `replaced` is not kept up */
    bool *hooks;                  /* likewise */
    int protection;
    struct thunks thunks;
    struct arena memory;
};

/* None changes the object yet. NULL on failure. `version` is for the entries that take one. */
struct target *target_for_runtime(const struct loaded_object *object,
                                  const struct runtime_copy *copy, unsigned version,
                                  const struct face *face, struct diag *diag);
struct target *target_for_refusing(const struct loaded_object *object, const refusals *refused,
                                   struct diag *diag);
struct target *target_for_watching(const struct loaded_object *object);

bool target_cover(struct target *target, enum coverage coverage, enum traffic traffic,
                  struct diag *diag);

/* Takes the hooks off for a moment, or puts back those that the coverage calls for. */
void target_lift_hooks(struct target *target, bool lifted);

/* Whether the object is still among these, rather than gone or loaded afresh in the same place. */
bool target_is_loaded(const struct target *target, const loaded_objects *objects);

/* For a target whose object has gone, or has not been changed. */
void target_destroy(struct target *target);
