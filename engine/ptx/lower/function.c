/* Parses a PTX function's header and body: parameters, declarations, scopes, labels and .loc
 * directives. Each instruction goes to statement.c. */
#include "engine/ptx/lower/function.h"

#include "engine/ptx/constant.h"
#include "engine/ptx/features.h"
#include "engine/ptx/lower/calling_convention.h"
#include "engine/ptx/lower/statement.h"

enum { MAX_SCOPE_DEPTH = 1024, MAX_DECLARED_VALUES = 1 << 24, OLD_MAX_PARAM_BYTES = 4352 };
enum { MAX_EXTENT = 1 << 20 };

static struct ptx_binding *add_binding(struct ptx_function *f, struct ptx_binding binding)
{
    struct ptx_binding *kept = arena_copy(&f->arena, &binding, sizeof binding);
    if (!scope_bind(&f->scopes, kept))
        lex_fail(&f->lex, binding.name.start, "'%.*s' is declared twice", SLICE_ARG(binding.name));
    return kept;
}

uint32_t ptx_reserve_frame(struct ptx_function *f, uint64_t size, uint32_t alignment,
                           const char *at)
{
    struct ir_function *fn = f->b.fn;
    struct ir_kernel *kernel = f->linker->kernel;
    kernel->frame_alignment = MAX(kernel->frame_alignment, alignment);
    uint64_t offset = align_up(fn->frame_bytes, alignment);
    if (offset + size > MAX_FRAME_BYTES)
        lex_fail(&f->lex, at, "the function needs more than %d bytes of local memory",
                 MAX_FRAME_BYTES);
    fn->frame_bytes = (uint32_t)align_up(offset + size, FRAME_ALIGNMENT);
    if (kernel->is_checked) {
        VEC_PUSH(&fn->locals, (struct ir_span){(uint32_t)offset, (uint32_t)size, NULL});
        fn->frame_bytes += FRAME_ALIGNMENT;
    }
    return (uint32_t)offset;
}

ir_value ptx_register(struct ptx_function *f, struct ptx_binding *binding, uint32_t index,
                      uint32_t element)
{
    ir_value *value = &binding->values[(size_t)index * binding->vector + element];
    if (!*value)
        *value = ir_register(f->b.fn, ptx_class(binding->type));
    return *value;
}

static ir_value *reserve_values(struct ptx_function *f, uint64_t count, const char *at)
{
    if ((f->declared_values += count) > MAX_DECLARED_VALUES)
        lex_fail(&f->lex, at, "the function declares more than %d registers", MAX_DECLARED_VALUES);
    return ARENA_NEW(&f->arena, ir_value, count);
}

static struct ptx_symbol *last_variable_in_scope(const struct ptx_function *f)
{
    for (size_t i = f->scopes.bindings.count; i-- > 0;) {
        const struct ptx_binding *binding = f->scopes.bindings.items[i];
        if (binding->kind == BOUND_SYMBOL && !binding->targets)
            return binding->symbol;
    }
    return NULL;
}

static struct ptx_binding make_binding(struct ptx_function *f,
                                       const struct ptx_declaration *declaration)
{
    const char *at = declaration->name.start;
    struct ptx_binding binding = {
        .name = declaration->name,
        .type = declaration->type,
        .vector = declaration->vector,
        .range = declaration->space == IN_REG ? declaration->range : 0,
        .depth = f->scopes.depth,
        .size = (uint32_t)declaration->size,
        .alignment = declaration->alignment,
        .is_array = declaration->rank > 0,
    };
    switch (declaration->space) {
    case IN_REG:
        if (declaration->rank)
            lex_fail(&f->lex, at, "registers cannot form an array");
        if (binding.type == TYPE_B128) {
            ptx_require_level(f->symbol->unit, &f->lex, declaration->name,
                              (struct ptx_level){83, 70});
            binding.type = TYPE_B64;
            binding.vector = 2;
            binding.is_b128 = true;
        }
        binding.kind = BOUND_REGISTERS;
        binding.values = reserve_values(f, (uint64_t)MAX(binding.range, 1U) * binding.vector, at);
        break;
    case IN_LOCAL:
        binding.kind = BOUND_FRAME;
        binding.offset = ptx_reserve_frame(f, declaration->size, declaration->alignment, at);
        break;
    case IN_PARAM:
        if (declaration->size > MAX_PARAM_BYTES)
            lex_fail(&f->lex, at, "a parameter has at most %d bytes", MAX_PARAM_BYTES);
        binding.kind = BOUND_PARAM;
        binding.values = reserve_values(f, ptx_word_count(&binding), at);
        for (uint32_t i = 0; i < ptx_word_count(&binding); i++)
            binding.values[i] = ir_register(f->b.fn, CLASS_32);
        break;
    default:
        binding.kind = BOUND_SYMBOL;
        binding.symbol = ptx_static_variable(f->linker->module, f->symbol->unit, declaration,
                                             last_variable_in_scope(f));
    }
    return binding;
}

