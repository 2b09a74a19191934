/* A bounds-checked ELF reader: segments, sections, dynamic entries, symbols, imports and the unwind
 * table. It needs neither libelf nor the heap, because it is preloaded into every process. */
#include "interpose/detect/elf_reader.h"

#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"

static const void *file_at(const struct elf *elf, uint64_t offset, uint64_t size)
{
    return elf->file && range_fits(offset, size, elf->file_size) ? elf->file + offset : NULL;
}

static const void *if_aligned(const void *pointer, size_t alignment)
{
    return (uintptr_t)pointer % alignment == 0 ? pointer : NULL;
}

#define FILE_ARRAY(elf, offset, type, count)                                          \
    ((const type *)if_aligned(file_at(elf, offset, (uint64_t)(count) * sizeof(type)), \
                              _Alignof(type)))
#define ARRAY_AT(elf, address, type, count)                                           \
    ((const type *)if_aligned(elf_at(elf, address, (uint64_t)(count) * sizeof(type)), \
                              _Alignof(type)))

bool elf_open(struct elf *elf, const void *file, size_t size, struct diag *diag)
{
    *elf = (struct elf){.file = file, .file_size = size};
    if (size < SELFMAG || memcmp(file, ELFMAG, SELFMAG) != 0)
        return diag_fail(diag, "not an ELF file");
    const Elf64_Ehdr *header = FILE_ARRAY(elf, 0, Elf64_Ehdr, 1);
    if (header &&
        (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE))
        return diag_fail(diag, "not built for " ARCH_NAME);
    if (!header || !(elf->segments = FILE_ARRAY(elf, header->e_phoff, Elf64_Phdr, header->e_phnum)))
        return diag_fail(diag, "the ELF file is cut short or damaged");
    elf->segment_count = header->e_phnum;
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++)
        if (s->p_type == PT_LOAD && s->p_filesz && !file_at(elf, s->p_offset, s->p_filesz))
            return diag_fail(diag, "the ELF file is cut short or damaged");
    return true;
}

const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    return NULL;
}

const void *elf_at(const struct elf *elf, uint64_t address, uint64_t size)
{
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++) {
        uint64_t offset = address - s->p_vaddr;
        if (s->p_type == PT_LOAD && (s->p_flags & PF_R) && range_fits(offset, size, s->p_filesz))
            return elf->file ? file_at(elf, s->p_offset + offset, size)
                             : (const void *)(elf->bias + address);
    }
    return NULL;
}

int elf_protection_at(const struct elf *elf, uint64_t address)
{
    /* only its whole pages are read-only */
    const Elf64_Phdr *sealed = elf_segment(elf, PT_GNU_RELRO);
    if (sealed && address >= sealed->p_vaddr &&
        align_up(address + 1, (size_t)getpagesize()) <= sealed->p_vaddr + sealed->p_memsz)
        return PROT_READ;
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++)
        if (s->p_type == PT_LOAD && address - s->p_vaddr < s->p_memsz)
            return PROT_READ | (s->p_flags & PF_W ? PROT_WRITE : 0) |
                   (s->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_NONE;
}

const Elf64_Shdr *elf_section(const struct elf *elf, size_t index)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf->file;
    if (!header || index >= header->e_shnum)
        return NULL;
    return FILE_ARRAY(elf, header->e_shoff + index * sizeof(Elf64_Shdr), Elf64_Shdr, 1);
}

const void *elf_section_data(const struct elf *elf, const Elf64_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return NULL;
    return file_at(elf, section->sh_offset, section->sh_size);
}

static struct elf_symbols with_strings(const char *strings, size_t size)
{
    bool terminated = strings && size && !strings[size - 1];
    return (struct elf_symbols){.strings = strings, .strings_size = terminated ? size : 0};
}

static struct elf_symbols section_strings(const struct elf *elf, size_t index)
{
    const Elf64_Shdr *section = elf_section(elf, index);
    return with_strings(elf_section_data(elf, section), section ? section->sh_size : 0);
}

static const char *string_at(const struct elf_symbols *table, uint64_t offset)
{
    return offset < table->strings_size ? table->strings + offset : "";
}

