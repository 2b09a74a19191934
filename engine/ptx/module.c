/* Indexes the top level of PTX units: records their functions, variables and aliases, skips over
 * bodies, and resolves names across units. */
#include "engine/ptx/module.h"

#include "engine/ptx/features.h"

enum { MAX_CONSTANT_BYTES = 64 << 10 };

struct alias {
    struct token name, target;
    struct alias *next;
};

struct indexer {
    struct ptx_module *module;
    struct ptx_unit *unit;
    struct lexer lex;
    struct alias *aliases; /* resolved at the unit's end, as a target may be defined later */
};

static struct ptx_symbol *new_symbol(struct ptx_module *module, struct ptx_unit *unit,
                                     enum ptx_symbol_kind kind, struct slice name)
{
    struct ptx_symbol *symbol = ARENA_NEW(&module->arena, struct ptx_symbol, 1);
    symbol->kind = kind;
    symbol->name = arena_string(&module->arena, name.start, name.length);
    symbol->unit = unit;
    symbol->load_lock = (struct mutex)MUTEX(LOCK_KERNEL_LOAD);
    return symbol;
}

static struct ptx_symbol *new_variable(struct ptx_module *module, struct ptx_unit *unit,
                                       const struct ptx_declaration *declaration)
{
    struct slice name = declaration->name;
    if (declaration->range)
        name = ptx_numbered_name(&module->arena, name, declaration->member);
    struct ptx_symbol *symbol = new_symbol(module, unit, SYMBOL_VARIABLE, name);
    symbol->defined = true;
    symbol->declaration = *declaration;
    symbol->variable = (struct variable){
        .name = symbol->name,
        .size = declaration->size,
        .alignment = declaration->alignment,
        .constant = declaration->space == IN_CONST,
        .managed = declaration->managed,
    };
    return symbol;
}

struct ptx_symbol *ptx_static_variable(struct ptx_module *module, struct ptx_unit *unit,
                                       const struct ptx_declaration *declaration,
                                       struct ptx_symbol *earlier)
{
    uintptr_t identity[] = {(uintptr_t)declaration->name.start, declaration->member};
    struct slice key = {(const char *)identity, sizeof identity};
    HOLD(&module->symbols_lock);
    struct ptx_symbol *symbol = names_get(&module->statics, key);
    if (!symbol) {
        symbol = new_variable(module, unit, declaration);
        symbol->earlier = earlier;
        key.start = arena_copy(&module->arena, identity, sizeof identity);
        names_set(&module->statics, key, symbol);
    }
    return symbol;
}

/* Enters a symbol in the unit's table and the module's. Returns whether it is the definition that
 * the name now has. */
static bool publish(struct indexer *x, struct ptx_symbol *symbol, const char *at)
{
    struct slice name = slice_of(symbol->name);
    struct ptx_symbol *own = names_get(&x->unit->symbols, name);
    if (own && own->defined && symbol->defined)
        lex_invalid(&x->lex, at, "'%s' is defined twice", symbol->name);
    symbol->first_declared = own ? own->first_declared : at;
    if (!own || symbol->defined)
        names_set(&x->unit->symbols, name, symbol);
    if (!symbol->defined || symbol->linkage == LINK_INTERNAL)
        return symbol->defined;

    struct ptx_symbol *rival = names_get(&x->module->visible, name);
    if (rival && rival->linkage == LINK_VISIBLE && symbol->linkage == LINK_VISIBLE)
        lex_invalid(&x->lex, at, "'%s' is also defined in %s", symbol->name,
                    rival->unit->source.name);
    if (rival && symbol->linkage != LINK_VISIBLE)
        return false;
    names_set(&x->module->visible, name, symbol);
    return true;
}

static void skip_parentheses(struct lexer *lex)
{
    for (size_t depth = lex_accept(lex, '('); depth; lex_take(lex)) {
        if (lex->token.kind == TOKEN_END)
            lex_fail_expected(lex, "')'");
        depth += lex_is(lex, '(');
        depth -= lex_is(lex, ')');
    }
}

static void skip_attributes(struct lexer *lex)
{
    if (lex_accept_dotted(lex, "attribute"))
        skip_parentheses(lex);
}