static struct ptx_binding *declare(struct ptx_function *f,
                                   const struct ptx_declaration *declaration)
{
    return add_binding(f, make_binding(f, declaration));
}

struct ptx_binding *ptx_temporary(struct ptx_function *f, const struct ptx_declaration *declaration)
{
    struct ptx_binding binding = make_binding(f, declaration);
    return arena_copy(&f->arena, &binding, sizeof binding);
}

/* Parameters are written piecemeal, so they start as zeros. */
static void clear_param(struct ir_builder *b, const struct ptx_binding *binding)
{
    for (uint32_t i = 0; binding->kind == BOUND_PARAM && i < ptx_word_count(binding); i++)
        ir_move(b, binding->values[i], ir_word(b, 0));
}

static void declare_set(struct ptx_function *f, struct ptx_declaration declaration)
{
    struct ptx_binding *members = ARENA_NEW(&f->arena, struct ptx_binding, declaration.range);
    for (; declaration.member < declaration.range; declaration.member++) {
        members[declaration.member] = make_binding(f, &declaration);
        clear_param(&f->b, &members[declaration.member]);
    }
    add_binding(f, (struct ptx_binding){.kind = BOUND_SET,
                                        .name = declaration.name,
                                        .range = declaration.range,
                                        .members = members});
}

static void add_kernel_param(struct ptx_function *f, const struct ptx_declaration *declaration)
{
    struct kernel_info *info = f->linker->info;
    uint64_t offset = align_up(info->param_bytes, declaration->alignment);
    const struct ptx_unit *unit = f->symbol->unit;
    unsigned most =
        ptx_unit_has(unit, (struct ptx_level){81, 70}) ? MAX_PARAM_BYTES : OLD_MAX_PARAM_BYTES;
    if (offset + declaration->size > most)
        (ptx_version_is_known(unit) ? lex_invalid : lex_fail)(
            &f->lex, declaration->name.start,
            "parameters have at most %u bytes for this .version and .target", most);
    info->param_bytes = (uint32_t)(offset + declaration->size);
    VEC_PUSH(&f->kernel_params,
             (struct kernel_param){(uint32_t)offset, (uint32_t)declaration->size});
    add_binding(f, (struct ptx_binding){.kind = BOUND_KERNEL_PARAM,
                                        .name = declaration->name,
                                        .type = declaration->type,
                                        .vector = declaration->vector,
                                        .offset = (uint32_t)offset,
                                        .size = (uint32_t)declaration->size});
}

static void parse_declarations(struct ptx_function *f)
{
    struct ptx_declaration declaration = ptx_parse_specifiers(&f->lex);
    /* Before PTX ISA 2.0, a kernel could declare its parameters in its body. */
    bool of_kernel =
        declaration.space == IN_PARAM && ptx_in_kernel(f) && f->symbol->unit->version < 20;
    do {
        ptx_parse_declarator(&f->lex, &declaration);
        if (declaration.range && declaration.space != IN_REG)
            declare_set(f, declaration);
        else if (of_kernel)
            add_kernel_param(f, &declaration);
        else
            clear_param(&f->b, declare(f, &declaration));
    } while (lex_accept(&f->lex, ','));
    lex_expect(&f->lex, ';');
}

static void add_unsized_param(struct ptx_function *f, const struct ptx_declaration *declaration)
{
    struct ptx_binding *binding = declare(f, declaration);
    binding->kind = BOUND_UNSIZED;
    binding->values = reserve_values(f, 1, declaration->name.start);
    *binding->values = ir_register(f->b.fn, CLASS_32);
    VEC_PUSH(&f->b.fn->params, *binding->values);
}

