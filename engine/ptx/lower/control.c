/* Lowers PTX's branches, calls and returns, including calls to system functions such as vprintf and
 * malloc. */
#include "engine/ptx/lower/calling_convention.h"
#include "engine/ptx/lower/grid_sync.h"
#include "engine/ptx/lower/prototype.h"

/* What follows a jump is unreachable, unless a label comes first. */
static void start_unreachable(struct ir_builder *b)
{
    b->block = ir_add_block(b->fn);
}

static void leave_for(struct ir_builder *b, uint32_t target)
{
    ir_jump(b, target);
    start_unreachable(b);
}

static void end_thread(struct ir_builder *b)
{
    EMIT(b, OP_EXIT, 0);
    start_unreachable(b);
}

static void raise_fault(struct ir_builder *b, enum fault_kind kind)
{
    ir_fault(b, kind);
    start_unreachable(b);
}

static void lower_bra(struct statement *s)
{
    const struct ptx_operand *label = &s->operands[0];
    ignore(s, "uni");
    if (!label->name.length)
        reject(s, label, "needs a label");
    leave_for(s->b, ptx_label_block(s->f, (struct token){.at = label->at, .text = label->name}));
}

static void branch_by_index(struct ir_builder *b, ir_value index, const uint32_t *targets,
                            uint32_t first, uint32_t end)
{
    if (end - first == 1) {
        ir_jump(b, targets[first]);
        return;
    }
    uint32_t middle = first + (end - first) / 2;
    uint32_t below = ir_add_block(b->fn), above = ir_add_block(b->fn);
    ir_branch(b, ir_emit_with(b, OP_LT_U, index, middle), below, above);
    b->block = below;
    branch_by_index(b, index, targets, first, middle);
    b->block = above;
    branch_by_index(b, index, targets, middle, end);
}

/* target := name ('<' number '>')? */
static void use_targets(struct ptx_function *f, struct lexer *list)
{
    struct token label = lex_expect_kind(list, TOKEN_NAME, "a label");
    if (!lex_accept(list, '<')) {
        ptx_label_block(f, label);
        return;
    }
    uint32_t count = (uint32_t)lex_count(list, MAX_VARIABLE_RANGE, "a number of labels");
    lex_expect(list, '>');
    for (uint32_t i = 0; i < count; i++)
        ptx_label_block(
            f, (struct token){.at = label.at, .text = ptx_numbered_name(&f->arena, label.text, i)});
}

static void lower_brx(struct statement *s)
{
    struct ptx_function *f = s->f;
    require_one_of(s, "idx");
    ignore(s, "uni");
    if (!operand_is_bound(&s->operands[1], BOUND_TARGETS))
        reject(s, &s->operands[1], "needs the label of a .branchtargets list");
    ir_value index = source(s, 0, TYPE_U32);

    size_t first = f->label_uses.count;
    struct lexer list = lex_start(f->lex.source, s->operands[1].binding->targets, f->lex.failure);
    do
        use_targets(f, &list);
    while (lex_accept(&list, ','));
    lex_expect(&list, ';');

    uint32_t count = (uint32_t)(f->label_uses.count - first);
    uint32_t *targets = ARENA_NEW(&f->arena, uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        targets[i] = f->label_uses.items[first + i].block;
    targets[count] = ir_add_block(s->b->fn);
    branch_by_index(s->b, index, targets, 0, count + 1);
    s->b->block = targets[count];
    raise_fault(s->b, FAULT_ILLEGAL_INSTRUCTION);
}

static void lower_ret(struct statement *s)
{
    ignore(s, "uni");
    leave_for(s->b, s->f->epilogue.block);
}

static void lower_exit(struct statement *s)
{
    end_thread(s->b);
}

static void lower_trap(struct statement *s)
{
    raise_fault(s->b, FAULT_TRAP);
}

static enum ir_op builtin_named(const char *name)
{
    static const struct {
        const char *name;
        enum ir_op op;
    } builtins[] = {{"vprintf", OP_PRINTF},
                    {"__assertfail", OP_ASSERT},
                    {"malloc", OP_MALLOC},
                    {"free", OP_FREE}};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(name, builtins[i].name) == 0)
            return builtins[i].op;
    return OP_CALL;
}

/* Emits a system call's own operation in place of `call`. The operation's row in ops.def says which
 * argument words make 64-bit values. */
static void call_builtin(struct statement *s, enum ir_op op, const struct ir_insn *call)
{
    struct ir_builder *b = s->b;
    ir_value arguments[4] = {0};
    const ir_value *word = call->src;
    for (size_t i = 0; ir_ops[op].srcs[i]; i++) {
        bool is_long = ir_ops[op].srcs[i] == 'l';
        if (word + is_long >= call->src + call->src_count)
            reject(s, NULL, "too few arguments");
        arguments[i] = is_long ? EMIT(b, OP_PACK, word[0], word[1]) : word[0];
        word += 1 + is_long;
    }
    ir_value value = ir_emit(b, op, arguments);
    ir_value whole = value ? resize(b, value, true, false) : ir_long(b, 0);
    for (unsigned i = 0; i < call->dst_count; i++)
        ir_move(b, call->dst[i], EMIT(b, i ? OP_HIGH : OP_LOW, whole));
    if (op == OP_ASSERT)
        end_thread(b);
}