const Elf64_Shdr *elf_section_named(const struct elf *elf, const char *name)
{
    if (!elf->file)
        return NULL;
    struct elf_symbols names = section_strings(elf, ((const Elf64_Ehdr *)elf->file)->e_shstrndx);
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = elf_section(elf, i)); i++)
        if (strcmp(string_at(&names, section->sh_name), name) == 0)
            break;
    return section;
}

bool elf_section_has_string(const struct elf *elf, const char *section_name, const char *text)
{
    const Elf64_Shdr *section = elf_section_named(elf, section_name);
    const void *bytes = elf_section_data(elf, section);
    return bytes && memmem(bytes, section->sh_size, text, strlen(text) + 1);
}

static const Elf64_Dyn *dynamic_entry(const struct elf *elf, int64_t tag, size_t nth)
{
    const Elf64_Phdr *segment = elf_segment(elf, PT_DYNAMIC);
    size_t count = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
    const Elf64_Dyn *entries = segment ? ARRAY_AT(elf, segment->p_vaddr, Elf64_Dyn, count) : NULL;
    for (size_t i = 0; entries && i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag && nth-- == 0)
            return &entries[i];
    return NULL;
}

static uint64_t dynamic_value(const struct elf *elf, int64_t tag)
{
    const Elf64_Dyn *entry = dynamic_entry(elf, tag, 0);
    return entry ? entry->d_un.d_val : 0;
}

/* In a loaded object the loader has added the bias to these entries, unless the dynamic section is
 * read-only. */
static uint64_t dynamic_address(const struct elf *elf, int64_t tag)
{
    uint64_t address = dynamic_value(elf, tag);
    return address >= elf->bias ? address - elf->bias : address;
}

static struct elf_symbols dynamic_strings(const struct elf *elf)
{
    uint64_t size = dynamic_value(elf, DT_STRSZ);
    return with_strings(elf_at(elf, dynamic_address(elf, DT_STRTAB), size), size);
}

const char *elf_dynamic_string(const struct elf *elf, int64_t tag, size_t nth)
{
    const Elf64_Dyn *entry = dynamic_entry(elf, tag, nth);
    struct elf_symbols strings = dynamic_strings(elf);
    return entry ? string_at(&strings, entry->d_un.d_val) : NULL;
}

struct elf_symbols elf_symtab(const struct elf *elf)
{
    const Elf64_Shdr *section = elf_section_named(elf, ".symtab");
    if (!section)
        return (struct elf_symbols){0};
    struct elf_symbols symbols = section_strings(elf, section->sh_link);
    size_t count = section->sh_size / sizeof(Elf64_Sym);
    symbols.items = FILE_ARRAY(elf, section->sh_offset, Elf64_Sym, count);
    symbols.count = symbols.items ? count : 0;
    return symbols;
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
};

/* A GNU hash table does not store the number of symbols. It is found from where the last chain
 * ends. */
static size_t count_by_gnu_hash(const struct elf *elf, uint64_t table)
{
    const struct gnu_hash *header = ARRAY_AT(elf, table, struct gnu_hash, 1);
    if (!header)
        return 0;
    uint64_t first_bucket = table + sizeof *header + header->bloom_words * sizeof(uint64_t);
    uint64_t first_chain = first_bucket + header->bucket_count * sizeof(uint32_t);
    const uint32_t *buckets = ARRAY_AT(elf, first_bucket, uint32_t, header->bucket_count);

    size_t last = 0;
    for (size_t i = 0; buckets && i < header->bucket_count; i++)
        last = MAX(last, buckets[i]);
    for (; last >= header->first_symbol; last++) {
        uint64_t link = first_chain + (last - header->first_symbol) * sizeof(uint32_t);
        const uint32_t *hash = ARRAY_AT(elf, link, uint32_t, 1);
        if (!hash || *hash & 1)
            break;
    }
    return last + 1;
}

static size_t count_dynamic_symbols(const struct elf *elf)
{
    if (dynamic_value(elf, DT_GNU_HASH))
        return count_by_gnu_hash(elf, dynamic_address(elf, DT_GNU_HASH));
    const uint32_t *hash = ARRAY_AT(elf, dynamic_address(elf, DT_HASH), uint32_t, 2);
    return hash ? hash[1] : 0;
}

