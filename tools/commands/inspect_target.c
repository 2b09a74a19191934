/* Takes a name for a file or folder, else for a program on PATH, else for a Python package. */
#include "tools/commands/inspect_target.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/names.h"
#include "base/text.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/detect/search_paths.h"
#include "tools/commands/child_output.h"
#include "tools/commands/needed_libraries.h"

struct search {
    struct inspect_target *target;
    struct names real_paths; /* of the objects */
    size_t needer;           /* the object whose libraries are being listed */
};

static bool open_object(const char *path, struct elf *elf, struct diag *diag)
{
    struct mapped_file file;
    if (!file_map(path, &file))
        return diag_fail(diag, "%m");
    if (elf_open(elf, file.data, file.size, diag) &&
        (elf->segment_count || diag_fail(diag, "an object file, which must be linked first")))
        return true;
    file_unmap(&file);
    return false;
}

/* Such a library is reported under each object that needs it. */
static bool is_nvidias(const char *soname)
{
    return library_needs_gpu(soname) || library_prefix(soname) || runtime_major_of_soname(soname);
}

static bool add_object(struct search *search, const char *path, struct diag *diag)
{
    char *real_path = realpath(path, NULL);
    if (!real_path)
        return diag_fail(diag, "%m");
    struct elf elf;
    bool is_known = names_get(&search->real_paths, slice_of(real_path));
    if (is_known || !open_object(path, &elf, diag)) {
        free(real_path);
        return is_known;
    }
    names_set(&search->real_paths, slice_of(real_path), real_path);
    VEC_PUSH(&search->target->objects, (struct inspected_object){xstrdup(path), .elf = elf});
    return true;
}

static void add_needed(const char *soname, const char *path, void *context)
{
    struct search *search = context;
    bool is_lacking = is_nvidias(soname) ? !path && runtime_major_of_soname(soname)
                                         : !path || !add_object(search, path, &(struct diag){0});
    if (is_lacking)
        VEC_PUSH(&search->target->objects.items[search->needer].missing, xstrdup(soname));
}

static void add_all_needed(struct search *search)
{
    for (size_t named = search->target->objects.count; search->needer < named; search->needer++) {
        const struct inspected_object *object = &search->target->objects.items[search->needer];
        if (elf_dynamic_string(&object->elf, DT_NEEDED, 0) &&
            !needed_libraries_each(object->path, add_needed, search))
            search->target->objects.items[search->needer].is_unlisted = true;
    }
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Adds the file, or the programs and libraries under the folder. A link to a folder is followed
 * only at the top, since it may lead out to the whole system. */
static void add_tree(char *path, void *context)
{
    FTS *tree =
        fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));)
        if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
            !is_nvidias(basename(entry->fts_path)))
            add_object(context, entry->fts_path, &(struct diag){0});
    if (tree)
        fts_close(tree);
}

static bool add_python_package(struct search *search, char *name)
{
    SCOPED_TEXT lister = path_beside_us("list-package-files");
    return child_output_each_line((char *[]){"python3", lister, name, NULL}, environ, add_tree,
                                  search);
}

static bool add_named(struct search *search, char *name, struct diag *diag)
{
    struct stat status;
    bool exists = stat(name, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        add_tree(name, search);
        return access(name, R_OK | X_OK) == 0 || diag_fail(diag, "%m");
    }
    if (exists || strchr(name, '/'))
        return search->target->is_one_file = add_object(search, name, diag);

    /* A package may have a command of its own name, which is a script. */
    char *command = path_of_command(name);
    diag_fail(diag, "No such file, command or package of python3");
    if (!command || !add_object(search, command, diag)) {
        free(command);
        return add_python_package(search, name);
    }
    search->target->name = command;
    return search->target->is_one_file = true;
}

bool inspect_target_open(struct inspect_target *target, const char *name, struct diag *diag)
{
    *target = (struct inspect_target){.name = name};
    struct search search = {.target = target};
    if (!add_named(&search, (char *)name, diag))
        return false;
    add_all_needed(&search);
    return true;
}

bool inspect_target_has_library(const struct inspect_target *target, const char *soname)
{
    VEC_EACH (object, &target->objects)
        if (strcmp(elf_dynamic_string(&object->elf, DT_SONAME, 0) ?: basename(object->path),
                   soname) == 0)
            return true;
    return false;
}