static void call_external(struct statement *s, const struct ptx_operand *callee,
                          const struct external_function *function, struct ir_insn call)
{
    struct ptx_linker *linker = s->f->linker;
    if (call.src_count != function->argument_words || call.dst_count != function->result_words)
        reject(s, callee, "the call does not match the definition of '%s'", callee->symbol->name);
    call.op = OP_CALL_EXTERNAL;
    call.imm = (int64_t)linker->kernel->symbols.count;
    VEC_PUSH(&linker->kernel->symbols, (uintptr_t)function);
    ir_append(s->b, call);
}

/* Whether an undefined function may be one of NVIDIA's. The driver and the device runtime supply
 * more functions than we do. */
static bool may_be_nvidias(const char *name)
{
    static const char *const marks[] = {"__", "cu", "cnp", "nv", "optix", "printf"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

static void call_directly(struct statement *s, const struct ptx_operand *callee,
                          struct ir_insn call)
{
    struct ptx_symbol *symbol = callee->symbol;
    if (lower_grid_call(s->b, symbol->name, &call))
        return;
    const struct program_callbacks *callbacks = &s->f->linker->module->callbacks;
    const struct external_function *external =
        callbacks->find_function ? callbacks->find_function(callbacks->context, symbol->name)
                                 : NULL;
    if (external) {
        call_external(s, callee, external, call);
    } else if (symbol->defined) {
        call.imm = ptx_link_function(s->f->linker, symbol);
        ir_append(s->b, call);
    } else if (builtin_named(symbol->name) != OP_CALL) {
        call_builtin(s, builtin_named(symbol->name), &call);
    } else if (may_be_nvidias(symbol->name)) {
        reject(s, callee, "'%s' is not defined", symbol->name);
    } else {
        reject_invalid(s, callee, "'%s' is not defined", symbol->name);
    }
}

/* Returns the text of the callee's prototype, or NULL for a call that lists its targets instead. */
static const char *prototype_of(const struct statement *s, const struct ptx_operand *callee)
{
    const struct ptx_operand *last = &s->operands[s->operand_count - 1];
    if (callee->kind == OPERAND_SYMBOL) {
        if (callee->symbol->kind != SYMBOL_FUNCTION)
            reject_invalid(s, callee, "'%s' is not a device function", callee->symbol->name);
        return callee->binding ? callee->binding->targets : require_declared(s, callee)->header;
    }
    if (callee->kind == OPERAND_BOUND && (last == callee || last->kind == OPERAND_LIST))
        reject_invalid(s, callee, "an indirect call needs a prototype or a list of targets");
    return operand_is_bound(last, BOUND_CALLEES) ? last->binding->targets : NULL;
}

/* call := (results ',')? callee (',' arguments)? (',' prototype)? */
static void lower_call(struct statement *s)
{
    struct ptx_operand no_results = {.kind = OPERAND_LIST}, no_arguments = no_results;
    struct ptx_function *f = s->f;
    struct ptx_operand *next = s->operands, *end = next + s->operand_count;
    struct ptx_operand *results = next->kind == OPERAND_LIST ? next++ : &no_results;
    if (next == end)
        reject(s, NULL, "needs a function");
    const struct ptx_operand *callee = next++;
    struct ptx_operand *arguments = next < end && next->kind == OPERAND_LIST ? next : &no_arguments;
    bool indirect = callee->kind != OPERAND_SYMBOL;
    ignore(s, "uni");
    const char *prototype = prototype_of(s, callee);
    if (prototype)
        ptx_match_prototype(s, prototype, results, arguments);

    struct ir_insn call =
        ir_make(s->b->fn, indirect ? OP_CALL_INDIRECT : OP_CALL, ptx_list_words(f, results),
                indirect + ptx_list_words(f, arguments));
    ptx_send_words(f, s->b, arguments, call.src + indirect);
    for (unsigned i = 0; i < call.dst_count; i++)
        call.dst[i] = ir_register(s->b->fn, CLASS_32);
    if (indirect) {
        call.src[0] = read_operand(s, callee, TYPE_U64);
        f->linker->calls_indirectly = true;
        ir_append(s->b, call);
    } else {
        call_directly(s, callee, call);
    }
    ptx_receive_words(f, s->b, results, call.dst);
}

static void lower_nanosleep(struct statement *s)
{
    EMIT(s->b, OP_SLEEP, source(s, 0, TYPE_U32));
}

/* griddepcontrol does nothing because grids run one after another, and pmevent because no profiler
 * counts events. */
static void lower_nothing(struct statement *s)
{
    ignore(s, "launch_dependents wait mask");
}

/* clang-format off */
const struct mnemonic control_mnemonics[] = {
    {"bra",            lower_bra,       T(NONE), .operands = 1},
    {"brx",            lower_brx,       T(NONE), .operands = 2},
    {"call",           lower_call,      T(NONE), .operands = 1, .optional_operands = 3, .op = OP_CALL},
    {"ret",            lower_ret,       T(NONE), .operands = 0},
    {"exit",           lower_exit,      T(NONE), .operands = 0},
    {"trap",           lower_trap,      T(NONE), .operands = 0},
    {"brkpt",          lower_trap,      T(NONE), .operands = 0},
    {"nanosleep",      lower_nanosleep, T(U32),  .operands = 1},
    {"griddepcontrol", lower_nothing,   T(NONE), .operands = 0, .pure = true},
    {"pmevent",        lower_nothing,   T(NONE), .operands = 1, .pure = true},
    {0},
};
/* clang-format on */
