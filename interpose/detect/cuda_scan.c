/* Finds CUDA runtimes in an ELF object: a shared runtime by its exports, and a static one by a
 * stored layout, by its symbol table, or by a layout learned from a toolkit on this machine. */
#include "interpose/detect/cuda_scan.h"

#include <dirent.h>

#include "base/file.h"
#include "base/log.h"
#include "base/names.h"
#include "base/text.h"
#include "interpose/detect/runtime_layout.h"
#include "interpose/detect/runtime_version.h"
#include "interpose/detect/search_paths.h"
#include "shim/libraries.h"

/* Every release has about 400 entry points. A much smaller set is a program's own wrappers. */
enum { MIN_ENTRY_POINTS = 200 };

struct search {
    const struct elf *elf;
    struct cuda_scan *scan;
    const char *path;
    struct mapped_file mapping;
    struct elf file;
    bool file_matches;
};

/* Shared runtimes. */

unsigned runtime_major_of_soname(const char *soname)
{
    if (!starts_with(soname, "libcudart.") && !starts_with(soname, "libcudart-"))
        return 0;
    const char *version = strstr(soname, ".so.");
    return version ? (unsigned)strtoul(version + strlen(".so."), NULL, 10) : 0;
}

static bool find_exports(const struct search *search, const char *soname)
{
    unsigned major = soname ? runtime_major_of_soname(soname) : 0;
    if (!major)
        return false;
    struct elf_symbols symbols = elf_dynsym(search->elf);
    entry_points entries = entry_points_among(&symbols, &search->scan->strings);
    if (entries.count)
        VEC_PUSH(&search->scan->copies,
                 (struct runtime_copy){FOUND_BY_EXPORT, major, NULL, entries});
    return true;
}

/* Static runtimes, by layout. */

static bool all_start_functions(const entry_points *entries, const struct elf *elf)
{
    struct elf_functions functions = elf_functions(elf);
    size_t matched = 0;
    for (size_t i = 0; i < functions.count && matched < entries->count; i++)
        matched += functions.origin + functions.items[i].start == entries->items[matched].address;
    return matched == entries->count;
}

static bool is_found(const struct cuda_scan *scan, const entry_points *entries)
{
    VEC_EACH (copy, &scan->copies)
        if (copy->entries.items[0].address == entries->items[0].address)
            return true;
    return false;
}

static void add_copies_of(const struct runtime_layout *layout, const struct search *search)
{
    struct cuda_scan *scan = search->scan;
    for (uint64_t start = 0; layout_find(layout, search->elf, &start); start++) {
        entry_points entries = {0};
        VEC_EACH (entry, &layout->entries)
            VEC_PUSH(&entries, (struct entry_point){entry->name, start + entry->address});
        if (!entries.count || is_found(scan, &entries) ||
            !all_start_functions(&entries, search->elf)) {
            VEC_FREE(&entries);
            continue;
        }
        const char *release =
            arena_string(&scan->strings, layout->release, strlen(layout->release));
        VEC_PUSH(&scan->copies,
                 (struct runtime_copy){FOUND_BY_LAYOUT, runtime_major_version(&entries),
                                       *release ? release : NULL, entries});
    }
}

static void try_layout_file(const char *path, const struct search *search)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    struct runtime_layout layout = {0};
    struct diag diag;
    bool sound = layout_read_header(&layout, file, &diag);
    if (sound && layout_find(&layout, search->elf, &(uint64_t){0})) {
        sound = layout_read_entries(&layout, file, &search->scan->strings, &diag);
        if (sound)
            add_copies_of(&layout, search);
    }
    if (!sound)
        log_message("ignoring %s: %s", path, diag.text);
    VEC_FREE(&layout.entries);
    fclose(file);
}

static int is_layout_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcmp(suffix, LAYOUT_SUFFIX) == 0;
}

static void try_layout_directory(const char *directory, const struct search *search)
{
    struct dirent **files = NULL;
    int count = directory ? scandir(directory, &files, is_layout_file, versionsort) : 0;
    for (int i = 0; i < count; i++) {
        SCOPED_TEXT path = text_format("%s/%s", directory, files[i]->d_name);
        try_layout_file(path, search);
        free(files[i]);
    }
    free(files);
}

