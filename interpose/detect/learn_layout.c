/* Computes a runtime layout (the offsets of the functions, and hashes by which to recognise them in
 * a stripped program) from a toolkit's libcudart_static.a. */
#include <ar.h>

#include "arch/host.h"
#include "interpose/detect/runtime_layout.h"

enum { MIN_CODE_SIZE = 1024, MAX_CODE_SIZE = 4096 };

typedef VEC(uint32_t) offsets;

struct object {
    struct elf elf;
    struct elf_symbols symbols;
    size_t text; /* the index of the section that holds the entry points */
};

static int rising(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static offsets sorted(offsets list)
{
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, rising);
    return list;
}

/* The relocations that apply to a section. */
static const Elf64_Rela *relocations_of(const struct elf *elf, const Elf64_Shdr *target,
                                        size_t *count)
{
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = elf_section(elf, i)); i++) {
        const Elf64_Rela *relocations = elf_section_data(elf, section);
        if (section->sh_type == SHT_RELA && elf_section(elf, section->sh_info) == target &&
            relocations && section->sh_offset % _Alignof(Elf64_Rela) == 0) {
            *count = section->sh_size / sizeof *relocations;
            return relocations;
        }
    }
    *count = 0;
    return NULL;
}

/* Each entry (FDE) of .eh_frame points at its function through a relocation. */
static offsets function_starts(const struct object *object)
{
    offsets starts = {0};
    size_t count;
    const Elf64_Rela *relocations =
        relocations_of(&object->elf, elf_section_named(&object->elf, ".eh_frame"), &count);
    for (size_t i = 0; i < count; i++) {
        size_t index = ELF64_R_SYM(relocations[i].r_info);
        if (index < object->symbols.count && object->symbols.items[index].st_shndx == object->text)
            VEC_PUSH(&starts, object->symbols.items[index].st_value + relocations[i].r_addend);
    }
    return sorted(starts);
}

/* Hashes the longest run of code that the linker leaves as it is. A linker that relaxes an access
 * rewrites the instructions around the relocation too. */
static bool choose_code(struct runtime_layout *layout, const struct object *object, uint32_t origin)
{
    const Elf64_Shdr *text = elf_section(&object->elf, object->text);
    const unsigned char *code = elf_section_data(&object->elf, text);
    if (!code)
        return false;

    offsets places = {0};
    size_t count;
    const Elf64_Rela *relocations = relocations_of(&object->elf, text, &count);
    for (size_t i = 0; i < count; i++)
        if (relocations[i].r_offset >= origin && relocations[i].r_offset < text->sh_size)
            VEC_PUSH(&places, relocations[i].r_offset);
    places = sorted(places);

    uint32_t start = 0, longest = 0;
    for (size_t i = 1; i < places.count; i++) {
        if (places.items[i] - places.items[i - 1] > longest) {
            start = places.items[i - 1];
            longest = places.items[i] - start;
        }
    }
    VEC_FREE(&places);
    if (longest < MIN_CODE_SIZE)
        return false;
    layout->code_offset = start + ARCH_RELAXATION_BYTES - origin;
    layout->code_size = MIN(longest - 2 * ARCH_RELAXATION_BYTES, MAX_CODE_SIZE);
    layout->code_hash = layout_hash(code + origin + layout->code_offset, layout->code_size);
    return true;
}

static bool describe(struct runtime_layout *layout, const struct object *object, offsets *starts,
                     struct diag *diag)
{
    if (!starts->count)
        return diag_fail(diag, "its runtime has no unwind information");
    uint32_t origin = starts->items[0];
    VEC_EACH (start, starts)
        *start -= origin;
    VEC_EACH (entry, &layout->entries)
        entry->address -= origin;
    layout->function_count = (uint32_t)starts->count;
    layout->last_function = VEC_LAST(starts);
    layout->spacing_hash = layout_hash(starts->items, starts->count * sizeof *starts->items);
    return choose_code(layout, object, origin) ||
           diag_fail(diag, "its runtime has too little fixed code to be recognised by");
}

static bool learn_object(struct runtime_layout *layout, const struct object *object,
                         struct arena *names, struct diag *diag)
{
    for (size_t i = 0; i < object->symbols.count; i++) {
        const Elf64_Sym *symbol = &object->symbols.items[i];
        const char *name = elf_symbol_name(&object->symbols, symbol);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_runtime_name(name) &&
            symbol->st_shndx != object->text)
            return diag_fail(diag, "%s is in a section of its own, so its offset is not fixed",
                             name);
    }
    layout->entries = entry_points_among(&object->symbols, names);
    offsets starts = function_starts(object);
    bool described = describe(layout, object, &starts, diag);
    VEC_FREE(&starts);
    return described;
}

static bool open_if_runtime(struct object *object, const void *member, size_t size)
{
    if (!elf_open(&object->elf, member, size, &(struct diag){0}))
        return false;
    object->symbols = elf_symtab(&object->elf);
    for (size_t i = 0; i < object->symbols.count; i++) {
        const Elf64_Sym *symbol = &object->symbols.items[i];
        object->text = symbol->st_shndx;
        if (object->text != SHN_UNDEF &&
            strcmp(elf_symbol_name(&object->symbols, symbol), "__cudaRegisterFatBinary") == 0)
            return true;
    }
    return false;
}

bool layout_learn(struct runtime_layout *layout, const void *archive, size_t size,
                  struct arena *names, struct diag *diag)
{
    if (size < SARMAG || memcmp(archive, ARMAG, SARMAG) != 0)
        return diag_fail(diag, "not a static library; give the toolkit's libcudart_static.a");

    for (size_t offset = SARMAG; offset + sizeof(struct ar_hdr) <= size;) {
        const struct ar_hdr *header = (const void *)((const char *)archive + offset);
        char digits[sizeof header->ar_size + 1] = "";
        size_t member_size =
            strtoul(memcpy(digits, header->ar_size, sizeof header->ar_size), NULL, 10);
        offset += sizeof *header;
        if (member_size > size - offset)
            return diag_fail(diag, "the library is cut short or damaged");

        /* The member is copied, because an archive aligns its members only to 2 bytes. */
        void *member = memcpy(xcalloc(member_size, 1), header + 1, member_size);
        struct object object;
        bool found = open_if_runtime(&object, member, member_size);
        bool learned = found && learn_object(layout, &object, names, diag);
        free(member);
        if (found)
            return learned;
        offset += align_up(member_size, 2);
    }
    return diag_fail(diag, "it holds no CUDA runtime for " ARCH_NAME);
}
