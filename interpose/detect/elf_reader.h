/* Reads one of the host's ELF objects, from a file or where the loader has mapped it. Nothing in a
 * file is trusted: whatever lies out of bounds comes back NULL or empty. Addresses are link-time
 * ones. */
#pragma once

#include <elf.h>

#include "base/diag.h"

struct elf {
    const unsigned char *file; /* NULL for a loaded object, which has no sections */
    size_t file_size;
    uintptr_t bias; /* what the loader added to every address */
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* Borrows the bytes, which must be aligned. */
bool elf_open(struct elf *elf, const void *file, size_t size, struct diag *diag);

const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type);
const void *elf_at(const struct elf *elf, uint64_t address, uint64_t size);

/* The PROT_ bits of a loaded object's page, once it has been relocated. */
int elf_protection_at(const struct elf *elf, uint64_t address);

/* Sections. */

const Elf64_Shdr *elf_section(const struct elf *elf, size_t index);
const Elf64_Shdr *elf_section_named(const struct elf *elf, const char *name);
const void *elf_section_data(const struct elf *elf, const Elf64_Shdr *section);
/* Whether the section holds `text` with its terminating NUL. */
bool elf_section_has_string(const struct elf *elf, const char *section_name, const char *text);

/* The dynamic section. */

/* The string of the `nth` entry that has this tag, such as DT_NEEDED, or NULL. */
const char *elf_dynamic_string(const struct elf *elf, int64_t tag, size_t nth);

/* Symbols. */

struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *strings;
    size_t strings_size;
};

struct elf_symbols elf_symtab(const struct elf *elf);
/* The dynamic symbols. They include every export, though not always every import. */
struct elf_symbols elf_dynsym(const struct elf *elf);
/* Consults the Bloom filter of the hash table first, so it is cheap to call for every object. */
bool elf_exports(const struct elf *elf, const char *name);
/* Returns "", never NULL, if the symbol has no valid name. */
const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol);

struct elf_import {
    const char *name;
    uint64_t slot; /* the GOT slot in which the loader stores the symbol's address */
};

/* Visits each relocation that names an undefined symbol, until `visit` gives true. */
bool elf_find_import(const struct elf *elf,
                     bool (*visit)(const struct elf_import *import, void *context), void *context);
/* Returns the import's slot, or 0 if the object does not import the name. */
uint64_t elf_import_slot(const struct elf *elf, const char *name);

/* The table in .eh_frame_hdr: every function that has unwind information, in rising order of
 * address. Stripping does not remove it. */

struct elf_functions {
    const struct elf_function {
        int32_t start, description;
    } * items;
    size_t count;
    uint64_t origin; /* what `start` counts from */
};

struct elf_functions elf_functions(const struct elf *elf);