static void add_function_param(struct ptx_function *f, const struct ptx_declaration *declaration)
{
    if (ptx_is_unsized(declaration)) {
        add_unsized_param(f, declaration);
        return;
    }
    struct ptx_operand param = {.kind = OPERAND_BOUND, .binding = declare(f, declaration)};
    struct ptx_operand list = {
        .kind = OPERAND_LIST, .at = declaration->name.start, .items = &param, .count = 1};
    struct ir_function *fn = f->b.fn;
    size_t first = fn->params.count;
    for (uint32_t i = 0; i < ptx_list_words(f, &list); i++)
        VEC_PUSH(&fn->params, ir_register(fn, CLASS_32));
    ptx_receive_words(f, &f->prologue, &list, fn->params.items + first);
}

static void add_result(struct ptx_function *f, const struct ptx_declaration *declaration)
{
    struct ptx_binding *binding = declare(f, declaration);
    binding->is_result = true;
    clear_param(&f->prologue, binding);
    VEC_PUSH(&f->results, (struct ptx_operand){.kind = OPERAND_BOUND, .binding = binding});
}

/* parameters := ('(' (specifiers declarator ','?)* ')')? */
static void parse_parameters(struct ptx_function *f,
                             void (*add)(struct ptx_function *, const struct ptx_declaration *))
{
    struct lexer *lex = &f->lex;
    if (!lex_accept(lex, '(') || lex_accept(lex, ')'))
        return;
    do {
        const char *at = lex->token.at;
        if (!ptx_at_declaration(lex))
            lex_fail(lex, at, "expected .param");
        struct ptx_declaration declaration = ptx_parse_specifiers(lex);
        if (declaration.space != IN_PARAM && (declaration.space != IN_REG || ptx_in_kernel(f)))
            lex_fail(lex, at, "expected .param");
        ptx_parse_declarator(lex, &declaration);
        if (declaration.range)
            lex_fail(lex, at, "a parameter cannot be a numbered set");
        add(f, &declaration);
    } while (lex_accept(lex, ','));
    lex_expect(lex, ')');
}

/* extent := number (',' number (',' number)?)? */
static struct extent parse_extent(struct lexer *lex)
{
    uint32_t sizes[3] = {1, 1, 1};
    for (int i = 0; i < 3 && (i == 0 || lex_accept(lex, ',')); i++)
        sizes[i] = (uint32_t)lex_count(lex, MAX_EXTENT, "a size");
    return (struct extent){sizes[0], sizes[1], sizes[2]};
}

static uint32_t threads_in(struct extent extent)
{
    return (uint32_t)MIN((uint64_t)extent.x * extent.y * extent.z, (uint64_t)MAX_BLOCK_THREADS);
}

static bool accept_tuning_hint(struct lexer *lex)
{
    static const char *const hints[] = {"minnctapersm",  "maxnctapersm", "maxnreg",
                                        "local_maxnreg", "abi_preserve", "abi_preserve_control"};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (lex_accept_dotted(lex, hints[i])) {
            lex_count(lex, UINT32_MAX, "a number");
            return true;
        }
    }
    return lex_accept_dotted(lex, "noreturn");
}

static void parse_header(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    struct kernel_info *info = f->linker->info;
    if (!ptx_in_kernel(f))
        parse_parameters(f, add_result);
    lex_expect_kind(lex, TOKEN_NAME, "a name");
    parse_parameters(f, ptx_in_kernel(f) ? add_kernel_param : add_function_param);

    while (lex->token.kind == TOKEN_DOTTED) {
        ptx_require_directive(f->symbol->unit, lex, lex->token.text);
        if (lex_accept_dotted(lex, "maxntid")) {
            info->max_threads = threads_in(parse_extent(lex));
        } else if (lex_accept_dotted(lex, "reqntid")) {
            info->required_block = parse_extent(lex);
            info->max_threads = threads_in(info->required_block);
        } else if (lex_accept_dotted(lex, "reqnctapercluster")) {
            info->required_cluster = parse_extent(lex);
        } else if (lex_accept_dotted(lex, "maxclusterrank")) {
            info->max_cluster_blocks = (uint32_t)lex_count(lex, UINT32_MAX, "a number");
        } else if (lex_accept_dotted(lex, "explicitcluster")) {
            info->needs_cluster = true;
        } else if (lex_accept_dotted(lex, "pragma")) {
            ptx_skip_pragma(lex);
        } else if (!accept_tuning_hint(lex)) {
            lex_fail(lex, lex->token.at, "'.%.*s' is not supported", SLICE_ARG(lex->token.text));
        }
    }
}

