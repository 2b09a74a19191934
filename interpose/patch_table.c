/* Keeps the list of patch targets in step with the loaded objects: it scans each new object for
 * CUDA code, creates targets for what it finds, and patches them. */
#include "interpose/patch_table.h"

#include "base/log.h"
#include "base/run/options.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "interpose/detect/runtime_version.h"
#include "interpose/go_exit.h"
#include "interpose/nvrtc_hooks.h"
#include "interpose/process/core_library.h"
#include "interpose/quirk_triggers.h"
#include "interpose/static_compilers.h"

static VEC(struct patch_target *) targets;

/* Nonzero while the table is in use. Objects that we load meanwhile are found by the next
 * update. */
static unsigned busy;

static bool apply(struct patch_target *target, enum patch_level level, enum concurrent_calls calls)
{
    struct diag diag;
    if (patch_target_apply(target, level, calls, &diag))
        return true;
    return work_not_done(false, "cannot patch %s: %s", target->symbols[0].object, diag.text);
}

bool patch_table_apply(enum patch_level level)
{
    bool applied = true;
    for (size_t i = 0; i < targets.count; i++) {
        size_t index = level == PATCH_ALL ? i : targets.count - 1 - i;
        applied &= apply(targets.items[index], level, CONCURRENT_CALLS_POSSIBLE);
    }
    return applied;
}

void patch_table_lift_hooks(void)
{
    patch_table_update(CONCURRENT_CALLS_POSSIBLE); /* a target may have been unloaded */
    busy++;
    VEC_EACH (target, &targets)
        patch_target_lift_hooks(*target, true);
}

void patch_table_restore_hooks(void)
{
    VEC_EACH (target, &targets)
        patch_target_lift_hooks(*target, false);
    busy--;
}

static const struct face *runtime_face(unsigned major)
{
    const struct core *core = core_library_load();
    return core ? core->runtime_face(major) : NULL;
}

static void add(struct patch_target *target, enum concurrent_calls calls)
{
    VEC_PUSH(&targets, target);
    if (registration_active_side() == SIDE_EMULATED)
        apply(target, PATCH_ALL, calls);
    else
        apply(target, target->shared ? PATCH_NOTHING : PATCH_HOOKS, calls);
}

static unsigned version_of(const struct loaded_object *object, const struct runtime_copy *copy)
{
    return copy->method == FOUND_BY_EXPORT
               ? runtime_version_of_shared(copy->major, &object->elf)
               : runtime_version_of_static(copy->major, &copy->entries, copy->release);
}

static void add_runtime(const struct loaded_object *object, const char *path,
                        const struct runtime_copy *copy, enum concurrent_calls calls)
{
    struct diag diag;
    const struct face *face = runtime_face(copy->major);
    struct patch_target *target = NULL;
    if (face)
        target = patch_target_for_runtime(object, copy, version_of(object, copy), face, &diag);
    else if (copy->major > NEWEST_MAJOR)
        diag_fail(&diag, "this accel-run knows no major version after %d", NEWEST_MAJOR);
    else
        diag_fail(&diag, "this installation lacks the code for it");
    if (target) {
        add(target, calls);
        if (options()->trace)
            log_message("found CUDA %u%s%s in %s: %zu functions, by %s", copy->major,
                        copy->release ? ", release " : "", copy->release ? copy->release : "", path,
                        target->count, target->symbols[0].method);
    } else {
        SCOPED_TEXT message = text_format("cannot take over the CUDA %u runtime in %s: %s",
                                          copy->major, path, diag.text);
        if (registration_active_side() == SIDE_EMULATED)
            work_not_done(0, "%s", message);
        else
            log_message("%s", message);
    }
}

static void add_or_explain(struct patch_target *target, const struct loaded_object *object,
                           const struct diag *diag, enum concurrent_calls calls)
{
    if (target) {
        add(target, calls);
    } else if (registration_active_side() == SIDE_EMULATED) {
        SCOPED_TEXT path = loader_path_of(object);
        work_not_done(0, "cannot take over %s: %s", path, diag->text);
    }
}

/* A library that has a face is patched as a shared runtime is, whether the object is our stand-in,
 * the toolkit's stub or NVIDIA's own. */
static void add_library(const struct loaded_object *object, const char *soname,
                        enum detection_method method, const entry_points *entries,
                        enum concurrent_calls calls)
{
    const struct core *core = core_library_load();
    const struct face *face = core ? core->library_face(soname) : NULL;
    if (!face)
        return;
    struct runtime_copy copy = {method, face->major, NULL,
                                method == FOUND_BY_EXPORT ? *entries
                                                          : entry_points_of_face(entries, face)};
    struct diag diag;
    unsigned version = (unsigned)strtoul(strrchr(soname, '.') + 1, NULL, 10);
    if (copy.entries.count)
        add_or_explain(patch_target_for_runtime(object, &copy, version, face, &diag), object, &diag,
                       calls);
}

