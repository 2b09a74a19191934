/* Picks a CUDA library's API functions out of an ELF symbol table by the form of their names. */
#include "interpose/detect/entry_points.h"

bool has_api_prefix(const char *name, const char *prefixes)
{
    if (starts_with(name, "__"))
        name += 2;
    for (const char *prefix = prefixes; *prefix;) {
        size_t length = strcspn(prefix, " ");
        if (strncmp(name, prefix, length) == 0 && name[length] >= 'A' && name[length] <= 'Z')
            return !strchr(name, '.');
        prefix += length + (prefix[length] == ' ');
    }
    return false;
}

bool is_runtime_name(const char *name)
{
    return has_api_prefix(name, "cuda");
}

static int by_address(const void *a, const void *b)
{
    const struct entry_point *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

entry_points entry_points_with_prefix(const struct elf_symbols *symbols, const char *prefix,
                                      struct arena *names)
{
    entry_points entries = {0};
    for (size_t i = 0; i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_symbol_name(symbols, symbol);
        if (has_api_prefix(name, prefix))
            VEC_PUSH(&entries, (struct entry_point){arena_string(names, name, strlen(name)),
                                                    symbol->st_value});
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, by_address);
    return entries;
}

entry_points entry_points_among(const struct elf_symbols *symbols, struct arena *names)
{
    return entry_points_with_prefix(symbols, "cuda", names);
}
