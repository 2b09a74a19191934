/* A patch target: a set of places in one loaded object that libaccel redirects. They are the
 * functions of a CUDA runtime or library, the functions of an unsupported library, or the dlopen
 * import through which code that cannot be emulated would reach the driver. */
#pragma once

#include "interpose/accel.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/dynamic_loader.h"
#include "interpose/registration_log.h"
#include "interpose/rewrite/rewrite.h"

enum patch_level {
    PATCH_NOTHING,
    PATCH_HOOKS, /* only the calls that we must see even while the real runtime is active */
    PATCH_ALL,
};

struct patch_target {
    struct loaded_object object;
    bool shared; /* a shared library, with which other objects register their kernels */
    enum patch_level level;
    struct registration_functions registration;

    size_t count;
    struct patch_site *sites;
    struct accel_symbol *symbols; /* one for each site; their `replaced` is not kept up to date */
    bool *hooks;                  /* for each site, whether PATCH_HOOKS includes it */
    int protection;
    struct thunks thunks;
    struct arena memory;
};

/* These create a target without changing the object yet, and return NULL on failure. `version` is
 * passed to the entry points whose behaviour depends on the release. */
struct patch_target *patch_target_for_runtime(const struct loaded_object *object,
                                              const struct runtime_copy *copy, unsigned version,
                                              const struct face *face, struct diag *diag);
struct patch_target *patch_target_for_unsupported(const struct loaded_object *object,
                                                  const unsupported_functions *refused,
                                                  struct diag *diag);
struct patch_target *patch_target_for_dlopen(const struct loaded_object *object);

bool patch_target_apply(struct patch_target *target, enum patch_level level,
                        enum concurrent_calls calls, struct diag *diag);

/* Removes the hooks temporarily, or puts back those that the target's level calls for. */
void patch_target_lift_hooks(struct patch_target *target, bool lifted);

/* Whether the target's object is still among `objects`. False if it has been unloaded, even if it
 * has since been loaded again at the same address. */
bool patch_target_is_loaded(const struct patch_target *target, const loaded_objects *objects);

/* Frees a target whose object has been unloaded or was never patched. */
void patch_target_destroy(struct patch_target *target);
