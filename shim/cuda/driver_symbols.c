#include "shim/cuda/driver_symbols.h"

#include <cuda.h>
#include <dlfcn.h>

#include "base/run/verdict.h"
#include "shim/core.h"

#define DRIVER_SONAME "libcuda.so.1"

struct form {
    const char *name, *symbol;
    unsigned since;
    bool per_thread;
};

/* Of the forms of one name, later ones are preferred. */
static const struct form forms[] = {
#include "shim/driver_forms.h"
};

/* The export if there is one, because it follows the patch as that comes off and on. */
static void *address_of(const struct face *face, const char *symbol)
{
    void *library = dlopen(DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    void *exported = library ? dlsym(library, symbol) : NULL;
    const struct face_entry *entry = face_find(face, symbol);
    return exported || !entry ? exported : entry->function;
}

enum status driver_symbol_find(const char *name, void **function, unsigned version, uint64_t flags,
                               unsigned *outcome)
{
    const struct face *face = accel_core.library_face(DRIVER_SONAME);
    if (!face)
        return ONLY_A_QUERY(STATUS_NOT_SUPPORTED);
    /* Later minor releases are let through: bindings ask with the one that they were built for. */
    if (!name || !function || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
        version / 1000 > face->major)
        return STATUS_INVALID_VALUE;

    const struct form *best = NULL;
    unsigned result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (strcmp(form->name, name) != 0)
            continue;
        result = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (form->since <= version &&
            (!form->per_thread || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            best = form;
    }
    *function = best ? address_of(face, best->symbol) : NULL;
    if (outcome)
        *outcome = *function ? CU_GET_PROC_ADDRESS_SUCCESS : result;
    return STATUS_OK;
}
