#include "interpose/detect/unsupported_libraries.h"

#include "interpose/rewrite/rewrite.h"

static const struct refused_library shared_libraries[] = {
    {"libcudss.", "cudss", "accel-run has no cuDSS", .result = 4},
    {"libcufile.", "cuFile", "accel-run has no cuFile", .result = 5007},
    {"libcusparseLt.", "cusparseLt", "accel-run has no cuSPARSELt", .result = 10},
    {"libcutensor", "cutensor", "accel-run has no cuTENSOR", .result = 15},
    {"libnvshmem_host.", "nvshmem", "accel-run has no NVSHMEM", .result = 3},
};

static const struct refused_library static_libraries[] = {
    {"CUBLASLT_NVTX_LEVEL", "cublas", "cuBLAS is linked statically; link it with -lcublas",
     .result = 15, .looks_early = true},
    {"CUFFT_USE_64_BIT_KERNELS", "cufft", "cuFFT is linked statically; link it with -lcufft",
     .result = 16},
};

/* A program may have helpers of its own, such as cublas_check. Only NVSHMEM spells that way. */
static bool is_function_of(const struct refused_library *library, const char *name)
{
    if (!starts_with(name, library->prefix) || strchr(name, '.'))
        return false;
    char next = name[strlen(library->prefix)];
    return (next >= 'A' && next <= 'Z') || starts_with(name, "nvshmem");
}

/* What needs no GPU, and what the libraries call as they are loaded and unloaded. */
static bool is_harmless(const char *name)
{
    static const char *const parts[] = {
        "Version",   "GetProperty",   "GetError", "GetStatusName", "GetStatusString", "Logger",
        "LtCtxInit", "LtShutdownCtx", "_version", "_info_get",     "_init_status",    "_debug_",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* A few functions give a pointer or a count in place of a code. */
static long result_of(const struct refused_library *library, const char *name)
{
    static const char *const pointers[] = {"nvshmem_malloc", "nvshmem_calloc", "nvshmem_align",
                                           "nvshmem_ptr", "nvshmemx_mc_ptr"};
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        if (strcmp(name, pointers[i]) == 0)
            return 0;
    bool counts = strcmp(name, "cuFileRead") == 0 || strcmp(name, "cuFileWrite") == 0;
    return counts ? -library->result : library->result;
}

static int by_address(const void *a, const void *b)
{
    const struct refusal *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

static void add_functions(refusals *found, const struct refused_library *library,
                          struct elf_symbols symbols, struct arena *names)
{
    for (const Elf64_Sym *symbol = symbols.items; symbol < symbols.items + symbols.count;
         symbol++) {
        const char *name = elf_symbol_name(&symbols, symbol);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_size >= JUMP_SIZE && is_function_of(library, name) && !is_harmless(name))
            VEC_PUSH(found,
                     (struct refusal){symbol->st_value, arena_string(names, name, strlen(name)),
                                      library->reason, result_of(library, name)});
    }
    if (!found->count)
        return;

    /* A function may have several names. */
    qsort(found->items, found->count, sizeof *found->items, by_address);
    size_t kept = 1;
    for (size_t i = 1; i < found->count; i++)
        if (found->items[i].address >= found->items[kept - 1].address + JUMP_SIZE)
            found->items[kept++] = found->items[i];
    found->count = kept;
}

bool refusals_in_shared_library(refusals *found, const struct elf *elf, const char *soname,
                                struct arena *names)
{
    for (size_t i = 0; i < COUNT_OF(shared_libraries); i++) {
        if (starts_with(soname, shared_libraries[i].mark)) {
            add_functions(found, &shared_libraries[i], elf_dynsym(elf), names);
            return true;
        }
    }
    return false;
}

static bool section_holds(const struct elf *file, const char *name, const char *text)
{
    const Elf64_Shdr *section = elf_section_named(file, name);
    const void *bytes = section ? elf_section_data(file, section) : NULL;
    return bytes && memmem(bytes, section->sh_size, text, strlen(text) + 1);
}

const struct refused_library *refusals_in_file(refusals *found, const struct elf *file,
                                               struct arena *names)
{
    const struct refused_library *first = NULL;
    for (size_t i = 0; i < COUNT_OF(static_libraries); i++) {
        const struct refused_library *library = &static_libraries[i];
        if (!section_holds(file, ".rodata", library->mark) &&
            !section_holds(file, ".lrodata", library->mark))
            continue;
        first = first ? first : library;
        add_functions(found, library, elf_symtab(file), names);
    }
    return first;
}

bool may_hold_static_library(const struct elf *elf)
{
    return elf_import_slot(elf, "nftw") && elf_import_slot(elf, "sem_timedwait") &&
           elf_import_slot(elf, "dlopen");
}
