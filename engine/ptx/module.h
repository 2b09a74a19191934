/* A set of PTX units, indexed and linked by name. Function bodies and initialisers are left as text
 * until a kernel needs them: a library may hold thousands of kernels and launch one.
 *
 * After ptx_index(), threads may link different kernels at once. They only read the index, except
 * for the fields that are atomic or name a lock. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "engine/ptx/declaration.h"

/* nvcc's accesses to a small parameter may go on to the next multiple of this many bytes. */
enum { PARAM_PADDING = 16 };

struct ptx_source_file {
    uint32_t number;
    struct slice name;
};

struct ptx_unit {
    struct ptx_text source;
    uint32_t version; /* 78 for 7.8 */
    uint32_t target;
    char target_suffix; /* 'a' for sm_90a, 'f' for sm_100f, or else 0 */
    bool is_debug;      /* .target says "debug", as it does after nvcc -G */
    uint64_t constant_bytes;
    struct names symbols;
    VEC(struct ptx_source_file) files;
};

/* A later version may allow what this one does not. */
enum { NEWEST_PTX_VERSION = 91 };

static inline bool ptx_version_is_known(const struct ptx_unit *unit)
{
    return unit->version <= NEWEST_PTX_VERSION;
}

enum ptx_symbol_kind { SYMBOL_VARIABLE, SYMBOL_FUNCTION, SYMBOL_KERNEL };
enum ptx_linkage { LINK_INTERNAL, LINK_EXTERN, LINK_WEAK, LINK_VISIBLE };

struct ptx_symbol {
    enum ptx_symbol_kind kind;
    enum ptx_linkage linkage;
    const char *name;
    struct ptx_unit *unit;
    bool defined;
    const char *first_declared; /* in its unit */

    /* A function or kernel. */
    const char *header;        /* after .func or .entry, and any .attribute */
    atomic_bool address_taken; /* known once ptx_find_address_taken has run */
    struct mutex load_lock;    /* guards `loaded` */
    void *loaded;              /* a kernel's struct kernel, which the module's owner sets */

    /* A variable. The module's `variables_lock` guards its address and the two flags. */
    struct ptx_declaration declaration;
    struct variable variable;
    struct ptx_symbol *earlier; /* in a function, the last variable in scope before this one */
    bool initialised, awaits_initialiser;
};

typedef VEC(struct ptx_symbol *) ptx_symbols;

struct ptx_module {
    struct ptx_unit *units;
    size_t unit_count;
    struct names visible;
    ptx_symbols kernels, functions, constants; /* those that are defined */
    atomic_bool address_taken_known;
    struct program_callbacks callbacks;

    struct mutex symbols_lock; /* guards these two, to which functions' bodies add symbols */
    struct arena arena;
    struct names statics; /* by the address of their declarations */

    struct mutex variables_lock; /* held while a variable is allocated or initialised */
    ptx_symbols uninitialised;   /* the work list of ptx_initialise_variables() */
};

/* `module` starts zeroed, and must be freed even after a failure. */
void ptx_index(struct ptx_module *module, const struct ptx_text *units, size_t unit_count,
               struct ptx_failure *failure);
void ptx_module_free(struct ptx_module *module);

/* Looks a name up as `unit` sees it, or for NULL as the host does. NULL if it is not declared. */
struct ptx_symbol *ptx_resolve(const struct ptx_module *module, const struct ptx_unit *unit,
                               struct slice name);

/* Returns the symbol of a variable that is declared inside a function. It is one object, whichever
 * kernels call that function. `earlier` is the last variable in scope before it. */
struct ptx_symbol *ptx_static_variable(struct ptx_module *module, struct ptx_unit *unit,
                                       const struct ptx_declaration *declaration,
                                       struct ptx_symbol *earlier);

/* Parses a declaration inside a function, after its .extern .func, and returns the symbol that it
 * names. */
struct ptx_symbol *ptx_extern_function(struct ptx_module *module, struct ptx_unit *unit,
                                       struct lexer *lex, struct slice *name);

void ptx_find_address_taken(struct ptx_module *module, struct ptx_failure *failure);

/* Returns the address of a function or of a global or constant variable, allocating the variable if
 * need be. Errors are reported at `lex` and `at`. ptx_initialise_variables() must follow. */
uint64_t ptx_address_of(struct ptx_module *module, struct ptx_symbol *symbol,
                        const struct lexer *lex, const char *at);
/* Evaluates the initialisers of those `symbols` that are variables and still need it, and of the
 * variables that those name. After a failure, they are all evaluated again when next needed. */
void ptx_initialise_variables(struct ptx_module *module, struct ptx_symbol *const *symbols,
                              size_t count, struct ptx_failure *failure);

/* Reads a short initialiser without storing anything, and fails only if it is invalid. */
void ptx_check_initialiser(struct ptx_module *module, const struct ptx_symbol *symbol,
                           const struct lexer *lex);
