/* Lays an ELF object's sections end to end, code first, and applies their relocations. All of those
 * are relative, so the host has only to map the result. */
#include "engine/jit/llvm/link.h"

#include <elf.h>
#include <err.h>
#include <string.h>

#include "engine/jit/llvm/target.h"

struct link {
    const char *object;
    const Elf64_Shdr *sections;
    unsigned section_count;
    uint64_t *starts; /* of the sections, in `code` */
    struct object_code code;
};

static void place_sections(struct link *link, uint64_t wanted_flags)
{
    for (unsigned i = 0; i < link->section_count; i++) {
        const Elf64_Shdr *section = &link->sections[i];
        if ((section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != wanted_flags)
            continue;
        link->starts[i] = align_up(link->code.size, MAX(section->sh_addralign, 1U));
        link->code.size = link->starts[i] + section->sh_size;
    }
}

static void relocate(const struct link *link, const Elf64_Shdr *table)
{
    const Elf64_Shdr *symbol_table = &link->sections[table->sh_link];
    const Elf64_Sym *symbols = (const Elf64_Sym *)(link->object + symbol_table->sh_offset);
    const char *names = link->object + link->sections[symbol_table->sh_link].sh_offset;
    const Elf64_Rela *entries = (const Elf64_Rela *)(link->object + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= link->section_count)
            errx(EXIT_FAILURE, "the code needs %s", names + symbol->st_name);
        uint32_t type = ELF64_R_TYPE(entries[i].r_info);
        uint64_t place = link->starts[table->sh_info] + entries[i].r_offset,
                 target = link->starts[symbol->st_shndx] + symbol->st_value;
        if (!target_relocate(type, (char *)link->code.bytes + place,
                             (int64_t)(target - place) + entries[i].r_addend))
            errx(EXIT_FAILURE, "the code has a relocation of type %u", type);
    }
}

struct object_code link_object(const char *object)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
    struct link link = {
        .object = object,
        .sections = (const Elf64_Shdr *)(object + header->e_shoff),
        .section_count = header->e_shnum,
        .starts = xcalloc(header->e_shnum, sizeof *link.starts),
    };
    place_sections(&link, SHF_ALLOC | SHF_EXECINSTR);
    place_sections(&link, SHF_ALLOC);
    link.code.bytes = xcalloc(link.code.size, 1);
    for (unsigned i = 0; i < link.section_count; i++)
        if (link.sections[i].sh_flags & SHF_ALLOC && link.sections[i].sh_type != SHT_NOBITS)
            memcpy((char *)link.code.bytes + link.starts[i], object + link.sections[i].sh_offset,
                   link.sections[i].sh_size);
    for (unsigned i = 0; i < link.section_count; i++)
        if (link.sections[i].sh_type == SHT_RELA &&
            link.sections[link.sections[i].sh_info].sh_flags & SHF_ALLOC)
            relocate(&link, &link.sections[i]);
    free(link.starts);
    return link.code;
}
