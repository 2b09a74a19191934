/* Extracts the PTX from device code in any container, and adds PTX to a cubin.
 *
 * A cubin is an ELF file of machine code, which is of no use here. But a cubin built with -lineinfo
 * or -G has its PTX in a section, and cubin_with_ptx() adds sections of our own to any other. */
#pragma once

#include "base/diag.h"
#include "base/names.h"
#include "base/vec.h"

/* NUL-terminated PTX units, which the list owns. A zeroed list is empty. */
typedef VEC(char *) ptx_list;

void ptx_list_free(ptx_list *list);

bool is_elf(const void *code);

/* For code that comes with no size, which is then taken from its headers. */
#define SIZE_UNKNOWN ((size_t)PTRDIFF_MAX)

/* Whether the code is a cubin, a fatbin or a fatbin's wrapper, rather than text. */
bool is_packaged(struct slice code);

/* Appends to `list` the PTX of text, a cubin, a fatbin, a host object or an archive of them. Where
 * there is a choice, it takes what a GPU of this capability would. False if the code is damaged or
 * none of these; having no PTX is no failure. */
bool ptx_extract(struct slice code, unsigned capability, ptx_list *list, struct diag *diag);

/* A copy of a cubin, still good for a GPU, with the units added. For the caller to free. If
 * `cubin` is not an ELF file, the result has only the units. */
struct slice cubin_with_ptx(struct slice cubin, const ptx_list *list);

/* A copy of the cubin as it was before cubin_with_ptx(), for the caller to free. Empty if nothing
 * was added to it. */
struct slice cubin_without_ptx(struct slice cubin);

/* The "90a" of a unit's `.target sm_90a`. Empty if it has none. */
struct slice ptx_target(const char *ptx);

/* A cubin has no place for the options of its PTX, so a last comment stands for --fmad=false. This
 * frees `ptx`, and returns the marked text for the caller to free. */
char *ptx_marked_unfused(char *ptx);
bool ptx_is_marked_unfused(const char *ptx);
