/* accel-run --inspect: says whether a program will run, without running it, by checking the CUDA
 * runtimes, libraries and calls that it and its shared libraries use. */
#include "tools/commands/inspect.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "arch/machine_code.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/detect/runtime_version.h"
#include "interpose/detect/search_paths.h"
#include "shim/core.h"
#include "tools/commands/commands.h"
#include "tools/commands/needed_libraries.h"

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
static void mark_calls(const struct elf *elf, const Elf64_Phdr *segment,
                       const entry_points *entries, bool *called)
{
    const unsigned char *code = elf_at(elf, segment->p_vaddr, segment->p_filesz);
    uint64_t first = entries->items[0].address, last = VEC_LAST(entries).address;
    for (size_t size = 1; code && size <= segment->p_filesz; size++) {
        uint64_t end = segment->p_vaddr + size;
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
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].p_type == PT_LOAD && (elf->segments[i].p_flags & PF_X))
            mark_calls(elf, &elf->segments[i], &copy->entries, called);
    for (size_t i = 0; face && i < copy->entries.count; i++)
        if (called[i])
            check_call(inspection, face, copy->entries.items[i].name);
    free(called);
}

/* Shared libraries. */

struct import_check {
    struct inspection *inspection;
    const struct face *face;
    VEC(const char *) seen;
};

static bool check_import(const struct elf_import *import, void *context)
{
    struct import_check *check = context;
    if (!face_find(check->face, import->name)) /* other libraries export names of the same form */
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
        if (check.face)
            elf_find_import(elf, check_import, &check);
    }
    VEC_FREE(&check.seen);
}

static void inspect_object(struct inspection *inspection, const struct elf *elf, const char *path)
{
    struct cuda_scan scan = cuda_scan_object(elf, path, accel_core.runtime_face);
    VEC_EACH (copy, &scan.copies) {
        if (copy->method == FOUND_BY_EXPORT)
            inspect_fact(inspection, "runtime", "this is CUDA %u's shared runtime", copy->major);
        else
            inspect_static_runtime(inspection, elf, copy);
    }
    if (scan.may_have_unknown_runtime && cuda_scan_confirms_runtime(elf))
        INSPECT_OBSTACLE(inspection,
                         "the layout of its stripped static runtime; " UNKNOWN_RUNTIME_ADVICE);
    if (scan.static_library)
        INSPECT_OBSTACLE(inspection, "a shared library: %s", scan.static_library->reason);
    cuda_scan_free(&scan);

    inspect_imports(inspection, elf);
    inspect_device_code(inspection, elf);
}

static bool open_object(const char *path, struct mapped_file *file, struct elf *elf,
                        struct diag *diag)
{
    return file_map(path, file) ? elf_open(elf, file->data, file->size, diag)
                                : diag_fail(diag, "%m");
}

static void inspect_library(const char *soname, const char *path, void *context)
{
    struct inspection *inspection = context;
    if (library_needs_gpu(soname) || accel_core.library_face(soname) ||
        (path && runtime_major_of_soname(soname)))
        return; /* already reported under the object that needs it */
    struct mapped_file file = {0};
    struct elf elf;
    struct diag diag;
    inspection->unannounced = path ? path : soname;
    if (!path)
        INSPECT_OBSTACLE(inspection, "this library, which the loader does not find");
    else if (!open_object(path, &file, &elf, &diag))
        INSPECT_OBSTACLE(inspection, "a readable library: %s", diag.text);
    else
        inspect_object(inspection, &elf, path);
    file_unmap(&file);
}

static void inspect_program(struct inspection *inspection, const struct elf *elf, const char *path)
{
    inspection->unannounced = path;
    inspect_object(inspection, elf, path);
    bool dynamic = elf_dynamic_string(elf, DT_NEEDED, 0);
    if (dynamic && !needed_libraries_each(path, inspect_library, inspection)) {
        inspection->unannounced = path;
        INSPECT_OBSTACLE(inspection, "its libraries, which the loader could not list");
    }

    struct stat status;
    inspection->unannounced = path;
    if (inspection->facts && !dynamic)
        INSPECT_OBSTACLE(inspection,
                         "a way in: it is statically linked, so nothing can be preloaded");
    if (inspection->facts && stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        INSPECT_OBSTACLE(inspection,
                         "a way in: it is setuid or setgid, so nothing can be preloaded");
}

int tool_inspect(const char *name)
{
    SCOPED_TEXT command =
        !strchr(name, '/') && access(name, F_OK) != 0 ? path_of_command(name) : NULL;
    const char *path = command ? command : name;
    struct mapped_file file = {0};
    struct elf elf;
    struct diag diag;
    if (!open_object(path, &file, &elf, &diag) ||
        (!elf.segment_count && !diag_fail(&diag, "an object file, which must be linked first"))) {
        log_message("cannot inspect %s: %s", path, diag.text);
        return TOOL_FAILED;
    }

    struct inspection inspection = {0};
    inspect_program(&inspection, &elf, path);
    file_unmap(&file);
    if (inspection.obstacles)
        printf("%s will not run, unless it never comes to what is lacking\n", path);
    else if (inspection.facts)
        printf("%s will run\n", path);
    else
        printf("%s links no CUDA; inspect any library that it loads with dlopen\n", path);
    return inspection.obstacles ? TOOL_NO : TOOL_YES;
}
