/* The table of NVIDIA's libraries that cannot be emulated, and the rules for which of their
 * functions must fail and with what result. */
#include "interpose/detect/unsupported_libraries.h"

#include "arch/machine_code.h"

struct unsupported_library {
    const char *mark;   /* the start of its soname */
    const char *prefix; /* of its functions */
    const char *reason;
    long result; /* its own code for "not supported" */
};

static const struct unsupported_library shared_libraries[] = {
    {"libcudss.", "cudss", "accel-run has no cuDSS", .result = 4},
    {"libcusparseLt.", "cusparseLt", "accel-run has no cuSPARSELt", .result = 10},
    {"libcustatevec.", "custatevec", "accel-run has no cuStateVec", .result = 7},
    {"libcutensor", "cutensor", "accel-run has no cuTENSOR", .result = 15},
    {"libnvshmem_host.", "nvshmem", "accel-run has no NVSHMEM", .result = 3},
};

/* The prefix must be followed by a capital, because a program may have helpers of its own such as
 * cublas_check. Only NVSHMEM names its functions in that style. */
static bool is_function_of(const struct unsupported_library *library, const char *name)
{
    if (!starts_with(name, library->prefix) || strchr(name, '.'))
        return false;
    char next = name[strlen(library->prefix)];
    return (next >= 'A' && next <= 'Z') || starts_with(name, "nvshmem");
}

/* Functions that need no GPU. */
static bool is_harmless(const char *name)
{
    static const char *const parts[] = {
        "Version", "GetProperty", "GetError",  "GetStatusName", "GetStatusString",
        "Logger",  "_version",    "_info_get", "_init_status",  "_debug_",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* A few functions return a pointer, not an error code. */
static long result_of(const struct unsupported_library *library, const char *name)
{
    static const char *const pointers[] = {"nvshmem_malloc", "nvshmem_calloc", "nvshmem_align",
                                           "nvshmem_ptr", "nvshmemx_mc_ptr"};
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        if (strcmp(name, pointers[i]) == 0)
            return 0;
    return library->result;
}

static int by_address(const void *a, const void *b)
{
    const struct unsupported_function *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

static void add_functions(unsupported_functions *found, const struct unsupported_library *library,
                          struct elf_symbols symbols, struct arena *names)
{
    for (const Elf64_Sym *symbol = symbols.items; symbol < symbols.items + symbols.count;
         symbol++) {
        const char *name = elf_symbol_name(&symbols, symbol);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_size >= ARCH_JUMP_BYTES && is_function_of(library, name) &&
            !is_harmless(name))
            VEC_PUSH(found, (struct unsupported_function){
                                symbol->st_value, arena_string(names, name, strlen(name)),
                                library->reason, result_of(library, name)});
    }
    if (!found->count)
        return;

    /* A function may have several names; keep one. */
    qsort(found->items, found->count, sizeof *found->items, by_address);
    size_t kept = 1;
    for (size_t i = 1; i < found->count; i++)
        if (found->items[i].address >= found->items[kept - 1].address + ARCH_JUMP_BYTES)
            found->items[kept++] = found->items[i];
    found->count = kept;
}

bool unsupported_in_shared_library(unsupported_functions *found, const struct elf *elf,
                                   const char *soname, struct arena *names)
{
    for (size_t i = 0; i < COUNT_OF(shared_libraries); i++) {
        if (starts_with(soname, shared_libraries[i].mark)) {
            add_functions(found, &shared_libraries[i], elf_dynsym(elf), names);
            return true;
        }
    }
    return false;
}
