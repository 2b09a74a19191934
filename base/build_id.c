/* Finds the build ID among the notes of an ELF file. */
#include "base/build_id.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_from_notes(int file, const Elf64_Phdr *segment, FILE *out)
{
    enum { LONGEST_ID = 64 };
    Elf64_Nhdr note;
    for (uint64_t at = segment->p_offset;
         at < segment->p_offset + segment->p_filesz && read_at(file, &note, sizeof note, at);) {
        char id[LONGEST_ID];
        at += sizeof note + align_up(note.n_namesz, 4);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= sizeof id)
            return read_at(file, id, note.n_descsz, at) && fwrite(id, 1, note.n_descsz, out);
        at += align_up(note.n_descsz, 4);
    }
    return false;
}

bool build_id_write(const char *path, FILE *out)
{
    SCOPED_FD file = open(path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) &&
            segment.p_type == PT_NOTE && write_from_notes(file, &segment, out))
            return true;
    }
    return false;
}
