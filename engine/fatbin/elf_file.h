/* Bounds-checked helpers for reading the ELF sections of untrusted device code, whose size may be
 * SIZE_UNKNOWN. */
#pragma once

#include <elf.h>

#include "engine/fatbin/cubin.h"

/* This is safe on NUL-terminated text that is shorter than `magic`. */
static inline bool begins_with(struct slice code, const char *magic)
{
    return code.length >= strlen(magic) && strncmp(code.start, magic, strlen(magic)) == 0;
}

static inline bool has_magic(struct slice code, uint32_t magic)
{
    char text[sizeof magic + 1] = {0};
    return begins_with(code, memcpy(text, &magic, sizeof magic));
}

static inline bool cut(struct slice whole, uint64_t offset, uint64_t length, struct slice *part)
{
    if (!range_fits(offset, length, whole.length))
        return false;
    *part = (struct slice){whole.start + offset, length};
    return true;
}

/* An ELF file in memory, which need not be aligned. */

struct elf_file {
    struct slice bytes, section_table;
    Elf64_Ehdr header;
};

static inline bool open_elf(struct slice bytes, struct elf_file *file)
{
    file->bytes = bytes;
    if (!begins_with(bytes, ELFMAG) || bytes.length < sizeof file->header)
        return false;
    const Elf64_Ehdr *header = memcpy(&file->header, bytes.start, sizeof file->header);
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_shentsize == sizeof(Elf64_Shdr) &&
           header->e_shstrndx < header->e_shnum &&
           cut(bytes, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), &file->section_table);
}

static inline Elf64_Shdr section_at(const struct elf_file *file, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, file->section_table.start + index * sizeof section, sizeof section);
    return section;
}

static inline bool section_contents(const struct elf_file *file, size_t index,
                                    struct slice *contents)
{
    if (index >= file->header.e_shnum)
        return false;
    Elf64_Shdr section = section_at(file, index);
    return cut(file->bytes, section.sh_offset, section.sh_size, contents);
}
