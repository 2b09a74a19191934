/* Reads each kernel's register count from the attributes in a cubin's .nv.info section. */
#include "engine/fatbin/register_counts.h"

#include <stdlib.h>

#include "engine/fatbin/elf_file.h"
#include "engine/fatbin/fatbin.h"
#include "engine/fatbin/format.h"

enum {
    SECTION_INFO = SHT_LOPROC,
    FORMAT_SIZED = 4,
    ATTRIBUTE_REGISTERS = 0x2f,
    MAX_REGISTERS = 255
};

/* The section is a list of attributes. In the sized format, `value` bytes follow each. */
struct cubin_attribute {
    uint8_t format, kind;
    uint16_t value;
};

struct count {
    uint32_t symbol, registers;
};

static bool find_name(const struct elf_file *file, size_t table, uint32_t index, struct slice *name)
{
    struct slice symbols, bytes, strings;
    Elf64_Sym symbol;
    if (!section_contents(file, table, &symbols) ||
        !cut(symbols, index * sizeof symbol, sizeof symbol, &bytes) ||
        !section_contents(file, section_at(file, table).sh_link, &strings))
        return false;
    memcpy(&symbol, bytes.start, sizeof symbol);
    if (symbol.st_name >= strings.length)
        return false;
    name->start = strings.start + symbol.st_name;
    name->length = strnlen(name->start, strings.length - symbol.st_name);
    return true;
}

static void read_attributes(const struct elf_file *file, size_t index,
                            struct register_counts *counts)
{
    struct slice list, bytes, name;
    struct cubin_attribute attribute;
    struct count count;
    if (!section_contents(file, index, &list))
        return;
    for (size_t at = 0; cut(list, at, sizeof attribute, &bytes);) {
        memcpy(&attribute, bytes.start, sizeof attribute);
        at += sizeof attribute;
        if (attribute.format != FORMAT_SIZED)
            continue;
        if (attribute.kind == ATTRIBUTE_REGISTERS && cut(list, at, sizeof count, &bytes)) {
            memcpy(&count, bytes.start, sizeof count);
            if (count.registers <= MAX_REGISTERS &&
                find_name(file, section_at(file, index).sh_link, count.symbol, &name)) {
                name.start = arena_string(&counts->names, name.start, name.length);
                names_set(&counts->by_kernel, name, (void *)(uintptr_t)count.registers);
            }
        }
        at += attribute.value;
    }
}

static void read_cubin(struct slice cubin, struct register_counts *counts)
{
    struct elf_file file;
    if (!open_elf(cubin, &file) || file.header.e_machine != EM_CUDA)
        return;
    for (size_t i = 0; i < file.header.e_shnum; i++) {
        Elf64_Shdr section = section_at(&file, i);
        /* The other sections of this type each describe one function, which they name in
         * sh_info. */
        if (section.sh_type == SECTION_INFO && !section.sh_info)
            read_attributes(&file, i, counts);
    }
}

static void read_fatbin(const struct fatbin *fatbin, unsigned capability,
                        struct register_counts *counts)
{
    struct fatbin_entry ptx = {0}, for_device = {0}, of_ptx = {0};
    fatbin_choose_ptx(fatbin, capability, &ptx);
    counts->has_jit_limit = ptx.options.length && memmem(ptx.options.start, ptx.options.length,
                                                         "maxrregcount", strlen("maxrregcount"));
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
        if (entry.kind != FATBIN_CUBIN)
            continue;
        if (fatbin_runs_on(&entry, capability) && entry.arch > for_device.arch)
            for_device = entry;
        if (entry.arch == ptx.arch)
            of_ptx = entry;
    }
    counts->are_for_device = for_device.kind;
    counts->arch = for_device.arch;
    const struct fatbin_entry *chosen = for_device.kind ? &for_device : &of_ptx;
    char *cubin = chosen->kind ? fatbin_read_ptx(chosen, &(struct diag){0}) : NULL;
    if (cubin)
        read_cubin((struct slice){cubin, chosen->uncompressed_size}, counts);
    free(cubin);
}

void register_counts_read(struct slice code, unsigned capability, struct register_counts *counts)
{
    struct fatbin fatbin;
    /* For linked code, the wrapper's `fatbin` is the linker's output, whose counts include
     * callees. */
    if (code.length == SIZE_UNKNOWN && has_magic(code, FATBIN_WRAPPER_MAGIC))
        code.start = ((const struct fatbin_wrapper *)code.start)->fatbin;
    if (!has_magic(code, FATBIN_MAGIC)) {
        counts->are_for_device = true;
        read_cubin(code, counts);
    } else if (fatbin_open(&fatbin, code.start, code.length, &(struct diag){0})) {
        read_fatbin(&fatbin, capability, counts);
    }
}

void register_counts_free(struct register_counts *counts)
{
    names_free(&counts->by_kernel);
    arena_free(&counts->names);
}

unsigned register_count_of(const struct register_counts *counts, const char *kernel)
{
    return (unsigned)(uintptr_t)names_get(&counts->by_kernel, slice_of(kernel));
}
