/* A fuzz target for the ELF readers: programs and libraries as --inspect reads them, and archives
 * as --learn does. */
#include "interpose/detect/cuda_scan.h"
#include "interpose/detect/runtime_layout.h"
#include "tests/fuzz/fuzz.h"

static bool read_import(const struct elf_import *import, void *length)
{
    *(size_t *)length += strlen(import->name);
    return false;
}

static size_t read_symbols(struct elf_symbols symbols)
{
    size_t length = 0;
    for (size_t i = 0; i < symbols.count; i++)
        length += strlen(elf_symbol_name(&symbols, &symbols.items[i]));
    return length;
}

static void read_object(const struct elf *elf)
{
    static volatile size_t sink;
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = elf_section(elf, i)); i++)
        touch(elf_section_data(elf, section), section->sh_size);
    touch(elf_section_named(elf, ".nv_fatbin"), sizeof *section);

    size_t length = read_symbols(elf_symtab(elf)) + read_symbols(elf_dynsym(elf));
    const char *needed;
    for (size_t i = 0; (needed = elf_dynamic_string(elf, DT_NEEDED, i)); i++)
        length += strlen(needed);
    elf_find_import(elf, read_import, &length);
    sink = length + cuda_scan_confirms_runtime(elf);

    struct elf_functions functions = elf_functions(elf);
    touch(functions.items, functions.count * sizeof *functions.items);
    struct runtime_layout layout = {.function_count = 2, .last_function = 16, .code_size = 16};
    layout_find(&layout, elf, &(uint64_t){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct diag diag;
    struct elf elf;
    if (elf_open(&elf, data, size, &diag))
        read_object(&elf);

    struct runtime_layout layout = {0};
    struct arena names = {0};
    layout_learn(&layout, data, size, &names, &diag);
    VEC_FREE(&layout.entries);
    arena_free(&names);
    return 0;
}