/* Skips a function's header, up to the body or the ';' of a declaration, and returns its name. */
static struct slice skip_header(struct lexer *lex)
{
    skip_attributes(lex);
    skip_parentheses(lex);
    struct slice name = lex_expect_kind(lex, TOKEN_NAME, "a name").text;
    skip_parentheses(lex);
    while (lex->token.kind == TOKEN_DOTTED || lex->token.kind == TOKEN_INTEGER ||
           lex_is(lex, ',')) {
        if (lex_accept_dotted(lex, "pragma"))
            ptx_skip_pragma(lex);
        else
            lex_take(lex);
    }
    return name;
}

static void index_function(struct indexer *x, enum ptx_symbol_kind kind, enum ptx_linkage linkage)
{
    skip_attributes(&x->lex);
    const char *header = x->lex.token.at;
    struct slice name = skip_header(&x->lex);
    struct ptx_symbol *symbol = new_symbol(x->module, x->unit, kind, name);
    symbol->linkage = linkage;
    symbol->header = header;
    symbol->defined = lex_is(&x->lex, '{');
    if (symbol->defined)
        lex_skip_braces(&x->lex);
    else
        lex_expect(&x->lex, ';');
    if (publish(x, symbol, name.start))
        VEC_PUSH(kind == SYMBOL_KERNEL ? &x->module->kernels : &x->module->functions, symbol);
}

struct ptx_symbol *ptx_extern_function(struct ptx_module *module, struct ptx_unit *unit,
                                       struct lexer *lex, struct slice *name)
{
    *name = skip_header(lex);
    lex_expect(lex, ';');
    HOLD(&module->symbols_lock);
    return ptx_resolve(module, unit, *name) ?: names_get(&module->visible, *name)
               ?: new_symbol(module, unit, SYMBOL_FUNCTION, *name);
}

static void check_variable(struct indexer *x, const struct ptx_symbol *symbol)
{
    const struct ptx_declaration *declaration = &symbol->declaration;
    const char *at = declaration->name.start;
    if (declaration->initializer && !symbol->defined)
        lex_invalid(&x->lex, at, "an .extern variable cannot have an initialiser");
    if (declaration->initializer)
        ptx_check_initialiser(x->module, symbol, &x->lex);
    if (declaration->space == IN_CONST && symbol->defined &&
        (x->unit->constant_bytes += declaration->size) > MAX_CONSTANT_BYTES &&
        ptx_version_is_known(x->unit))
        lex_invalid(&x->lex, at, "constant variables take %llu bytes, and the limit is %d",
                    (unsigned long long)x->unit->constant_bytes, MAX_CONSTANT_BYTES);
}

static void index_variable(struct indexer *x, const struct ptx_declaration *declaration,
                           enum ptx_linkage linkage)
{
    struct ptx_symbol *symbol = new_variable(x->module, x->unit, declaration);
    symbol->linkage = linkage;
    symbol->defined = linkage != LINK_EXTERN;
    check_variable(x, symbol);
    if (publish(x, symbol, declaration->name.start) && declaration->space == IN_CONST)
        VEC_PUSH(&x->module->constants, symbol);
}

static void index_variables(struct indexer *x, enum ptx_linkage linkage)
{
    const char *at = x->lex.token.at;
    struct ptx_declaration declaration = ptx_parse_specifiers(&x->lex);
    enum ptx_space space = declaration.space;
    if (space != IN_GLOBAL && space != IN_CONST && space != IN_SHARED)
        lex_fail(&x->lex, at, "this state space cannot be declared outside a function");
    do {
        ptx_parse_declarator(&x->lex, &declaration);
        for (declaration.member = 0; declaration.member < MAX(declaration.range, 1U);
             declaration.member++)
            index_variable(x, &declaration, linkage);
    } while (lex_accept(&x->lex, ','));
    lex_expect(&x->lex, ';');
}