static bool find_by_stored_layouts(const struct search *search)
{
    SCOPED_TEXT shipped = path_beside_us("layouts");
    SCOPED_TEXT learned = layout_user_directory();
    try_layout_directory(shipped, search);
    try_layout_directory(learned, search);
    return search->scan->copies.count;
}

static bool try_archive(const char *path, void *context)
{
    const struct search *search = context;
    struct mapped_file archive;
    if (!file_map(path, &archive))
        return false;
    struct runtime_layout layout = {0};
    struct diag diag;
    if (layout_learn(&layout, archive.data, archive.size, &search->scan->strings, &diag))
        add_copies_of(&layout, search);
    VEC_FREE(&layout.entries);
    file_unmap(&archive);
    return search->scan->copies.count;
}

/* Static runtimes, by name. */

entry_points entry_points_of_face(const entry_points *entries, const struct face *face)
{
    size_t first = 0, end = entries->count;
    while (first < end && !face_find(face, entries->items[first].name))
        first++;
    while (first < end && !face_find(face, entries->items[end - 1].name))
        end--;
    return (entry_points){.items = entries->items + first, .count = end - first};
}

/* `run` is a sequence of cudaX functions, which may have some of the program's own at either
 * end. */
static void add_named_copy(struct cuda_scan *scan, const entry_points *run,
                           const struct face *(*face_of)(unsigned major))
{
    if (run->count < MIN_ENTRY_POINTS)
        return;
    unsigned major = runtime_major_version(run);
    const struct face *face = face_of(major);
    entry_points own = face ? entry_points_of_face(run, face) : *run, entries = {0};
    VEC_EACH (entry, &own)
        VEC_PUSH(&entries, *entry);
    if (entries.count)
        VEC_PUSH(&scan->copies, (struct runtime_copy){FOUND_BY_SYMTAB, major, NULL, entries});
}

/* An object can hold several copies of the runtime. A name that repeats starts another copy. */
static void find_in_symtab(const struct elf *file, struct cuda_scan *scan,
                           const struct face *(*face)(unsigned major))
{
    struct elf_symbols symbols = elf_symtab(file);
    entry_points all = entry_points_among(&symbols, &scan->strings), run = {0};
    struct names seen = {0};
    VEC_EACH (entry, &all) {
        if (names_get(&seen, slice_of(entry->name))) {
            add_named_copy(scan, &run, face);
            run.count = 0;
            names_free(&seen);
        }
        names_set(&seen, slice_of(entry->name), entry);
        VEC_PUSH(&run, *entry);
    }
    add_named_copy(scan, &run, face);
    names_free(&seen);
    VEC_FREE(&run);
    VEC_FREE(&all);
}

/* The file at a path may have been replaced since it was loaded. */
static bool is_file_of(const struct elf *file, const struct elf *loaded)
{
    struct elf_functions ours = elf_functions(loaded), its = elf_functions(file);
    return file->segment_count == loaded->segment_count && ours.count == its.count &&
           memcmp(file->segments, loaded->segments, file->segment_count * sizeof(Elf64_Phdr)) ==
               0 &&
           (!ours.count || memcmp(ours.items, its.items, ours.count * sizeof *ours.items) == 0);
}

/* Returns the object with its sections, or NULL. A loaded object has none, so its file is
 * mapped. */
static const struct elf *file_of(struct search *search)
{
    if (search->elf->file)
        return search->elf;
    if (!search->mapping.data && file_map(search->path, &search->mapping))
        search->file_matches = elf_open(&search->file, search->mapping.data, search->mapping.size,
                                        &(struct diag){0}) &&
                               is_file_of(&search->file, search->elf);
    return search->file_matches ? &search->file : NULL;
}

static bool find_by_name(struct search *search, const struct face *(*face)(unsigned major))
{
    if (file_of(search))
        find_in_symtab(file_of(search), search->scan, face);
    return search->scan->copies.count;
}