static void publish_kernel_params(struct ptx_function *f)
{
    struct kernel_info *info = f->linker->info;
    info->param_count = (uint32_t)f->kernel_params.count;
    info->params = arena_copy(&f->linker->kernel->arena, f->kernel_params.items,
                              info->param_count * sizeof *info->params);
}

uint32_t ptx_label_block(struct ptx_function *f, struct token name)
{
    return VEC_PUSH(&f->label_uses,
                    (struct label_use){name, ir_add_block(f->b.fn), f->scopes.depth})
        ->block;
}

static void close_scope(struct ptx_function *f)
{
    size_t first = f->label_uses.count, kept;
    while (first && f->label_uses.items[first - 1].depth == f->scopes.depth)
        first--;
    for (size_t i = kept = first; i < f->label_uses.count; i++) {
        struct label_use use = f->label_uses.items[i];
        const struct ptx_binding *label = scope_find(&f->scopes, use.name.text, &(uint32_t){0});
        if (label && label->kind == BOUND_LABEL && label->depth == use.depth) {
            ir_jump(&(struct ir_builder){.fn = f->b.fn, .block = use.block}, label->offset);
            continue;
        }
        if (--use.depth == 0)
            lex_invalid(&f->lex, use.name.at, "label '%.*s' is not defined",
                        SLICE_ARG(use.name.text));
        f->label_uses.items[kept++] = use;
    }
    f->label_uses.count = kept;
    scope_close(&f->scopes);
}

static void skip_through_semicolon(struct lexer *lex)
{
    while (!lex_is(lex, ';') && lex->token.kind != TOKEN_END)
        lex_take(lex);
    lex_expect(lex, ';');
}

/* Parses what follows `name ':'`. */
static void parse_label(struct ptx_function *f, struct slice name)
{
    struct lexer *lex = &f->lex;
    struct ptx_binding label = {.kind = BOUND_LABEL, .name = name};
    if (lex_accept_dotted(lex, "branchtargets")) {
        label.kind = BOUND_TARGETS;
        label.targets = lex->token.at;
        skip_through_semicolon(lex);
    } else if (lex_accept_dotted(lex, "callprototype")) {
        label.kind = BOUND_CALLEES;
        label.targets = lex->token.at;
        skip_through_semicolon(lex);
    } else if (lex_accept_dotted(lex, "calltargets")) {
        label.kind = BOUND_CALLEES;
        skip_through_semicolon(lex);
    } else {
        label.offset = ir_add_block(f->b.fn);
        ir_jump(&f->b, label.offset);
        f->b.block = label.offset;
    }
    add_binding(f, label);
}

struct source_place {
    uint32_t file, line, column;
};

static struct source_place parse_place(struct lexer *lex)
{
    struct source_place place;
    place.file = (uint32_t)lex_count(lex, UINT32_MAX, "a file number");
    place.line = (uint32_t)lex_count(lex, UINT32_MAX, "a line number");
    place.column = (uint32_t)lex_count(lex, UINT32_MAX, "a column");
    return place;
}

/* Adds a source position that a later .loc may name as the one that it is inlined at, and returns
 * its index. */
static uint32_t remember_place(struct ptx_function *f, struct source_place place, uint32_t caller)
{
    struct ir_kernel *kernel = f->linker->kernel;
    uint32_t unit = (uint32_t)(f->symbol->unit - f->linker->module->units);
    uintptr_t position = kernel->positions.count;
    VEC_PUSH(&kernel->positions, (struct ir_position){unit, 0, place.file, place.line, caller});
    names_set(&f->positions,
              (struct slice){arena_copy(&f->arena, &place, sizeof place), sizeof place},
              (void *)position);
    return (uint32_t)position;
}

static uint32_t recall_place(struct ptx_function *f, struct source_place place)
{
    uintptr_t known =
        (uintptr_t)names_get(&f->positions, (struct slice){(char *)&place, sizeof place});
    return known ? (uint32_t)known : remember_place(f, place, 0);
}

/* loc := place (',' 'function_name' name offset? ',' 'inlined_at' place)?
 * place := file line column */
static void parse_loc(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    bool keeps_callers = f->linker->kernel->is_checked;
    struct source_place place = parse_place(lex);
    f->file = place.file;
    f->line = place.line;
    f->caller = 0;
    if (lex_accept(lex, ',')) {
        lex_expect_kind(lex, TOKEN_NAME, "function_name");
        lex_take(lex);
        ptx_parse_offset(lex);
        lex_expect(lex, ',');
        lex_expect_kind(lex, TOKEN_NAME, "inlined_at");
        struct source_place call = parse_place(lex);
        f->caller = keeps_callers ? recall_place(f, call) : 0;
    }
    if (keeps_callers)
        remember_place(f, place, f->caller);
}

