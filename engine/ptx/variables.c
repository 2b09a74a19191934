/* Allocates a module's global and constant variables on first use, and evaluates their
 * initialisers. */
#include "engine/address_space.h"
#include "engine/ptx/constant.h"
#include "engine/ptx/module.h"

/* Returns the variable's address, or NULL if the device has no room. The caller holds
 * `variables_lock`. */
static void *allocate(struct ptx_module *module, struct ptx_symbol *symbol)
{
    struct variable *variable = &symbol->variable;
    if (!variable->address && module->callbacks.borrow) {
        variable->address = module->callbacks.borrow(module->callbacks.context, variable);
        symbol->initialised = variable->address;
    }
    if (!variable->address)
        variable->address = module->callbacks.place(module->callbacks.context, variable);
    return variable->address;
}

static void *lock_and_allocate(struct ptx_module *module, struct ptx_symbol *symbol)
{
    HOLD(&module->variables_lock);
    return allocate(module, symbol);
}

static uint64_t address_of(struct ptx_module *module, struct ptx_symbol *symbol,
                           const struct lexer *lex, const char *at, bool is_locked)
{
    if (symbol->kind != SYMBOL_VARIABLE)
        return (uintptr_t)symbol;
    if (symbol->declaration.space == IN_SHARED)
        lex_fail(lex, at, "'%s' is shared, and has no one address", symbol->name);
    if (!symbol->defined)
        lex_fail(lex, at, "'%s' is not defined", symbol->name);

    void *address = is_locked ? allocate(module, symbol) : lock_and_allocate(module, symbol);
    if (!address) {
        lex->failure->result = LOOKUP_NO_MEMORY;
        lex_fail(lex, at, "no device memory for the %zu bytes of '%s'", symbol->variable.size,
                 symbol->name);
    }
    return (uintptr_t)address;
}

uint64_t ptx_address_of(struct ptx_module *module, struct ptx_symbol *symbol,
                        const struct lexer *lex, const char *at)
{
    return address_of(module, symbol, lex, at, false);
}

/* Initialisers, which are evaluated under `variables_lock`. */

static void add_to_work_list(struct ptx_module *module, struct ptx_symbol *symbol)
{
    if (symbol->kind == SYMBOL_VARIABLE && !symbol->initialised && !symbol->awaits_initialiser) {
        symbol->awaits_initialiser = true;
        VEC_PUSH(&module->uninitialised, symbol);
    }
}

struct initialiser {
    struct ptx_module *module;
    const struct ptx_symbol *symbol;
    struct lexer lex;
    bool only_checks;
};

static struct ptx_symbol *resolve(const struct initialiser *in, struct slice name)
{
    for (struct ptx_symbol *symbol = in->symbol->earlier; symbol; symbol = symbol->earlier)
        if (slice_is(name, symbol->name))
            return symbol;
    return ptx_resolve(in->module, in->symbol->unit, name);
}

/* address := ('generic' '(' name ')' | name) offset? */
static uint64_t parse_address(struct initialiser *in, enum ptx_type type)
{
    struct lexer *lex = &in->lex;
    struct token name = lex_take(lex);
    if (slice_is(name.text, "generic") && lex_accept(lex, '(')) {
        name = lex_expect_kind(lex, TOKEN_NAME, "a name");
        lex_expect(lex, ')');
    }
    struct ptx_symbol *target = resolve(in, name.text);
    if (!target)
        lex_invalid(lex, name.at, "'%.*s' is not declared", SLICE_ARG(name.text));
    if (target->kind == SYMBOL_VARIABLE && target->declaration.space == IN_SHARED)
        lex_invalid(lex, name.at, "'%s' is shared, and has no one address", target->name);
    if (type_is_float(type) || type_bits(type) < 32)
        lex_invalid(lex, name.at, "an address does not suit the variable's type");
    uint64_t address = 0;
    if (!in->only_checks) {
        address = address_of(in->module, target, lex, name.at, true);
        add_to_work_list(in->module, target);
    }
    return address + (uint64_t)ptx_parse_offset(lex);
}

static uint64_t parse_unmasked(struct initialiser *in, enum ptx_type type)
{
    struct lexer *lex = &in->lex;
    if (lex->token.kind == TOKEN_NAME)
        return parse_address(in, type);
    const char *at = lex->token.at;
    uint64_t bits;
    if (lex_is(lex, '{'))
        lex_invalid(lex, at, "expected a single value");
    struct ptx_constant constant = ptx_parse_constant(lex);
    if (type == TYPE_B8 || type == TYPE_B16 || type == TYPE_B128)
        return constant.bits; /* even for a float, of whose bits ptxas keeps those that fit */
    bool is_invalid = !ptx_constant_has_class(constant, type);
    if (is_invalid || !ptx_constant_as(constant, type, &bits))
        lex_fail_as(lex, is_invalid, at, "the constant does not suit the variable's type");
    return bits;
}

