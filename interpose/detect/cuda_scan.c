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

/* Every release has about 400. Far fewer are a program's own wrappers. */
enum { MIN_ENTRY_POINTS = 200 };

struct search {
    const struct elf *elf;
    struct survey *survey;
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
    entry_points entries = entry_points_among(&symbols, &search->survey->strings);
    if (entries.count)
        VEC_PUSH(&search->survey->copies,
                 (struct runtime_copy){METHOD_EXPORT, major, NULL, entries});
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

static bool is_found(const struct survey *survey, const entry_points *entries)
{
    VEC_EACH (copy, &survey->copies)
        if (copy->entries.items[0].address == entries->items[0].address)
            return true;
    return false;
}

static void add_copies_of(const struct layout *layout, const struct search *search)
{
    struct survey *survey = search->survey;
    for (uint64_t start = 0; layout_find(layout, search->elf, &start); start++) {
        entry_points entries = {0};
        VEC_EACH (entry, &layout->entries)
            VEC_PUSH(&entries, (struct entry_point){entry->name, start + entry->address});
        if (!entries.count || is_found(survey, &entries) ||
            !all_start_functions(&entries, search->elf)) {
            VEC_FREE(&entries);
            continue;
        }
        const char *release =
            arena_string(&survey->strings, layout->release, strlen(layout->release));
        VEC_PUSH(&survey->copies, (struct runtime_copy){METHOD_LAYOUT, release_major(&entries),
                                                        *release ? release : NULL, entries});
    }
}

static void try_layout_file(const char *path, const struct search *search)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    struct layout layout = {0};
    struct diag diag;
    bool sound = layout_read_header(&layout, file, &diag);
    if (sound && layout_find(&layout, search->elf, &(uint64_t){0})) {
        sound = layout_read_entries(&layout, file, &search->survey->strings, &diag);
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
    return search->survey->copies.count;
}

static bool try_archive(const char *path, void *context)
{
    const struct search *search = context;
    struct mapped_file archive;
    if (!file_map(path, &archive))
        return false;
    struct layout layout = {0};
    struct diag diag;
    if (layout_learn(&layout, archive.data, archive.size, &search->survey->strings, &diag))
        add_copies_of(&layout, search);
    VEC_FREE(&layout.entries);
    file_unmap(&archive);
    return search->survey->copies.count;
}

/* Static runtimes, by name. */

/* Takes a run of names that may have some of the program's own at either end. */
static void add_named_copy(struct survey *survey, const entry_points *run,
                           const struct face *(*face_of)(unsigned major))
{
    if (run->count < MIN_ENTRY_POINTS)
        return;
    unsigned major = release_major(run);
    const struct face *face = face_of(major);
    size_t first = 0, end = run->count;
    while (face && first < end && !face_find(face, run->items[first].name))
        first++;
    while (face && first < end && !face_find(face, run->items[end - 1].name))
        end--;

    entry_points entries = {0};
    for (size_t i = first; i < end; i++)
        VEC_PUSH(&entries, run->items[i]);
    if (entries.count)
        VEC_PUSH(&survey->copies, (struct runtime_copy){METHOD_SYMTAB, major, NULL, entries});
}

/* A name that comes round again starts another copy. */
static void find_in_symtab(const struct elf *file, struct survey *survey,
                           const struct face *(*face)(unsigned major))
{
    struct elf_symbols symbols = elf_symtab(file);
    entry_points all = entry_points_among(&symbols, &survey->strings), run = {0};
    struct names seen = {0};
    VEC_EACH (entry, &all) {
        if (names_get(&seen, slice_of(entry->name))) {
            add_named_copy(survey, &run, face);
            run.count = 0;
            names_free(&seen);
        }
        names_set(&seen, slice_of(entry->name), entry);
        VEC_PUSH(&run, *entry);
    }
    add_named_copy(survey, &run, face);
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

/* The object with its sections, or NULL. A loaded one has none, so its file is mapped. */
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
        find_in_symtab(file_of(search), search->survey, face);
    return search->survey->copies.count;
}

static void find_static_library(struct search *search)
{
    struct survey *survey = search->survey;
    if (may_hold_static_library(search->elf) && file_of(search))
        survey->static_library =
            refusals_in_file(&survey->refused, file_of(search), &survey->strings);
}

/* Every static runtime imports these, whatever the linker discards, and little else imports them
 * all. This is the only question that most objects are asked. */
static bool has_imports_of_runtime(const struct elf *elf)
{
    return elf_import_slot(elf, "dlvsym") && elf_import_slot(elf, "mkfifo") &&
           elf_import_slot(elf, "shm_open");
}

struct survey survey_object(const struct elf *elf, const char *path,
                            const struct face *(*face)(unsigned major))
{
    const char *soname = elf_dynamic_string(elf, DT_SONAME, 0);
    struct survey survey = {.needs_gpu = soname && library_needs_gpu(soname)};
    struct search search = {elf, &survey, .path = path};
    if (soname && library_prefix(soname)) {
        struct elf_symbols symbols = elf_dynsym(elf);
        survey.library = soname;
        survey.needs_gpu = has_imports_of_runtime(elf);
        survey.exports =
            entry_points_with_prefix(&symbols, library_prefix(soname), &survey.strings);
        return survey;
    }
    if (soname && refusals_in_shared_library(&survey.refused, elf, soname, &survey.strings))
        return survey;
    if (find_exports(&search, soname))
        return survey;
    if (has_imports_of_runtime(elf))
        survey.suspect = !find_by_stored_layouts(&search) && !find_by_name(&search, face) &&
                         !paths_in_toolkits("libcudart_static.a", try_archive, &search);
    if (!survey.needs_gpu)
        find_static_library(&search);
    file_unmap(&search.mapping);
    return survey;
}

void survey_free(struct survey *survey)
{
    VEC_EACH (copy, &survey->copies)
        VEC_FREE(&copy->entries);
    VEC_FREE(&survey->copies);
    VEC_FREE(&survey->exports);
    VEC_FREE(&survey->refused);
    arena_free(&survey->strings);
}

const struct refused_library *survey_static_library(const struct elf *elf, const char *path)
{
    struct survey survey = {0};
    struct search search = {elf, &survey, .path = path};
    find_static_library(&search);
    file_unmap(&search.mapping);
    survey_free(&survey);
    return survey.static_library;
}

bool survey_confirms_suspect(const struct elf *elf)
{
    static const char evidence[] = "cudaErrorInsufficientDriver"; /* for cudaGetErrorName */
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
        "libcuda.",    "libcublas",  "libcudnn",  "libcudss",    "libcufft",
        "libcufile",   "libcupti",   "libcurand", "libcusolver", "libcusparse",
        "libcutensor", "libnccl",    "libnpp",    "libnvblas",   "libnvcuvid",
        "libnvinfer",  "libnvidia-", "libnvjpeg", "libnvshmem",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(soname, prefixes[i]))
            return !library_prefix(soname);
    return false;
}