static void find_static_library(struct search *search)
{
    struct cuda_scan *scan = search->scan;
    if (may_hold_static_library(search->elf) && file_of(search))
        scan->static_library =
            static_libraries_find(file_of(search), &scan->static_copies,
                                  &scan->static_library_is_stripped, &scan->strings);
}

/* Every static runtime imports these three functions, whatever the linker discards, and little else
 * imports them all. Most objects are dismissed by this cheap test. */
static bool has_imports_of_runtime(const struct elf *elf)
{
    return elf_import_slot(elf, "dlvsym") && elf_import_slot(elf, "mkfifo") &&
           elf_import_slot(elf, "shm_open");
}

struct cuda_scan cuda_scan_object(const struct elf *elf, const char *path,
                                  const struct face *(*face)(unsigned major))
{
    const char *soname = elf_dynamic_string(elf, DT_SONAME, 0);
    struct cuda_scan scan = {.needs_gpu = soname && library_needs_gpu(soname)};
    struct search search = {elf, &scan, .path = path};
    if (soname && library_prefix(soname)) {
        struct elf_symbols symbols = elf_dynsym(elf);
        scan.library = soname;
        scan.needs_gpu = has_imports_of_runtime(elf);
        scan.exports = entry_points_with_prefix(&symbols, library_prefix(soname), &scan.strings);
        return scan;
    }
    if (soname && unsupported_in_shared_library(&scan.refused, elf, soname, &scan.strings))
        return scan;
    if (find_exports(&search, soname))
        return scan;
    if (has_imports_of_runtime(elf))
        scan.may_have_unknown_runtime =
            !find_by_stored_layouts(&search) && !find_by_name(&search, face) &&
            !paths_in_toolkits("libcudart_static.a", try_archive, &search);
    if (!scan.needs_gpu)
        find_static_library(&search);
    file_unmap(&search.mapping);
    return scan;
}

void cuda_scan_free(struct cuda_scan *scan)
{
    VEC_EACH (copy, &scan->copies)
        VEC_FREE(&copy->entries);
    VEC_FREE(&scan->copies);
    VEC_EACH (copy, &scan->static_copies)
        VEC_FREE(&copy->entries);
    VEC_FREE(&scan->static_copies);
    VEC_FREE(&scan->exports);
    VEC_FREE(&scan->refused);
    arena_free(&scan->strings);
}

const struct static_library *cuda_scan_static_library(const struct elf *elf, const char *path)
{
    struct cuda_scan scan = {0};
    struct search search = {elf, &scan, .path = path};
    find_static_library(&search);
    file_unmap(&search.mapping);
    cuda_scan_free(&scan);
    return scan.static_library;
}

bool cuda_scan_confirms_runtime(const struct elf *elf)
{
    static const char evidence[] = "cudaErrorInsufficientDriver"; /* a string of cudaGetErrorName */
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++) {
        const void *bytes = s->p_type == PT_LOAD ? elf_at(elf, s->p_vaddr, s->p_filesz) : NULL;
        if (bytes && memmem(bytes, s->p_filesz, evidence, sizeof evidence))
            return true;
    }
    return false;
}

const char *library_prefix(const char *wanted)
{
#define MATCH_PREFIX(table, soname, prefix) \
    if (strcmp(wanted, soname) == 0)        \
        return prefix;
    LIBRARIES(MATCH_PREFIX)
    return NULL;
}

bool library_needs_gpu(const char *soname)
{
    static const char *const prefixes[] = {
        "libcuda.",   "libcublas",  "libcudnn",     "libcudss",    "libcufft",      "libcufile",
        "libcupti",   "libcurand",  "libcusolver",  "libcusparse", "libcustatevec", "libcutensor",
        "libnccl",    "libnpp",     "libnvblas",    "libnvcuvid",  "libnvinfer",    "libnvidia-",
        "libnvjpeg.", "libnvjpeg-", "libnvjpeg2k.", "libnvshmem",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(soname, prefixes[i]))
            return !library_prefix(soname);
    return false;
}