/* The major version of the runtime that an object holds or needs, which its static libraries
 * share. */
static unsigned runtime_major_of(const struct elf *elf, const struct cuda_scan *scan)
{
    unsigned major = scan->copies.count ? scan->copies.items[0].major : 0;
    const char *needed;
    for (size_t i = 0; !major && (needed = elf_dynamic_string(elf, DT_NEEDED, i)); i++)
        major = runtime_major_of_soname(needed);
    return major ?: NEWEST_MAJOR;
}

static bool has_target(const struct loaded_object *object)
{
    VEC_EACH (target, &targets)
        if ((*target)->object.elf.segments == object->elf.segments)
            return true;
    return false;
}

static void examine(const struct loaded_object *object, enum concurrent_calls calls)
{
    const char *file = *object->name ? object->name : "/proc/self/exe";
    struct cuda_scan scan = cuda_scan_object(&object->elf, file, runtime_face);
    VEC_EACH (copy, &scan.copies) {
        SCOPED_TEXT path = loader_path_of(object);
        add_runtime(object, path, copy, calls);
    }
    if (scan.exports.count)
        add_library(object, scan.library, FOUND_BY_EXPORT, &scan.exports, calls);
    VEC_EACH (copy, &scan.static_copies)
        add_library(object, copy->sonames[runtime_major_of(&object->elf, &scan) >= 13],
                    FOUND_BY_SYMTAB, &copy->entries, calls);
    struct diag diag;
    if (scan.refused.count)
        add_or_explain(patch_target_for_unsupported(object, &scan.refused, &diag), object, &diag,
                       calls);
    bool seeks_driver = scan.may_have_unknown_runtime || scan.needs_gpu || scan.static_library ||
                        is_rtc_library(object);
    struct patch_target *watch = seeks_driver ? patch_target_for_dlopen(object) : NULL;
    if (watch)
        add(watch, calls);
    cuda_scan_free(&scan);
    rtc_library_wrap(object);
    static_compilers_wrap(object, calls);
    go_exit_divert(object);
    quirks_at_load(object->name);
}

/* Even while unpatched we must log what a new object registers, or the emulation would lack those
 * kernels after a later accel_patch_cuda(). */
static void hook_shared_runtimes(void)
{
    VEC_EACH (target, &targets)
        if ((*target)->shared)
            apply(*target, PATCH_HOOKS, CONCURRENT_CALLS_POSSIBLE);
}

static void drop_unloaded(const loaded_objects *objects)
{
    for (size_t i = targets.count; i-- > 0;) {
        struct patch_target *target = targets.items[i];
        if (!patch_target_is_loaded(target, objects)) {
            VEC_REMOVE(&targets, target);
            registration_forget(&target->registration);
            patch_target_destroy(target);
        }
    }
}

void patch_table_update(enum concurrent_calls calls)
{
    static struct loader_counts before;
    struct loader_counts now = loader_counts();
    if (busy || (now.loaded == before.loaded && now.unloaded == before.unloaded))
        return;
    busy++;
    loaded_objects objects = loader_objects();
    drop_unloaded(&objects);

    /* New objects are at the end of the list. If some of them have been unloaded again, a few old
     * objects are scanned a second time, which is harmless. */
    bool registers_with_shared = false;
    for (size_t i = objects.count - MIN(now.loaded - before.loaded, objects.count);
         i < objects.count; i++) {
        const struct loaded_object *object = &objects.items[i];
        if (!has_target(object))
            examine(object, calls);
        registers_with_shared |= registration_active_side() == SIDE_REAL &&
                                 elf_import_slot(&object->elf, "__cudaRegisterFatBinary");
    }
    if (registers_with_shared)
        hook_shared_runtimes();
    VEC_FREE(&objects);
    before = now;
    busy--;
}

bool patch_table_is_in_runtime(const struct loaded_object *object, const void *code)
{
    VEC_EACH (each, &targets) {
        const struct patch_target *target = *each;
        if (target->object.elf.segments == object->elf.segments &&
            target->registration.functions[SIDE_REAL][CALL_FAT_BINARY] &&
            code >= (void *)target->sites[0].address &&
            code <= (void *)target->sites[target->count - 1].address)
            return true;
    }
    return false;
}

size_t patch_table_list(struct accel_symbol *symbols, size_t capacity)
{
    size_t count = 0;
    VEC_EACH (target, &targets) {
        for (size_t i = 0; i < (*target)->count; i++, count++) {
            if (count < capacity) {
                symbols[count] = (*target)->symbols[i];
                symbols[count].replaced = (*target)->sites[i].replaced;
            }
        }
    }
    return count;
}