/* alias := name ',' name ';' */
static void index_alias(struct indexer *x)
{
    struct alias alias = {.name = lex_expect_kind(&x->lex, TOKEN_NAME, "a name"),
                          .next = x->aliases};
    lex_expect(&x->lex, ',');
    alias.target = lex_expect_kind(&x->lex, TOKEN_NAME, "a name");
    lex_expect(&x->lex, ';');
    x->aliases = arena_copy(&x->module->arena, &alias, sizeof alias);
}

static void resolve_alias(struct indexer *x, struct slice name, struct token target)
{
    struct ptx_symbol *declared = names_get(&x->unit->symbols, name);
    struct ptx_symbol *aliased = names_get(&x->unit->symbols, target.text);
    if (!aliased || !aliased->defined)
        lex_fail(&x->lex, target.at, "'%.*s' is not defined", SLICE_ARG(target.text));
    names_set(&x->unit->symbols, name, aliased);
    if (declared && declared->linkage != LINK_INTERNAL)
        names_set(&x->module->visible, name, aliased);
}

/* target := name (',' name)* */
static void index_target(struct indexer *x)
{
    const char *at = x->lex.token.at;
    bool is_first = !x->unit->target;
    do {
        struct slice name = lex_expect_kind(&x->lex, TOKEN_NAME, "a target").text;
        x->unit->is_debug |= is_first && slice_is(name, "debug");
        const char *underscore = memchr(name.start, '_', name.length);
        if (!underscore ||
            (strncmp(name.start, "sm_", 3) != 0 && strncmp(name.start, "compute_", 8) != 0))
            continue;
        x->unit->target = (uint32_t)strtoul(underscore + 1, NULL, 10);
        char last = name.start[name.length - 1];
        x->unit->target_suffix = last == 'a' || last == 'f' ? last : '\0';
        ptx_require_target(x->unit, &x->lex, name);
    } while (lex_accept(&x->lex, ','));
    if (!x->unit->target)
        lex_invalid(&x->lex, at, "the target names no architecture");
}

/* file := number string+ (',' number)* */
static void index_file(struct indexer *x)
{
    struct ptx_source_file file = {.number =
                                       (uint32_t)lex_count(&x->lex, UINT32_MAX, "a file number")};
    do
        file.name = lex_expect_kind(&x->lex, TOKEN_STRING, "a file name").text;
    while (x->lex.token.kind == TOKEN_STRING);
    while (lex_accept(&x->lex, ','))
        lex_count(&x->lex, UINT64_MAX, "a number");
    file.name = lex_unescape(file.name, &x->module->arena);
    VEC_PUSH(&x->unit->files, file);
}

static enum ptx_linkage accept_linkage(struct lexer *lex)
{
    return lex_accept_dotted(lex, "visible")                                    ? LINK_VISIBLE
           : lex_accept_dotted(lex, "extern")                                   ? LINK_EXTERN
           : lex_accept_dotted(lex, "weak") || lex_accept_dotted(lex, "common") ? LINK_WEAK
                                                                                : LINK_INTERNAL;
}

static void index_definition(struct indexer *x)
{
    struct lexer *lex = &x->lex;
    enum ptx_linkage linkage = accept_linkage(lex);
    if (ptx_at_declaration(lex))
        index_variables(x, linkage);
    else if (lex_accept_dotted(lex, "entry"))
        index_function(x, SYMBOL_KERNEL, linkage);
    else if (lex_accept_dotted(lex, "func"))
        index_function(x, SYMBOL_FUNCTION, linkage);
    else
        lex_fail_expected(lex, "a directive");
}