struct elf_symbols elf_dynsym(const struct elf *elf)
{
    struct elf_symbols symbols = dynamic_strings(elf);
    size_t count = count_dynamic_symbols(elf);
    symbols.items = ARRAY_AT(elf, dynamic_address(elf, DT_SYMTAB), Elf64_Sym, count);
    symbols.count = symbols.items ? count : 0;
    return symbols;
}

const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
    return string_at(symbols, symbol->st_name);
}

/* Asks the hash table's Bloom filter. */
static bool may_export(const struct elf *elf, const char *name)
{
    uint64_t table = dynamic_value(elf, DT_GNU_HASH) ? dynamic_address(elf, DT_GNU_HASH) : 0;
    const struct gnu_hash *header = table ? ARRAY_AT(elf, table, struct gnu_hash, 1) : NULL;
    const uint64_t *bloom =
        header ? ARRAY_AT(elf, table + sizeof *header, uint64_t, header->bloom_words) : NULL;
    if (!bloom || !header->bloom_words || header->bloom_shift >= 32)
        return true;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint64_t word = bloom[hash / 64 % header->bloom_words];
    return word >> hash % 64 & word >> (hash >> header->bloom_shift) % 64 & 1;
}

bool elf_exports(const struct elf *elf, const char *name)
{
    struct elf_symbols symbols = may_export(elf, name) ? elf_dynsym(elf) : (struct elf_symbols){0};
    for (size_t i = 0; i < symbols.count; i++)
        if (symbols.items[i].st_shndx != SHN_UNDEF &&
            strcmp(elf_symbol_name(&symbols, &symbols.items[i]), name) == 0)
            return true;
    return false;
}

bool elf_find_import(const struct elf *elf,
                     bool (*visit)(const struct elf_import *import, void *context), void *context)
{
    /* Relative relocations come first, name nothing, and may number millions. */
    const struct {
        uint64_t address, size, first;
    } tables[] = {
        {dynamic_address(elf, DT_JMPREL), dynamic_value(elf, DT_PLTRELSZ), 0},
        {dynamic_address(elf, DT_RELA), dynamic_value(elf, DT_RELASZ),
         dynamic_value(elf, DT_RELACOUNT)},
    };
    struct elf_symbols strings = dynamic_strings(elf);
    uint64_t symbols = dynamic_address(elf, DT_SYMTAB);

    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        size_t count = tables[t].size / sizeof(Elf64_Rela);
        const Elf64_Rela *relocations = ARRAY_AT(elf, tables[t].address, Elf64_Rela, count);
        for (size_t i = tables[t].first; relocations && i < count; i++) {
            size_t index = ELF64_R_SYM(relocations[i].r_info);
            const Elf64_Sym *symbol =
                ARRAY_AT(elf, symbols + index * sizeof(Elf64_Sym), Elf64_Sym, 1);
            if (!index || !symbol || symbol->st_shndx != SHN_UNDEF)
                continue;
            struct elf_import import = {elf_symbol_name(&strings, symbol), relocations[i].r_offset};
            if (visit(&import, context))
                return true;
        }
    }
    return false;
}

static bool take_slot_if_named(const struct elf_import *import, void *context)
{
    struct elf_import *wanted = context;
    if (strcmp(import->name, wanted->name) == 0)
        wanted->slot = import->slot;
    return wanted->slot;
}

uint64_t elf_import_slot(const struct elf *elf, const char *name)
{
    struct elf_import wanted = {.name = name};
    elf_find_import(elf, take_slot_if_named, &wanted);
    return wanted.slot;
}

struct elf_functions elf_functions(const struct elf *elf)
{
    /* Version 1, with the encodings that every linker uses: all fields are 4 bytes, and the table
     * counts from the start of the header. */
    static const unsigned char usual_format[4] = {1, 0x1b, 0x03, 0x3b};

    const Elf64_Phdr *segment = elf_segment(elf, PT_GNU_EH_FRAME);
    const struct header {
        unsigned char format[4];
        uint32_t frames, count;
    } *header = segment ? ARRAY_AT(elf, segment->p_vaddr, struct header, 1) : NULL;
    if (!header || memcmp(header->format, usual_format, sizeof usual_format) != 0)
        return (struct elf_functions){0};
    const struct elf_function *items =
        ARRAY_AT(elf, segment->p_vaddr + sizeof *header, struct elf_function, header->count);
    return (struct elf_functions){items, items ? header->count : 0, segment->p_vaddr};
}
