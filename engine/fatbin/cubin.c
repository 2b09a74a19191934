/* Extracts PTX from text, fatbins, cubins, host objects and archives, recursing through one inside
 * another, and writes cubins that carry PTX in extra sections. */
#include "engine/fatbin/cubin.h"

#include <ar.h>
#include <ctype.h>

#include "base/text.h"
#include "engine/fatbin/elf_file.h"
#include "engine/fatbin/fatbin.h"
#include "engine/fatbin/format.h"

/* The type of the sections that we add. They have no name, which leaves the cubin's string table as
 * it is. Their sh_addr is the offset of the cubin's first section table. */
#define SECTION_PTX (SHT_LOUSER | 'P' << 16 | 'T' << 8 | 'X')

/* An archive holds objects, which hold fatbins, which hold cubins. */
enum { MAX_NESTING = 4 };

struct extraction {
    unsigned capability, depth;
    ptx_list *list;
    struct diag *diag;
    size_t *room; /* bytes that may still be copied or decompressed, in all */
};

static bool extract(struct slice code, struct extraction extraction);

void ptx_list_free(ptx_list *list)
{
    VEC_EACH (unit, list)
        free(*unit);
    VEC_FREE(list);
}

bool is_elf(const void *code)
{
    return starts_with(code, ELFMAG);
}

bool is_packaged(struct slice code)
{
    return begins_with(code, ELFMAG) || has_magic(code, FATBIN_MAGIC) ||
           has_magic(code, FATBIN_WRAPPER_MAGIC);
}

/* Fails for code that a GPU's driver refuses too. */
static bool reject_as_invalid(struct extraction extraction, const char *why)
{
    diag_fail(extraction.diag, "%s", why);
    extraction.diag->invalid = true;
    return false;
}

static bool make_room(struct extraction extraction, uint64_t size)
{
    if (size > *extraction.room)
        return diag_fail(extraction.diag, "its PTX exceeds the limit of %d MiB",
                         FATBIN_MAX_PTX_BYTES >> 20);
    *extraction.room -= size;
    return true;
}

static char *read_entry(const struct fatbin_entry *entry, struct extraction extraction)
{
    return make_room(extraction, entry->uncompressed_size) ? fatbin_read_ptx(entry, extraction.diag)
                                                           : NULL;
}

static char *add_unit(ptx_list *list, struct slice text)
{
    return *VEC_PUSH(list, memcpy(xcalloc(text.length + 1, 1), text.start, text.length));
}

static bool is_named(const struct elf_file *file, const Elf64_Shdr *section, const char *start)
{
    struct slice names, name;
    return section_contents(file, file->header.e_shstrndx, &names) &&
           cut(names, section->sh_name, strlen(start), &name) && slice_is(name, start);
}

/* The kinds of section that may hold PTX. Only the first kind that a file has is read. */
enum holder { HOLDER_OURS, HOLDER_LINE_INFO, HOLDER_RELOCATABLE, HOLDER_FATBIN, HOLDER_NONE };

static enum holder holder_of(const struct elf_file *file, const Elf64_Shdr *section)
{
    if (section->sh_type == SECTION_PTX)
        return HOLDER_OURS;
    if (is_named(file, section, ".nv_debug_ptx_txt"))
        return HOLDER_LINE_INFO;
    if (is_named(file, section, "__nv_relfatbin"))
        return HOLDER_RELOCATABLE;
    return is_named(file, section, ".nv_fatbin") ? HOLDER_FATBIN : HOLDER_NONE;
}

/* Adds the PTX of a debug section, in which each line ends in a NUL. */
static void add_listing(ptx_list *list, struct slice lines)
{
    char *text = add_unit(list, lines);
    for (size_t i = 0; i < lines.length; i++)
        if (!text[i])
            text[i] = '\n';
}

