/* The table of NVIDIA's static libraries that a face can take over. */
#include "interpose/detect/static_libraries.h"

#define STRIPPED(name, flag) \
    name " is linked statically and stripped; keep the file's symbols, or link it with " flag

static const struct static_library cublas = {"CUBLASLT_NVTX_LEVEL", STRIPPED("cuBLAS", "-lcublas"),
                                             .opens_driver_at_load = true};
static const struct static_library cufft = {"CUFFT_USE_64_BIT_KERNELS",
                                            .reason = STRIPPED("cuFFT", "-lcufft")};

static const struct part {
    const struct static_library *library;
    const char *prefix, *except; /* of its functions */
    const char *sonames[2];
} parts[] = {
    {&cublas, "cublas", "cublasLt", {"libcublas.so.12", "libcublas.so.13"}},
    {&cublas, "cublasLt", NULL, {"libcublasLt.so.12", "libcublasLt.so.13"}},
    {&cufft, "cufft", NULL, {"libcufft.so.11", "libcufft.so.12"}},
};

bool may_hold_static_library(const struct elf *elf)
{
    return elf_import_slot(elf, "nftw") && elf_import_slot(elf, "sem_timedwait") &&
           elf_import_slot(elf, "dlopen");
}

/* cuBLAS calls these as it is loaded and unloaded, and they need no GPU. */
static bool is_for_loading(const char *name)
{
    return strcmp(name, "cublasLtCtxInit") == 0 || strcmp(name, "cublasLtShutdownCtx") == 0;
}

/* A stripped shared library may still export the functions. */
static entry_points functions_of(const struct part *part, const struct elf *file,
                                 struct arena *names)
{
    struct elf_symbols symbols = elf_symtab(file);
    if (!symbols.count)
        symbols = elf_dynsym(file);
    entry_points entries = entry_points_with_prefix(&symbols, part->prefix, names);
    size_t kept = 0;
    VEC_EACH (entry, &entries)
        if (!is_for_loading(entry->name) &&
            !(part->except && starts_with(entry->name, part->except)))
            entries.items[kept++] = *entry;
    entries.count = kept;
    return entries;
}

/* Returns false if the file names none of the library's functions. */
static bool add_copies(const struct static_library *library, const struct elf *file,
                       static_copies *copies, struct arena *names)
{
    size_t before = copies->count;
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
        if (part->library != library)
            continue;
        entry_points entries = functions_of(part, file, names);
        if (entries.count)
            VEC_PUSH(copies, (struct static_copy){{part->sonames[0], part->sonames[1]}, entries});
        else
            VEC_FREE(&entries);
    }
    return copies->count > before;
}

const struct static_library *static_libraries_find(const struct elf *file, static_copies *copies,
                                                   bool *is_stripped, struct arena *names)
{
    const struct static_library *const libraries[] = {&cublas, &cufft};
    const struct static_library *first = NULL, *stripped = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (!elf_section_has_string(file, ".rodata", libraries[i]->mark) &&
            !elf_section_has_string(file, ".lrodata", libraries[i]->mark))
            continue;
        first = first ?: libraries[i];
        if (!add_copies(libraries[i], file, copies, names))
            stripped = stripped ?: libraries[i];
    }
    *is_stripped = stripped;
    return stripped ?: first;
}