/* scalar := unmasked | mask '(' unmasked ')' */
static uint64_t parse_scalar(struct initialiser *in)
{
    bool is_number = in->lex.token.kind == TOKEN_INTEGER;
    uint64_t value = parse_unmasked(in, in->symbol->declaration.type);
    if (!is_number || !value || !lex_accept(&in->lex, '('))
        return value;
    uint64_t masked = parse_unmasked(in, TYPE_U64) & value;
    lex_expect(&in->lex, ')');
    return masked >> __builtin_ctzll(value);
}

/* initializer := scalar | '{' (initializer (',' initializer)*)? '}'
 * A vector is one more dimension. What is left out stays zero. */
static void parse_initialiser(struct initialiser *in, unsigned depth, uint64_t start, uint64_t size)
{
    const struct ptx_declaration *declaration = &in->symbol->declaration;
    struct lexer *lex = &in->lex;
    uint64_t scalar_size = type_bits(declaration->type) / 8;
    if (depth == declaration->rank + (declaration->vector > 1)) {
        uint64_t bits = parse_scalar(in);
        if (!in->only_checks)
            memcpy(backing_of((uintptr_t)in->symbol->variable.address + start), &bits,
                   MIN(scalar_size, sizeof bits));
        return;
    }
    uint64_t count =
        depth < declaration->rank ? declaration->dimensions[depth] : declaration->vector;
    lex_expect(lex, '{');
    for (uint64_t i = 0; !lex_accept(lex, '}'); i++) {
        if (i > 0)
            lex_expect(lex, ',');
        if (i >= count || !size)
            lex_invalid(lex, lex->token.at, "too many values for '%s'", in->symbol->name);
        parse_initialiser(in, depth + 1, start + i * (size / count), size / count);
    }
}

static void evaluate_work_list(struct ptx_module *module, struct ptx_failure *failure)
{
    /* An initialiser may name more variables, and so lengthen the list. */
    for (size_t i = 0; i < module->uninitialised.count; i++) {
        const struct ptx_symbol *symbol = module->uninitialised.items[i];
        if (!symbol->declaration.initializer)
            continue;
        struct initialiser in = {
            module, symbol,
            lex_start(&symbol->unit->source, symbol->declaration.initializer, failure), false};
        parse_initialiser(&in, 0, 0, symbol->variable.size);
        if (!lex_is(&in.lex, ','))
            lex_expect(&in.lex, ';');
    }
}

/* Returns false if an initialiser is at fault, or names a variable that has no room. */
static bool try_work_list(struct ptx_module *module, struct ptx_failure *failure)
{
    if (setjmp(failure->escape))
        return false;
    evaluate_work_list(module, failure);
    return true;
}

void ptx_initialise_variables(struct ptx_module *module, struct ptx_symbol *const *symbols,
                              size_t count, struct ptx_failure *failure)
{
    if (!count)
        return;
    /* A failure is caught here and raised again, so that the lock is released first. */
    struct ptx_failure caught = {.diag = failure->diag, .result = failure->result};
    mutex_lock(&module->variables_lock);
    for (size_t i = 0; i < count; i++)
        add_to_work_list(module, symbols[i]);
    bool succeeded = try_work_list(module, &caught);
    VEC_EACH (symbol, &module->uninitialised) {
        (*symbol)->initialised = succeeded;
        (*symbol)->awaits_initialiser = false;
    }
    module->uninitialised.count = 0;
    mutex_unlock(&module->variables_lock);
    if (!succeeded) {
        failure->result = caught.result;
        longjmp(failure->escape, 1);
    }
}

void ptx_check_initialiser(struct ptx_module *module, const struct ptx_symbol *symbol,
                           const struct lexer *lex)
{
    /* Long tables are not checked until a kernel needs them. */
    enum { LONGEST_TEXT = 200 };
    const char *text = symbol->declaration.initializer;
    if (lex->token.at - text > LONGEST_TEXT)
        return;
    struct ptx_failure failure = {.diag = lex->failure->diag};
    if (!setjmp(failure.escape)) {
        struct initialiser in = {module, symbol, lex_start(lex->source, text, &failure), true};
        parse_initialiser(&in, 0, 0, symbol->variable.size);
    } else if (lex->failure->diag->invalid) {
        longjmp(lex->failure->escape, 1);
    }
}