static bool extract_from_elf(struct slice code, struct extraction extraction)
{
    struct elf_file file;
    if (!open_elf(code, &file))
        return reject_as_invalid(extraction, "its ELF header is damaged");
    for (enum holder holder = 0; holder < HOLDER_NONE; holder++) {
        size_t before = extraction.list->count;
        for (size_t i = 0; i < file.header.e_shnum; i++) {
            Elf64_Shdr section = section_at(&file, i);
            struct slice contents;
            if (holder_of(&file, &section) != holder)
                continue;
            if (!section_contents(&file, i, &contents))
                return diag_fail(extraction.diag, "section %zu runs past its end", i);
            if (holder <= HOLDER_LINE_INFO && !make_room(extraction, contents.length))
                return false;
            if (holder == HOLDER_OURS)
                add_unit(extraction.list, contents);
            else if (holder == HOLDER_LINE_INFO)
                add_listing(extraction.list, contents);
            else if (!extract(contents, extraction))
                return false;
        }
        if (extraction.list->count > before)
            break;
    }
    return true;
}

struct slice cubin_with_ptx(struct slice cubin, const ptx_list *list)
{
    static const struct {
        Elf64_Ehdr header;
        Elf64_Shdr null_section;
    } empty = {
        .header =
            {
                .e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                .e_type = ET_EXEC,
                .e_machine = EM_CUDA,
                .e_version = EV_CURRENT,
                .e_shoff = sizeof(Elf64_Ehdr),
                .e_ehsize = sizeof(Elf64_Ehdr),
                .e_shentsize = sizeof(Elf64_Shdr),
                .e_shnum = 1,
            },
    };
    struct elf_file file;
    if (!open_elf(cubin, &file) || file.header.e_shnum + list->count >= SHN_LORESERVE)
        open_elf((struct slice){(const char *)&empty, sizeof empty}, &file);

    /* The copy has the old bytes, then the units, and then a longer section table. */
    size_t offset = file.bytes.length, table = offset, old_table = file.header.e_shoff;
    VEC_EACH (unit, list)
        table += strlen(*unit);
    file.header.e_shoff = table = align_up(table, _Alignof(Elf64_Shdr));
    file.header.e_shnum += list->count;
    size_t size = table + file.header.e_shnum * sizeof(Elf64_Shdr);

    char *copy = memcpy(xcalloc(size, 1), file.bytes.start, file.bytes.length);
    memcpy(copy, &file.header, sizeof file.header);
    Elf64_Shdr *next = mempcpy(copy + table, file.section_table.start, file.section_table.length);
    VEC_EACH (unit, list) {
        *next = (Elf64_Shdr){.sh_type = SECTION_PTX,
                             .sh_addr = old_table,
                             .sh_offset = offset,
                             .sh_size = strlen(*unit)};
        memcpy(copy + offset, *unit, next->sh_size);
        offset += next++->sh_size;
    }
    return (struct slice){copy, size};
}

struct slice cubin_without_ptx(struct slice cubin)
{
    struct elf_file file;
    if (!open_elf(cubin, &file))
        return (struct slice){0};
    for (Elf64_Half i = 0; i < file.header.e_shnum; i++) {
        Elf64_Shdr first = section_at(&file, i);
        if (first.sh_type != SECTION_PTX)
            continue;
        if (first.sh_offset < sizeof file.header || first.sh_offset > cubin.length)
            break;
        file.header.e_shoff = first.sh_addr;
        file.header.e_shnum = i;
        char *copy = memcpy(xcalloc(first.sh_offset, 1), cubin.start, first.sh_offset);
        return (struct slice){memcpy(copy, &file.header, sizeof file.header), first.sh_offset};
    }
    return (struct slice){0};
}

/* What a unit says of itself. */

struct slice ptx_target(const char *ptx)
{
    for (const char *at = ptx; (at = strstr(at, ".target"));) {
        at += strlen(".target");
        at += strspn(at, " \t");
        if (starts_with(at, "sm_"))
            return (struct slice){at + 3, strspn(at + 3, "0123456789af")};
    }
    return slice_of("");
}

#define UNFUSED_MARK "\n// accel-run: --fmad=false\n"