static void parse_extern(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    if (!lex_accept_dotted(lex, "func"))
        lex_fail_expected(lex, ".func");
    struct ptx_binding binding = {.kind = BOUND_SYMBOL, .targets = lex->token.at};
    binding.symbol = ptx_extern_function(f->linker->module, f->symbol->unit, lex, &binding.name);
    add_binding(f, binding);
}

static void skip_target(struct lexer *lex)
{
    do
        lex_expect_kind(lex, TOKEN_NAME, "a target");
    while (lex_accept(lex, ','));
}

static void parse_directive(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    if (lex_accept_dotted(lex, "loc"))
        parse_loc(f);
    else if (lex_accept_dotted(lex, "pragma"))
        ptx_skip_pragma(lex);
    else if (lex_accept_dotted(lex, "extern"))
        parse_extern(f);
    else if (lex_accept_dotted(lex, "target"))
        skip_target(lex);
    else if (ptx_at_declaration(lex))
        parse_declarations(f);
    else
        lex_fail(lex, lex->token.at, "'.%.*s' is not supported here", SLICE_ARG(lex->token.text));
}

/* body := '{' (body | directive | name ':' | instruction)* '}' */
static void parse_body(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    lex_expect(lex, '{');
    for (scope_open(&f->scopes); f->scopes.depth;) {
        if (lex_accept(lex, '{')) {
            if (f->scopes.depth == MAX_SCOPE_DEPTH)
                lex_fail(lex, lex->token.at, "braces are nested more than %d deep",
                         MAX_SCOPE_DEPTH);
            scope_open(&f->scopes);
        } else if (lex_accept(lex, '}')) {
            close_scope(f);
        } else if (lex->token.kind == TOKEN_DOTTED) {
            parse_directive(f);
        } else if (lex_is(lex, '@')) {
            ptx_lower_guarded(f);
        } else if (!lex_accept(lex, ';')) {
            struct token name = lex_expect_kind(lex, TOKEN_NAME, "an instruction");
            if (lex_accept(lex, ':'))
                parse_label(f, name.text);
            else
                ptx_lower_instruction(f, name, 0);
        }
    }
}

static void finish_epilogue(struct ptx_function *f)
{
    struct ptx_operand list = {.kind = OPERAND_LIST,
                               .at = f->symbol->header,
                               .items = f->results.items,
                               .count = (uint32_t)f->results.count};
    struct ir_insn last =
        ir_make(f->b.fn, ptx_in_kernel(f) ? OP_EXIT : OP_RETURN, 0, ptx_list_words(f, &list));
    ptx_send_words(f, &f->epilogue, &list, last.src);
    ir_append(&f->epilogue, last);
    f->b.fn->result_count = last.src_count;
}

void ptx_lower_function(struct ptx_linker *linker, struct ptx_symbol *symbol,
                        struct ir_function *fn)
{
    struct ptx_function *f = linker->current = xcalloc(1, sizeof *f);
    f->linker = linker;
    f->symbol = symbol;
    f->lex = lex_start(&symbol->unit->source, symbol->header, linker->failure);
    f->prologue = (struct ir_builder){.fn = fn, .block = ir_add_block(fn)};
    f->epilogue = (struct ir_builder){.fn = fn, .block = ir_add_block(fn)};
    uint32_t start = ir_add_block(fn);
    f->b = (struct ir_builder){.fn = fn, .block = start};
    f->carry = ir_register(fn, CLASS_32);

    parse_header(f);
    parse_body(f);
    if (ptx_in_kernel(f))
        publish_kernel_params(f);
    ir_jump(&f->b, f->epilogue.block);
    ir_jump(&f->prologue, start);
    finish_epilogue(f);

    ptx_function_free(f);
    linker->current = NULL;
}

void ptx_function_free(struct ptx_function *f)
{
    scopes_free(&f->scopes);
    names_free(&f->positions);
    VEC_FREE(&f->label_uses);
    VEC_FREE(&f->results);
    VEC_FREE(&f->kernel_params);
    VEC_FREE(&f->writes);
    arena_free(&f->arena);
    free(f);
}
