/* Reads each kernel's register count, and whether it ends at once, from the attributes in a
 * cubin's .nv.info sections. */
#include "engine/fatbin/register_counts.h"

#include <stdlib.h>

#include "engine/fatbin/elf_file.h"
#include "engine/fatbin/fatbin.h"
#include "engine/fatbin/format.h"

enum {
    SECTION_INFO = SHT_LOPROC,
    FORMAT_SIZED = 4,
    ATTRIBUTE_EXITS = 0x1c,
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

/* `exits` are the offsets at which the function that the section describes can end. */
static void note_exits(const struct elf_file *file, size_t index, struct slice exits,
                       struct register_counts *counts)
{
    static const char prefix[] = ".nv.info.";
    static const uint32_t of_empty_kernel = 16;
    struct slice names, name;
    size_t start = section_at(file, index).sh_name + strlen(prefix);
    if (exits.length != sizeof of_empty_kernel ||
        memcmp(exits.start, &of_empty_kernel, exits.length) != 0 ||
        !section_contents(file, file->header.e_shstrndx, &names) || start >= names.length)
        return;
    name.length = strnlen(names.start + start, names.length - start);
    name.start = arena_string(&counts->names, names.start + start, name.length);
    names_set(&counts->ending_at_once, name, counts);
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
        if (attribute.kind == ATTRIBUTE_EXITS && cut(list, at, attribute.value, &bytes))
            note_exits(file, index, bytes, counts);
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
    for (size_t i = 0; i < file.header.e_shnum; i++)
        if (section_at(&file, i).sh_type == SECTION_INFO)
            read_attributes(&file, i, counts);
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
    names_free(&counts->ending_at_once);
    arena_free(&counts->names);
}

unsigned register_count_of(const struct register_counts *counts, const char *kernel)
{
    return (unsigned)(uintptr_t)names_get(&counts->by_kernel, slice_of(kernel));
}

/* ptxas records four registers for an empty kernel. From sm_80 on, any store takes more. A kernel
 * that only traps has four too, but no exit. */
bool is_recorded_as_empty(const struct register_counts *counts, const char *kernel)
{
    enum { EMPTY_KERNEL_REGISTERS = 4 };
    return counts->arch >= 80 && register_count_of(counts, kernel) == EMPTY_KERNEL_REGISTERS &&
           names_get(&counts->ending_at_once, slice_of(kernel));
}