char *ptx_marked_unfused(char *ptx)
{
    SCOPED_TEXT plain = ptx;
    return text_format("%s" UNFUSED_MARK, plain);
}

bool ptx_is_marked_unfused(const char *ptx)
{
    size_t length = strlen(ptx);
    return length >= strlen(UNFUSED_MARK) &&
           strcmp(ptx + length - strlen(UNFUSED_MARK), UNFUSED_MARK) == 0;
}

/* Fatbins, archives and plain text. */

static bool extract_from_cubins(const struct fatbin *fatbin, struct extraction extraction)
{
    struct fatbin_entry best = {0};
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);)
        if (entry.kind == FATBIN_CUBIN &&
            (!best.kind || (entry.arch > best.arch && entry.arch <= extraction.capability)))
            best = entry;
    if (!best.kind)
        return true;
    char *cubin = read_entry(&best, extraction);
    bool sound = cubin && (!is_elf(cubin) ||
                           extract((struct slice){cubin, best.uncompressed_size}, extraction));
    free(cubin);
    return sound;
}

static bool extract_from_fatbin(struct slice code, struct extraction extraction)
{
    struct fatbin fatbin;
    struct fatbin_entry entry;
    if (!fatbin_open(&fatbin, code.start, code.length, extraction.diag))
        return false;
    if (!fatbin_choose_ptx(&fatbin, extraction.capability, &entry))
        return extract_from_cubins(&fatbin, extraction);
    char *text = read_entry(&entry, extraction);
    if (text)
        VEC_PUSH(extraction.list, text);
    return text;
}

static bool extract_from_archive(struct slice code, struct extraction extraction)
{
    struct slice bytes, member;
    for (size_t at = SARMAG; cut(code, at, sizeof(struct ar_hdr), &bytes);) {
        struct ar_hdr header;
        memcpy(&header, bytes.start, sizeof header);
        header.ar_fmag[0] = '\0'; /* terminates ar_size, which it follows */
        if (!cut(code, at + sizeof header, strtoull(header.ar_size, NULL, 10), &member))
            return diag_fail(extraction.diag, "the archive is cut short");
        if (begins_with(member, ELFMAG) && !extract(member, extraction))
            return false;
        at += sizeof header + align_up(member.length, 2);
    }
    return true;
}

static bool extract_from_text(struct slice code, struct extraction extraction)
{
    code.length =
        code.length == SIZE_UNKNOWN ? strlen(code.start) : strnlen(code.start, code.length);
    if (begins_with(code, "\x7fTileIR"))
        return diag_fail(extraction.diag, "it is Tile IR, which is not supported");
    if (!code.length || (iscntrl((unsigned char)*code.start) && !isspace(*code.start)))
        return reject_as_invalid(extraction, "it is not PTX, a cubin or a fatbin");
    if (!make_room(extraction, code.length))
        return false;
    add_unit(extraction.list, code);
    return true;
}

static bool extract(struct slice code, struct extraction extraction)
{
    if (extraction.depth++ > MAX_NESTING)
        return diag_fail(extraction.diag, "it is nested too deeply");
    if (begins_with(code, ELFMAG))
        return extract_from_elf(code, extraction);
    if (has_magic(code, FATBIN_MAGIC))
        return extract_from_fatbin(code, extraction);
    if (begins_with(code, ARMAG) && code.length != SIZE_UNKNOWN)
        return extract_from_archive(code, extraction);
    return extract_from_text(code, extraction);
}

bool ptx_extract(struct slice code, unsigned capability, ptx_list *list, struct diag *diag)
{
    struct extraction extraction = {capability, 0, list, diag, &(size_t){FATBIN_MAX_PTX_BYTES}};
    if (code.length != SIZE_UNKNOWN || !has_magic(code, FATBIN_WRAPPER_MAGIC))
        return extract(code, extraction);
    const void *fatbin;
    for (size_t i = 0; (fatbin = fatbin_unwrap(code.start, i)); i++)
        if (!extract((struct slice){fatbin, SIZE_UNKNOWN}, extraction))
            return false;
    return true;
}
