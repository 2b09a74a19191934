#include "interpose/patch_table.h"

#include "base/log.h"
#include "base/run/options.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "interpose/detect/runtime_version.h"
#include "interpose/go_exit.h"
#include "interpose/nvrtc_hooks.h"

static VEC(struct target *) targets;

/* Whatever we load while busy with the table is found by the next update. */
static unsigned busy;

static bool cover(struct target *target, enum coverage coverage, enum traffic traffic)
{
    struct diag diag;
    if (target_cover(target, coverage, traffic, &diag))
        return true;
    return work_not_done(false, "cannot patch %s: %s", target->symbols[0].object, diag.text);
}

bool table_cover(enum coverage coverage)
{
    bool covered = true;
    for (size_t i = 0; i < targets.count; i++) {
        size_t index = coverage == COVER_ALL ? i : targets.count - 1 - i;
        covered &= cover(targets.items[index], coverage, TRAFFIC_POSSIBLE);
    }
    return covered;
}

void table_lift_hooks(void)
{
    table_update(TRAFFIC_POSSIBLE); /* a target may have been unloaded */
    busy++;
    VEC_EACH (target, &targets)
        target_lift_hooks(*target, true);
}

void table_restore_hooks(void)
{
    VEC_EACH (target, &targets)
        target_lift_hooks(*target, false);
    busy--;
}

static const struct face *runtime_face(unsigned major)
{
    const struct core *core = loader_core();
    return core ? core->runtime_face(major) : NULL;
}

static void add(struct target *target, enum traffic traffic)
{
    VEC_PUSH(&targets, target);
    if (registry_side() == SIDE_EMULATED)
        cover(target, COVER_ALL, traffic);
    else
        cover(target, target->shared ? COVER_NOTHING : COVER_HOOKS, traffic);
}

static unsigned version_of(const struct loaded_object *object, const struct runtime_copy *copy)
{
    return copy->method == METHOD_EXPORT
               ? release_of_shared(copy->major, &object->elf)
               : release_of_static(copy->major, &copy->entries, copy->release);
}

static void add_runtime(const struct loaded_object *object, const char *path,
                        const struct runtime_copy *copy, enum traffic traffic)
{
    struct diag diag;
    const struct face *face = runtime_face(copy->major);
    struct target *target = NULL;
    if (face)
        target = target_for_runtime(object, copy, version_of(object, copy), face, &diag);
    else if (copy->major > NEWEST_MAJOR)
        diag_fail(&diag, "this accel-run knows no major version after %d", NEWEST_MAJOR);
    else
        diag_fail(&diag, "this installation lacks the code for it");
    if (target) {
        add(target, traffic);
        if (options()->trace)
            log_message("found CUDA %u%s%s in %s: %zu functions, by %s", copy->major,
                        copy->release ? ", release " : "", copy->release ? copy->release : "", path,
                        target->count, target->symbols[0].method);
    } else {
        SCOPED_TEXT message = text_format("cannot take over the CUDA %u runtime in %s: %s",
                                          copy->major, path, diag.text);
        if (registry_side() == SIDE_EMULATED)
            work_not_done(0, "%s", message);
        else
            log_message("%s", message);
    }
}

static void add_or_explain(struct target *target, const struct loaded_object *object,
                           const struct diag *diag, enum traffic traffic)
{
    if (target) {
        add(target, traffic);
    } else if (registry_side() == SIDE_EMULATED) {
        SCOPED_TEXT path = loader_path_of(object);
        work_not_done(0, "cannot take over %s: %s", path, diag->text);
    }
}

/* Our stand-in, the toolkit's stub and NVIDIA's own are all taken over, as a shared runtime is. */
static void add_library(const struct loaded_object *object, const struct survey *survey,
                        enum traffic traffic)
{
    const struct core *core = loader_core();
    if (!core)
        return;
    const struct face *face = core->library_face(survey->library);
    struct runtime_copy copy = {METHOD_EXPORT, face->major, NULL, survey->exports};
    struct diag diag;
    unsigned version = (unsigned)strtoul(strrchr(survey->library, '.') + 1, NULL, 10);
    add_or_explain(target_for_runtime(object, &copy, version, face, &diag), object, &diag, traffic);
}

static bool has_target(const struct loaded_object *object)
{
    VEC_EACH (target, &targets)
        if ((*target)->object.elf.segments == object->elf.segments)
            return true;
    return false;
}

static void examine(const struct loaded_object *object, enum traffic traffic)
{
    const char *file = *object->name ? object->name : "/proc/self/exe";
    struct survey survey = survey_object(&object->elf, file, runtime_face);
    VEC_EACH (copy, &survey.copies) {
        SCOPED_TEXT path = loader_path_of(object);
        add_runtime(object, path, copy, traffic);
    }
    if (survey.exports.count)
        add_library(object, &survey, traffic);
    struct diag diag;
    if (survey.refused.count)
        add_or_explain(target_for_refusing(object, &survey.refused, &diag), object, &diag, traffic);
    bool seeks_driver =
        survey.suspect || survey.needs_gpu || survey.static_library || is_compiler(object);
    struct target *watch = seeks_driver ? target_for_watching(object) : NULL;
    if (watch)
        add(watch, traffic);
    survey_free(&survey);
    compilers_wrap(object);
    go_exit_divert(object);
}

/* Even unpatched, we must hear what a new object registers, or a later patch would lack it. */
static void hook_shared_runtimes(void)
{
    VEC_EACH (target, &targets)
        if ((*target)->shared)
            cover(*target, COVER_HOOKS, TRAFFIC_POSSIBLE);
}

static void drop_unloaded(const loaded_objects *objects)
{
    for (size_t i = targets.count; i-- > 0;) {
        struct target *target = targets.items[i];
        if (!target_is_loaded(target, objects)) {
            VEC_REMOVE(&targets, target);
            registry_forget(&target->registrar);
            target_destroy(target);
        }
    }
}

void table_update(enum traffic traffic)
{
    static struct loader_counts before;
    struct loader_counts now = loader_counts();
    if (busy || (now.loaded == before.loaded && now.unloaded == before.unloaded))
        return;
    busy++;
    loaded_objects objects = loader_objects();
    drop_unloaded(&objects);

    /* New objects are at the end. If some have gone again, a few old ones get a second look. */
    bool registers_with_shared = false;
    for (size_t i = objects.count - MIN(now.loaded - before.loaded, objects.count);
         i < objects.count; i++) {
        const struct loaded_object *object = &objects.items[i];
        if (!has_target(object))
            examine(object, traffic);
        registers_with_shared |= registry_side() == SIDE_REAL &&
                                 elf_import_slot(&object->elf, "__cudaRegisterFatBinary");
    }
    if (registers_with_shared)
        hook_shared_runtimes();
    VEC_FREE(&objects);
    before = now;
    busy--;
}

size_t table_list(struct accel_symbol *symbols, size_t capacity)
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