static void index_unit(struct indexer *x)
{
    struct lexer *lex = &x->lex;
    if (!lex_accept_dotted(lex, "version"))
        lex_invalid(lex, lex->token.at, "expected .version, which PTX starts with");
    char *point;
    unsigned long major = strtoul(lex_expect_kind(lex, TOKEN_F64, "a version").at, &point, 10);
    x->unit->version = (uint32_t)(10 * MIN(major, 1000UL) + MIN(strtoul(point + 1, NULL, 10), 9UL));
    if (!lex_accept_dotted(lex, "target"))
        lex_invalid(lex, lex->token.at, "expected .target after .version");
    index_target(x);

    while (lex->token.kind != TOKEN_END) {
        const char *at = lex->token.at;
        if (lex->token.kind == TOKEN_DOTTED)
            ptx_require_directive(x->unit, lex, lex->token.text);
        if (lex_accept_dotted(lex, "target")) {
            index_target(x);
        } else if (lex_accept_dotted(lex, "address_size")) {
            if (lex_count(lex, 64, "an address size") != 64)
                lex_fail(lex, at, "only 64-bit addresses are supported");
        } else if (lex_accept_dotted(lex, "file")) {
            index_file(x);
        } else if (lex_accept_dotted(lex, "section")) {
            lex_take(lex);
            lex_skip_braces(lex);
        } else if (lex_accept_dotted(lex, "pragma")) {
            ptx_skip_pragma(lex);
        } else if (lex_accept_dotted(lex, "alias")) {
            index_alias(x);
        } else {
            index_definition(x);
        }
    }
    for (const struct alias *alias = x->aliases; alias; alias = alias->next)
        resolve_alias(x, alias->name.text, alias->target);
}

void ptx_index(struct ptx_module *module, const struct ptx_text *units, size_t unit_count,
               struct ptx_failure *failure)
{
    module->symbols_lock = (struct mutex)MUTEX(LOCK_LEAF);
    module->variables_lock = (struct mutex)MUTEX(LOCK_VARIABLES);
    module->units = ARENA_NEW(&module->arena, struct ptx_unit, unit_count);
    module->unit_count = unit_count;
    for (size_t i = 0; i < unit_count; i++) {
        struct ptx_unit *unit = &module->units[i];
        unit->source = units[i];
        index_unit(&(struct indexer){module, unit, lex_start(&unit->source, units[i].text, failure),
                                     NULL});
    }
}

void ptx_module_free(struct ptx_module *module)
{
    for (size_t i = 0; i < module->unit_count; i++) {
        names_free(&module->units[i].symbols);
        VEC_FREE(&module->units[i].files);
    }
    names_free(&module->visible);
    names_free(&module->statics);
    VEC_FREE(&module->kernels);
    VEC_FREE(&module->functions);
    VEC_FREE(&module->constants);
    VEC_FREE(&module->uninitialised);
    arena_free(&module->arena);
}

struct ptx_symbol *ptx_resolve(const struct ptx_module *module, const struct ptx_unit *unit,
                               struct slice name)
{
    struct ptx_symbol *own = unit ? names_get(&unit->symbols, name) : NULL;
    if (unit && (!own || (own->defined && own->linkage == LINK_INTERNAL)))
        return own;
    struct ptx_symbol *symbol = names_get(&module->visible, name);
    for (size_t i = 0; i < module->unit_count && !unit && !(symbol && symbol->defined); i++)
        symbol = names_get(&module->units[i].symbols, name);
    return symbol ? symbol : own;
}

/* A function's name is a use of its address, except in a call or in its own header. */
static void find_address_taken_in(struct ptx_module *module, struct ptx_unit *unit,
                                  struct lexer lex)
{
    while (lex.token.kind != TOKEN_END) {
        if (lex_accept_dotted(&lex, "func")) {
            skip_header(&lex);
        } else if (lex_accept_dotted(&lex, "section")) {
            lex_take(&lex);
            lex_skip_braces(&lex);
        } else if (lex.token.kind == TOKEN_NAME && slice_is(lex.token.text, "call")) {
            while (!lex_is(&lex, ';') && lex.token.kind != TOKEN_END)
                lex_take(&lex);
        } else {
            struct token token = lex_take(&lex);
            struct ptx_symbol *symbol =
                token.kind == TOKEN_NAME ? ptx_resolve(module, unit, token.text) : NULL;
            if (symbol)
                symbol->address_taken = true;
        }
    }
}

/* Threads that come together each make the search, and mark the same symbols. */
void ptx_find_address_taken(struct ptx_module *module, struct ptx_failure *failure)
{
    for (size_t i = 0; i < module->unit_count && !module->address_taken_known; i++) {
        struct ptx_unit *unit = &module->units[i];
        find_address_taken_in(module, unit, lex_start(&unit->source, unit->source.text, failure));
    }
    module->address_taken_known = true;
}
