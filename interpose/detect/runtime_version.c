/* Infers a CUDA runtime's version from which functions it has or, for releases that added no
 * function, from its build ID. */
#include "interpose/detect/runtime_version.h"

#include <endian.h>

#include "base/file.h"
#include "interpose/detect/search_paths.h"

/* The only release of CUDA 11 whose interface we know. */
enum { CUDA_11_VERSION = 11080 };

/* A function that each release added, in order. Within a major version, none is ever removed. */
static const struct {
    const char *function;
    unsigned version;
} additions[] = {
    {"cudaGetKernel", 12010},
    {"cudaGraphAddNode", 12020},
    {"cudaFuncGetName", 12030},
    {"cudaFuncGetParamInfo", 12040},
    {"cudaGetDriverEntryPointByVersion", 12050},
    {"cudaLibraryLoadData", 12080},
    {"cudaDeviceGetDevResource", 13010},
    {"cudaFuncGetParamCount", 13020},
    {"cudaStreamBeginRecaptureToGraph", 13030},
    {"cudaMemGetLocationInfo", 13040},
};

/* The shared runtimes of the releases that added no function, by the start of their build IDs. */
static const struct {
    uint64_t build_id;
    unsigned version;
} builds[] = {
    {0xe9bf7b6b846058e3, 12060}, /* 12.6.37 */
    {0xb7ce3f669ad1f15a, 12060}, /* 12.6.68 */
    {0x2f1de3bc846e107a, 12060}, /* 12.6.77 */
    {0x321322a90e5bde02, 12090}, /* 12.9.37 */
    {0xdee4b68d7f29b160, 12090}, /* 12.9.79 */
    {0xc2a2b516796b80b1, 13050}, /* 13.5.37 */
    {0x321b93224c43aacd, 13050}, /* 13.5.76 */
};

/* The functions that CUDA 13 deprecates. A runtime that lacks one is of a later major version. */
static const char *const deprecated_in_13[] = {
    "cudaDeviceGetSharedMemConfig", "cudaDeviceSetSharedMemConfig",
    "cudaFuncSetSharedMemConfig",   "cudaGetDriverEntryPoint",
    "cudaMemcpyArrayToArray",       "cudaMemcpyFromArray",
    "cudaMemcpyFromArrayAsync",     "cudaMemcpyToArray",
    "cudaMemcpyToArrayAsync",
};

static bool has(const entry_points *entries, const char *name)
{
    VEC_EACH (entry, entries)
        if (strcmp(entry->name, name) == 0)
            return true;
    return false;
}

unsigned runtime_major_version(const entry_points *entries)
{
    if (has(entries, "__cudaRegisterTexture"))
        return 11;
    if (has(entries, "cudaThreadSynchronize"))
        return 12;
    for (size_t i = 0; i < COUNT_OF(deprecated_in_13); i++)
        if (!has(entries, deprecated_in_13[i]))
            return NEWEST_MAJOR + 1;
    return 13;
}

static unsigned version_by_functions(unsigned major, const entry_points *entries)
{
    unsigned version = major == 11 ? CUDA_11_VERSION : major * 1000;
    for (size_t i = 0; i < COUNT_OF(additions); i++)
        if (additions[i].version / 1000 == major && has(entries, additions[i].function))
            version = additions[i].version;
    return version;
}

unsigned runtime_version_of_static(unsigned major, const entry_points *entries, const char *name)
{
    char *rest;
    if (name && strtoul(name, &rest, 10) == major && *rest == '.')
        return major * 1000 + (unsigned)strtoul(rest + 1, NULL, 10) * 10;
    return version_by_functions(major, entries);
}

/* The first eight bytes of the object's build ID, or 0. */
static uint64_t build_id_of(const struct elf *elf)
{
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++) {
        struct {
            Elf64_Nhdr header;
            char owner[4];
            uint64_t start;
        } note;
        for (uint64_t at = 0; s->p_type == PT_NOTE && at + sizeof note <= s->p_filesz;) {
            const void *bytes = elf_at(elf, s->p_vaddr + at, sizeof note);
            if (!bytes)
                break;
            memcpy(&note, bytes, sizeof note);
            if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, "GNU", 4) == 0)
                return be64toh(note.start);
            at += sizeof note.header + align_up(note.header.n_namesz, 4) +
                  align_up(note.header.n_descsz, 4);
        }
    }
    return 0;
}

static unsigned version_of_nvidias(unsigned major, const struct elf *elf)
{
    uint64_t build_id = build_id_of(elf);
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        if (builds[i].build_id == build_id && builds[i].version / 1000 == major)
            return builds[i].version;

    struct arena names = {0};
    struct elf_symbols symbols = elf_dynsym(elf);
    entry_points entries = entry_points_among(&symbols, &names);
    unsigned version = version_by_functions(major, &entries);
    VEC_FREE(&entries);
    arena_free(&names);
    return version;
}

static bool is_stand_in(const struct elf *elf)
{
    return elf_exports(elf, "accel_private_stand_in");
}

struct displaced {
    unsigned major, version;
};

static bool read_unless_stand_in(const char *path, void *context)
{
    struct displaced *displaced = context;
    struct mapped_file file;
    struct elf elf;
    if (!file_map(path, &file))
        return false;
    if (elf_open(&elf, file.data, file.size, &(struct diag){0}) && !is_stand_in(&elf))
        displaced->version = version_of_nvidias(displaced->major, &elf);
    file_unmap(&file);
    return displaced->version;
}

unsigned runtime_version_of_shared(unsigned major, const struct elf *elf)
{
    if (major == 11 || !is_stand_in(elf))
        return version_of_nvidias(major, elf);
    struct displaced displaced = {major, 0};
    paths_as_loader(elf_dynamic_string(elf, DT_SONAME, 0), read_unless_stand_in, &displaced);
    return displaced.version;
}
