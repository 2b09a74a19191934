/* accel-run --inspect: says whether a program will run, without running it, by checking the CUDA
 * runtimes, libraries and calls that it and its shared libraries use. */
#include "tools/commands/inspect.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "arch/machine_code.h"
#include "base/log.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/detect/runtime_version.h"
#include "shim/core.h"
#include "shim/libraries.h"
#include "tools/commands/commands.h"

void inspect_fact(struct inspection *inspection, const char *topic, const char *format, ...)
{
    if (inspection->unannounced)
        printf("%s\n", inspection->unannounced);
    inspection->unannounced = NULL;
    inspection->facts++;
    printf("  %-9s", topic);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

static const struct face *require_face(struct inspection *inspection, unsigned major)
{
    const struct face *face = accel_core.runtime_face(major);
    if (major > NEWEST_MAJOR)
        INSPECT_OBSTACLE(inspection, "CUDA %u, which is newer than this accel-run", major);
    else if (!face)
        INSPECT_OBSTACLE(inspection, "CUDA %u, which this accel-run was built without", major);
    return face;
}

static void check_call(struct inspection *inspection, const struct face *face, const char *name)
{
    const struct face_entry *entry = face_find(face, name);
    if (!entry || !entry->implemented)
        INSPECT_OBSTACLE(inspection, "the call %s", name);
}

/* A static runtime is linked whole, so only the functions that other code refers to are checked. */

static int by_address(const void *address, const void *entry)
{
    uint64_t left = *(const uint64_t *)address,
             right = ((const struct entry_point *)entry)->address;
    return (left > right) - (left < right);
}

/* Looks for calls, jumps and address loads at every byte of the host's code. A match may not be
 * a real instruction, but would then hardly ever point exactly at an entry point. */
static void mark_calls(const struct elf *elf, const Elf64_Shdr *section,
                       const entry_points *entries, bool *called)
{
    const unsigned char *code = elf_section_data(elf, section);
    uint64_t first = entries->items[0].address, last = VEC_LAST(entries).address;
    for (size_t size = 1; code && size <= section->sh_size; size++) {
        uint64_t end = section->sh_addr + size;
        int64_t distance;
        if (!arch_decode_reference(code, size, &distance) || (end >= first && end <= last))
            continue;
        const struct entry_point *entry = bsearch(&(uint64_t){end + distance}, entries->items,
                                                  entries->count, sizeof *entry, by_address);
        if (entry)
            called[entry - entries->items] = true;
    }
}

static void inspect_static_runtime(struct inspection *inspection, const struct elf *elf,
                                   const struct runtime_copy *copy)
{
    inspect_fact(inspection, "runtime", "CUDA %u, static%s%s%s", copy->major,
                 elf_symtab(elf).count ? "" : ", stripped", copy->release ? ", release " : "",
                 copy->release ? copy->release : "");
    const struct face *face = require_face(inspection, copy->major);
    bool *called = xcalloc(copy->entries.count, sizeof *called);
    const Elf64_Shdr *section; /* an executable segment may hold the fatbins too */
    for (size_t i = 0; (section = elf_section(elf, i)); i++)
        if (section->sh_flags & SHF_EXECINSTR)
            mark_calls(elf, section, &copy->entries, called);
    for (size_t i = 0; face && i < copy->entries.count; i++)
        if (called[i])
            check_call(inspection, face, copy->entries.items[i].name);
    free(called);
}

/* Shared libraries. */

struct import_check {
    struct inspection *inspection;
    const struct face *face;
    const char *prefixes; /* of the library's names, if the face does not list them all */
    VEC(const char *) seen;
};

static bool check_import(const struct elf_import *import, void *context)
{
    struct import_check *check = context;
    /* A prefix alone does not tell in general, since other libraries export similar names. */
    if (!face_find(check->face, import->name) &&
        !(check->prefixes && has_api_prefix(import->name, check->prefixes)))
        return false;
    VEC_EACH (name, &check->seen)
        if (strcmp(*name, import->name) == 0)
            return false;
    check_call(check->inspection, check->face, *VEC_PUSH(&check->seen, import->name));
    return false;
}

/* Reports a needed library, and returns the face that would serve it, or NULL. */
static const struct face *inspect_needed(struct inspection *inspection, const char *soname)
{
    unsigned major = runtime_major_of_soname(soname);
    if (major) {
        inspect_fact(inspection, "runtime", "CUDA %u, shared (%s)", major, soname);
        return require_face(inspection, major);
    }
    const struct face *face = accel_core.library_face(soname);
    if (face)
        inspect_fact(inspection, "library", "%s, which accel-run stands in for", soname);
    else if (library_needs_gpu(soname))
        INSPECT_OBSTACLE(inspection, "the library %s, which accel-run does not stand in for",
                         soname);
    return face;
}

static void inspect_imports(struct inspection *inspection, const struct elf *elf)
{
    struct import_check check = {.inspection = inspection};
    const char *soname;
    for (size_t i = 0; (soname = elf_dynamic_string(elf, DT_NEEDED, i)); i++) {
        check.face = inspect_needed(inspection, soname);
        check.prefixes = strstr(PARTLY_LISTED_SONAMES, soname) ? library_prefix(soname) : NULL;
        if (check.face)
            elf_find_import(elf, check_import, &check);
    }
    VEC_FREE(&check.seen);
}

static void inspect_runtimes(struct inspection *inspection, const struct inspected_object *object)
{
    struct cuda_scan scan = cuda_scan_object(&object->elf, object->path, accel_core.runtime_face);
    VEC_EACH (copy, &scan.copies) {
        if (copy->method == FOUND_BY_EXPORT)
            inspect_fact(inspection, "runtime", "this is CUDA %u's shared runtime", copy->major);
        else
            inspect_static_runtime(inspection, &object->elf, copy);
    }
    if (scan.may_have_unknown_runtime && cuda_scan_confirms_runtime(&object->elf))
        INSPECT_OBSTACLE(inspection,
                         "the layout of its stripped static runtime; " UNKNOWN_RUNTIME_ADVICE);
    if (scan.static_library_is_stripped)
        INSPECT_OBSTACLE(inspection, "the names of functions: %s", scan.static_library->reason);
    cuda_scan_free(&scan);
}

/* A package may load its own libraries by their paths, before those that need them. */
static void inspect_missing(struct inspection *inspection, const struct inspect_target *target,
                            const struct inspected_object *object)
{
    size_t before = inspection->obstacles;
    VEC_EACH (soname, &object->missing)
        if (target->is_one_file || !inspect_target_has_library(target, *soname))
            INSPECT_OBSTACLE(inspection, "the library %s, which the loader does not find", *soname);
    if (object->is_unlisted)
        INSPECT_OBSTACLE(inspection, "its libraries, which the loader could not list");
    inspection->cannot_start |= target->is_one_file && inspection->obstacles > before;
}

static void inspect_way_in(struct inspection *inspection, const struct inspected_object *program)
{
    struct stat status;
    size_t before = inspection->obstacles;
    inspection->unannounced = program->path;
    bool is_library = ((const Elf64_Ehdr *)program->elf.file)->e_entry == 0;
    if (!is_library && !elf_dynamic_string(&program->elf, DT_NEEDED, 0))
        INSPECT_OBSTACLE(inspection,
                         "a way in: it is statically linked, so nothing can be preloaded");
    if (stat(program->path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        INSPECT_OBSTACLE(inspection,
                         "a way in: it is setuid or setgid, so nothing can be preloaded");
    inspection->cannot_start |= inspection->obstacles > before;
}

static const char *verdict(const struct inspection *inspection)
{
    if (inspection->cannot_start)
        return "will not run";
    if (inspection->lacking_kernels > inspection->sound_kernels && !inspection->has_cpu_kernels)
        return "will not run, unless it launches none of the kernels that are lacking";
    if (inspection->obstacles)
        return "will run only if it never comes to what is lacking";
    return inspection->facts ? "will run"
                             : "links no CUDA; inspect any library that it loads with dlopen";
}

int tool_inspect(const char *name, bool is_full)
{
    struct inspect_target target;
    struct diag diag;
    if (!inspect_target_open(&target, name, &diag)) {
        log_message("cannot inspect %s: %s", name, diag.text);
        return TOOL_FAILED;
    }

    struct inspection inspection = {.is_full = is_full};
    inspect_survey_code(&inspection, &target);
    VEC_EACH (object, &target.objects) {
        inspection.unannounced = object->path;
        inspect_runtimes(&inspection, object);
        inspect_imports(&inspection, &object->elf);
        inspect_device_code(&inspection, object);
        /* Among many files, one that has nothing to do with CUDA is not our concern. */
        if (target.is_one_file || !inspection.unannounced)
            inspect_missing(&inspection, &target, object);
    }
    if (target.is_one_file && inspection.facts)
        inspect_way_in(&inspection, &target.objects.items[0]);
    if (inspection.has_sampled)
        puts("Only a sample of the kernels was loaded; --inspect-full loads them all.");
    printf("%s %s\n", target.name, verdict(&inspection));
    return inspection.obstacles ? TOOL_NO : TOOL_YES;
}
