/* Parses one PTX instruction, finds its row in the tables of mnemonics, calls its lowering
 * function, and applies its guard predicate. A modifier that the lowering did not take is an
 * error. */
#include "engine/ptx/lower/statement.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/ptx/features.h"
#include "engine/ptx/lower/cluster.h"

static _Noreturn void reject_as(const struct statement *s, const struct ptx_operand *operand,
                                bool invalid, const char *reason)
{
    char message[MAX_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%.*s: %s", (int)MIN(s->spelling.length, 120U),
             s->spelling.start, reason);
    lex_fail_as(&s->f->lex, invalid, operand ? operand->at : s->spelling.start, message);
}

void reject(const struct statement *s, const struct ptx_operand *operand, const char *format, ...)
{
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    reject_as(s, operand, false, message);
}

void reject_invalid(const struct statement *s, const struct ptx_operand *operand,
                    const char *format, ...)
{
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    reject_as(s, operand, ptx_version_is_known(s->f->symbol->unit), message);
}

static bool take_slice(struct statement *s, struct slice modifier)
{
    for (unsigned i = 0; i < s->modifier_count; i++) {
        if (slice_equal(s->modifiers[i], modifier)) {
            s->taken |= 1U << i;
            return true;
        }
    }
    return false;
}

bool take(struct statement *s, const char *modifier)
{
    return take_slice(s, slice_of(modifier));
}

static struct slice next_choice(const char **choices)
{
    struct slice choice = {*choices, (size_t)(strchrnul(*choices, ' ') - *choices)};
    *choices += choice.length + (choice.start[choice.length] == ' ');
    return choice;
}

int take_one_of(struct statement *s, const char *choices)
{
    for (int index = 0; *choices && s->modifier_count; index++)
        if (take_slice(s, next_choice(&choices)))
            return index;
    return -1;
}

int require_one_of(struct statement *s, const char *choices)
{
    int index = take_one_of(s, choices);
    if (index < 0)
        reject(s, NULL, "needs one of these modifiers: %s", choices);
    return index;
}

static int index_among(struct slice word, const char *choices)
{
    for (int index = 0; *choices; index++)
        if (slice_equal(word, next_choice(&choices)))
            return index;
    return -1;
}

int require_next_of(struct statement *s, const char *choices)
{
    for (unsigned i = 0; i < s->modifier_count; i++) {
        int index = s->taken >> i & 1 ? -1 : index_among(s->modifiers[i], choices);
        if (index >= 0) {
            s->taken |= 1U << i;
            return index;
        }
    }
    reject(s, NULL, "needs another of these modifiers: %s", choices);
}

void refuse_modifiers(struct statement *s, const char *choices)
{
    while (*choices) {
        struct slice choice = next_choice(&choices);
        if (take_slice(s, choice))
            reject(s, NULL, "'.%.*s' is not supported", SLICE_ARG(choice));
    }
}

static bool all_taken(const struct statement *s)
{
    return s->taken == (1U << s->modifier_count) - 1;
}

void ignore(struct statement *s, const char *choices)
{
    while (*choices && !all_taken(s))
        take_slice(s, next_choice(&choices));
}

enum ptx_type require_type(const struct statement *s, unsigned index, uint64_t allowed)
{
    if (!(allowed >> s->types[index] & 1))
        reject(s, NULL, "these types are not supported");
    return s->types[index];
}

void require_operands(const struct statement *s, unsigned count)
{
    if (s->operand_count != count)
        reject(s, NULL, "takes %u operands, not %u", count, s->operand_count);
}

uint32_t require_constant(const struct statement *s, unsigned index, uint64_t limit)
{
    const struct ptx_operand *operand = &s->operands[index];
    if (operand->kind != OPERAND_CONSTANT || operand->constant.kind != TOKEN_INTEGER ||
        operand->constant.bits >= limit)
        reject(s, operand, "needs a constant below %llu here", (unsigned long long)limit);
    return (uint32_t)operand->constant.bits;
}

struct row {
    const struct mnemonic *mnemonic;
    const struct ptx_rules *rules;
    struct row *next;
};

static struct names rows_by_name;

