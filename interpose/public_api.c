/* The functions of <accel.h>: switching between the emulation and the real runtime, listing the
 * replaced symbols, and reading the emulated devices' memory statistics. */
#include "base/log.h"
#include "base/threads/loader_lock.h"
#include "interpose/accel.h"
#include "interpose/patch_table.h"
#include "interpose/process/core_library.h"

/* In both directions, the program's kernels are registered with the side that takes over before any
 * call is sent to that side. */

static void patch(void *result)
{
    patch_table_update(CONCURRENT_CALLS_POSSIBLE);
    if (accel_is_patched())
        return;
    registration_switch_side(SIDE_EMULATED);
    if (!patch_table_apply(PATCH_ALL))
        *(int *)result = EPERM;
    /* This comes last. A thread may still be in a call that it began before the unpatching, and the
     * free of what it allocated there must not reach the real runtime. */
    const struct core *core = core_library_if_loaded();
    if (core)
        core->resume();
}

struct unpatching {
    int result;
    managed_bindings bindings;
};

static void unpatch(void *context)
{
    struct unpatching *unpatching = context;
    patch_table_update(CONCURRENT_CALLS_POSSIBLE);
    if (accel_is_patched()) {
        struct diag diag;
        const struct core *core = core_library_if_loaded();
        if (core && !core->suspend(&diag)) {
            log_message("cannot unpatch: %s", diag.text);
            unpatching->result = EBUSY;
            return;
        }
        registration_switch_side(SIDE_REAL);
        unpatching->bindings = registration_managed_bindings();
    }
    registration_pin_objects();
    if (!patch_table_apply(PATCH_NOTHING))
        unpatching->result = EPERM;
}

int accel_patch_cuda(void)
{
    int result = 0;
    loader_exclusively(patch, &result);
    return result;
}

int accel_unpatch_cuda(void)
{
    KEEP_ERRNO;
    struct unpatching unpatching = {0};
    loader_exclusively(unpatch, &unpatching);
    VEC_EACH (binding, &unpatching.bindings)
        binding->bind(binding->handle);
    VEC_FREE(&unpatching.bindings);
    return unpatching.result;
}

bool accel_is_patched(void)
{
    return registration_active_side() == SIDE_EMULATED;
}

struct symbol_listing {
    struct accel_symbol *symbols;
    size_t capacity, count;
};

static void list_symbols(void *context)
{
    struct symbol_listing *listing = context;
    patch_table_update(CONCURRENT_CALLS_POSSIBLE);
    listing->count = patch_table_list(listing->symbols, listing->capacity);
}

size_t accel_symbols(struct accel_symbol *symbols, size_t capacity)
{
    struct symbol_listing listing = {symbols, symbols ? capacity : 0, 0};
    loader_exclusively(list_symbols, &listing);
    return listing.count;
}

static void load_core(void *core)
{
    *(const struct core **)core = core_library_load();
}

static const struct core *the_core(void)
{
    const struct core *core;
    loader_exclusively(load_core, &core);
    return core;
}

int accel_device_count(void)
{
    const struct core *core = the_core();
    return core ? core->device_count() : 0;
}

int accel_memory_stats(int device, struct accel_memory_stats *stats)
{
    if (!stats)
        return EINVAL;
    const struct core *core = the_core();
    struct core_memory memory;
    if (!core || !core->memory(device, &memory))
        return ENODEV;
    _Static_assert(sizeof *stats == sizeof memory, "they have one layout");
    memcpy(stats, &memory, sizeof memory);
    return 0;
}

static int act_on_memory(int device, enum core_memory_action action)
{
    const struct core *core = the_core();
    return core && core->act_on_memory(device, action) ? 0 : ENODEV;
}

int accel_reset_peak_memory_stats(int device)
{
    return act_on_memory(device, CORE_RESET_PEAKS);
}

int accel_reset_accumulated_memory_stats(int device)
{
    return act_on_memory(device, CORE_RESET_COUNTS);
}

int accel_empty_cache(int device)
{
    return act_on_memory(device, CORE_EMPTY_CACHE);
}
