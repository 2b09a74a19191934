/* Looks up a driver function by name and CUDA version, in a table of every version of every
 * function that is generated from the toolkit's headers. */
#include "shim/cuda/driver_symbols.h"

#include <cuda.h>
#include <dlfcn.h>

#include "base/run/verdict.h"

/* A CUDA version is 1000 * major + 10 * minor. */
enum { VERSIONS_PER_MAJOR = 1000 };

struct symbol_version {
    const char *name, *symbol;
    unsigned since; /* the CUDA version that introduced the symbol */
    bool per_thread;
};

/* The versions of one function are in ascending order, so the last that matches is the best. */
static const struct symbol_version versions[] = {
#include "shim/driver_forms.h"
};

static const struct face *driver_face;

void driver_symbols_init(const struct face *face)
{
    driver_face = face;
}

/* Prefers the symbol that the loaded driver library exports to the face's own wrapper, because
 * calls through the export follow the patch when it is removed and applied again. */
static void *address_of(const char *symbol)
{
    void *library = dlopen(DRIVER_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    void *exported = library ? dlsym(library, symbol) : NULL;
    const struct face_entry *entry = face_find(driver_face, symbol);
    return exported || !entry ? exported : entry->function;
}

enum status driver_symbol_find(const char *name, void **function, unsigned version, uint64_t flags,
                               unsigned *outcome)
{
    if (!driver_face)
        return ONLY_A_QUERY(STATUS_NOT_SUPPORTED);
    /* A later minor version is accepted, since language bindings ask with the version that they
     * were built for. */
    if (!name || !function || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
        version / VERSIONS_PER_MAJOR > driver_face->major)
        return STATUS_INVALID_VALUE;

    const struct symbol_version *best = NULL;
    unsigned result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const struct symbol_version *each = versions; each < versions + COUNT_OF(versions);
         each++) {
        if (strcmp(each->name, name) != 0)
            continue;
        result = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (each->since <= version &&
            (!each->per_thread || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            best = each;
    }
    *function = best ? address_of(best->symbol) : NULL;
    if (outcome)
        *outcome = *function ? CU_GET_PROC_ADDRESS_SUCCESS : result;
    return STATUS_OK;
}