static void index_mnemonics(void)
{
    static struct arena arena;
    static const struct mnemonic *const families[] = {
        integer_mnemonics, bit_mnemonics,       float_mnemonics,      compare_mnemonics,
        convert_mnemonics, move_mnemonics,      memory_mnemonics,     control_mnemonics,
        stack_mnemonics,   sync_mnemonics,      video_mnemonics,      mma_mnemonics,
        wmma_mnemonics,    copy_mnemonics,      mbarrier_mnemonics,   cluster_mnemonics,
        texture_mnemonics, warpgroup_mnemonics, tensor_map_mnemonics, tcgen05_mnemonics,
        tile_mnemonics,
    };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct mnemonic *mnemonic = families[i]; mnemonic->name; mnemonic++) {
            struct slice name = slice_of(mnemonic->name);
            struct row row = {mnemonic, NULL, names_get(&rows_by_name, name)};
            row.rules = row.next ? row.next->rules : ptx_rules_for(name, &arena);
            names_set(&rows_by_name, name, arena_copy(&arena, &row, sizeof row));
        }
    }
}

static const struct row *find_row(const struct statement *s, struct slice name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_mnemonics);
    const struct row *row = names_get(&rows_by_name, name);
    /* NVIDIA's own libraries use instructions that start with '_', and the manual has none. */
    if (!row && (name.start[0] == '_' || slice_is(name, "istypep")))
        reject(s, NULL, "unsupported instruction");
    if (!row)
        reject_invalid(s, NULL, "unknown instruction");
    for (; row; row = row->next) {
        uint64_t types = row->mnemonic->types ? row->mnemonic->types : T(NONE);
        if (types >> s->type & 1 && s->type_count <= 1U + row->mnemonic->extra_types)
            return row;
    }
    /* We support every form of these instructions on the basic types, so any other form is
     * invalid. */
    static const char complete[] = "add sub mul mad fma div rem abs neg min max rcp sqrt and or "
                                   "xor not shl shr popc clz setp selp";
    if (index_among(name, complete) >= 0 && s->type_count == 1 &&
        (T(PRED) | T_BYTE | T_BITS | T_INTEGER | T_FLOAT) >> s->type & 1)
        reject_invalid(s, NULL, "has no form for this type");
    reject(s, NULL, s->type ? "these types are not supported" : "needs a type");
}

static void parse_modifiers(struct statement *s)
{
    struct lexer *lex = &s->f->lex;
    while (lex->token.kind == TOKEN_DOTTED) {
        s->spelling.length = (size_t)(lex->next - s->spelling.start);
        struct slice word = lex_take(lex).text;
        enum ptx_type type = ptx_type_named(word);
        if (type ? s->type_count == MAX_TYPES : s->modifier_count == MAX_MODIFIERS)
            reject(s, NULL, "too many modifiers");
        if (type)
            s->types[s->type_count++] = type;
        else
            s->modifiers[s->modifier_count++] = word;
    }
    s->type = s->types[0];
}

static void parse_operands(struct statement *s)
{
    const struct mnemonic *mnemonic = s->mnemonic;
    struct lexer *lex = &s->f->lex;
    unsigned most = mnemonic->operands + mnemonic->optional_operands;
    while (!lex_accept(lex, ';')) {
        if (s->operand_count && !lex_accept(lex, ','))
            lex_fail_expected(lex, "',' or ';'");
        if (s->operand_count == most)
            reject(s, NULL, "takes at most %u operands", most);
        s->operands[s->operand_count++] = ptx_parse_operand(s->f, mnemonic->op == OP_CALL);
    }
    if (s->operand_count < mnemonic->operands)
        reject_invalid(s, NULL, "takes %u operands, not %u", mnemonic->operands, s->operand_count);
}

/* A modifier that has been understood may be repeated. */
static void take_repetitions(struct statement *s)
{
    for (unsigned i = 0; i < s->modifier_count; i++)
        for (unsigned j = 0; j < i; j++)
            if (slice_equal(s->modifiers[i], s->modifiers[j]))
                s->taken |= (s->taken >> j & 1) << i;
}

static void check_all_understood(struct statement *s)
{
    if (!all_taken(s))
        take_repetitions(s);
    if (!all_taken(s))
        reject(s, NULL, "'.%.*s' is not supported here",
               SLICE_ARG(s->modifiers[__builtin_ctz(~s->taken)]));
    for (unsigned i = 0; i < s->operand_count; i++)
        if (s->operands[i].second)
            reject(s, s->operands[i].second, "has no second result");
}

/* Whether the instruction's one result can go straight to its register. */
static bool can_write_in_place(struct ptx_function *f, ir_value first_temporary)
{
    const struct ir_block *block = &f->b.fn->blocks.items[f->b.block];
    if (f->writes.count != 1 || !block->insns.count)
        return false;
    const struct ir_insn *last = &VEC_LAST(&block->insns);
    const struct deferred_write *write = f->writes.items;
    return last->dst_count == 1 && last->dst[0] == write->value &&
           write->value >= first_temporary && ir_may_write(last, write->target);
}

static void commit_writes(struct ptx_function *f, ir_value guard, ir_value first_temporary)
{
    struct ir_builder *b = &f->b;
    /* Several writes go through fresh registers, since one write's target may be another's
     * value. */
    VEC_EACH (write, &f->writes) {
        if (guard) {
            write->value = ir_select(b, guard, write->value, write->target);
        } else if (f->writes.count > 1) {
            ir_value copy = ir_register(b->fn, ir_class_of(b->fn, write->value));
            ir_move(b, copy, write->value);
            write->value = copy;
        }
    }
    if (can_write_in_place(f, first_temporary)) {
        ir_last(b)->dst[0] = f->writes.items[0].target;
    } else {
        VEC_EACH (write, &f->writes)
            ir_move(b, write->target, write->value);
    }
    f->writes.count = 0;
}

static void mark_position(struct ptx_function *f, const char *at)
{
    const struct ptx_unit *unit = f->symbol->unit;
    struct ir_kernel *kernel = f->linker->kernel;
    f->b.position = (uint32_t)kernel->positions.count;
    VEC_PUSH(&kernel->positions,
             (struct ir_position){(uint32_t)(unit - f->linker->module->units),
                                  (uint32_t)(at - unit->source.text), f->file, f->line, f->caller});
}

/* Before PTX ISA 1.4, these instructions were approximate without saying .approx. */
static void imply_approx(struct statement *s, struct slice name)
{
    if (s->f->symbol->unit->version < 14 && s->modifier_count < MAX_MODIFIERS &&
        index_among(name, "sin cos lg2 ex2 rsqrt") >= 0 && !take(s, "approx"))
        s->modifiers[s->modifier_count++] = slice_of("approx");
}

static void require_version_and_target(const struct statement *s, const struct ptx_rules *rules)
{
    struct ptx_instruction_form form = {
        .spelling = s->spelling,
        .types = s->types,
        .modifiers = s->modifiers,
        .type_count = s->type_count,
        .modifier_count = s->modifier_count,
        .operand_count = s->operand_count,
        .has_second_result = s->operands[0].second,
    };
    ptx_require_instruction(s->f->symbol->unit, &s->f->lex, &form, rules);
}

/* instruction := name modifier* (operand (',' operand)*)? ';' */
void ptx_lower_instruction(struct ptx_function *f, struct token name, ir_value guard)
{
    struct statement s = {.f = f, .b = &f->b, .spelling = name.text};
    parse_modifiers(&s);
    imply_approx(&s, name.text);
    const struct row *row = find_row(&s, name.text);
    s.mnemonic = row->mnemonic;
    parse_operands(&s);
    require_version_and_target(&s, row->rules);
    mark_position(f, name.at);

    uint32_t after = 0;
    if (guard && !s.mnemonic->pure) {
        uint32_t guarded = ir_add_block(f->b.fn);
        after = ir_add_block(f->b.fn);
        ir_branch(&f->b, guard, guarded, after);
        f->b.block = guarded;
    }
    ir_value first_temporary = (ir_value)f->b.fn->values.count;
    s.mnemonic->lower(&s);
    check_all_understood(&s);
    commit_writes(f, after ? 0 : guard, first_temporary);
    if (after) {
        ir_jump(&f->b, after);
        f->b.block = after;
    }
}

static ir_value read_guard(struct ptx_function *f, struct token name)
{
    uint32_t index;
    struct ptx_binding *binding = scope_find(&f->scopes, name.text, &index);
    if (!binding && slice_is(name.text, "%is_explicit_cluster"))
        return is_explicit_cluster(&f->b);
    if (!binding || binding->kind != BOUND_REGISTERS || binding->type != TYPE_PRED)
        lex_invalid(&f->lex, name.at, "guard '%.*s' must be declared .pred", SLICE_ARG(name.text));
    return ptx_register(f, binding, index, 0);
}

/* guarded := '@' '!'? name instruction */
void ptx_lower_guarded(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    lex_expect(lex, '@');
    bool negated = lex_accept(lex, '!');
    ir_value guard = read_guard(f, lex_expect_kind(lex, TOKEN_NAME, "a predicate"));
    ptx_lower_instruction(f, lex_expect_kind(lex, TOKEN_NAME, "an instruction"),
                          negated ? ir_not(&f->b, guard) : guard);
}
