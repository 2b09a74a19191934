/* Translates a kernel's IR into the interpreter's steps. Values that are the same in all warps are
 * hoisted, to be computed once for a launch or for a block. */
#include <stdatomic.h>

#include "base/names.h"
#include "base/run/options.h"
#include "engine/interp/handlers.h"
#include "engine/ir/analysis.h"

/* How often a value has to be computed. */
enum update_level { EACH_LAUNCH, EACH_THREAD_BLOCK, EACH_WARP };

struct translator {
    struct interp_code *code;
    struct procedure *procedure;
    uint8_t *levels;
    struct names constant_rows;
    struct arena arena;
};

static row_ref add_invariant_row(struct interp_code *code, bool wide)
{
    row_ref row = code->invariant_bytes + BANK_INVARIANT;
    code->invariant_bytes += wide ? ROW_BYTES_64 : ROW_BYTES_32;
    return row;
}

static row_ref constant_row(struct translator *t, const struct ir_value_info *value)
{
    struct constant_entry {
        uint64_t key[2];
        row_ref row;
    } probe = {.key = {value->bits, value->class == CLASS_64}};
    struct constant_entry *entry =
        names_get(&t->constant_rows, (struct slice){(char *)probe.key, sizeof probe.key});
    if (!entry) {
        probe.row = add_invariant_row(t->code, probe.key[1]);
        VEC_PUSH(&t->code->constants, (struct constant_row){probe.row, probe.key[1], value->bits});
        entry = arena_copy(&t->arena, &probe, sizeof probe);
        names_set(&t->constant_rows, (struct slice){(char *)entry->key, sizeof entry->key}, entry);
    }
    return entry->row;
}

/* The special registers are numbered by how often they change: by warp, by block, then by launch.
 */
static bool reads_warp_bank(const struct ir_insn *insn)
{
    return insn->op == OP_SPECIAL && insn->imm <= SPECIAL_WARP;
}

static enum update_level level_of(const struct translator *t, const struct ir_insn *insn,
                                  bool is_in_entry_block)
{
    if (insn->op == OP_SPECIAL)
        return reads_warp_bank(insn)                                       ? EACH_WARP
               : insn->imm >= SPECIAL_CTAID_X && insn->imm <= SPECIAL_SMID ? EACH_THREAD_BLOCK
                                                                           : EACH_LAUNCH;
    if (!ir_has(insn, OP_PURE | OP_STABLE) || insn->op == OP_FRAME)
        return EACH_WARP;
    enum update_level level = EACH_LAUNCH;
    for (unsigned i = 0; i < insn->src_count; i++)
        level = MAX(level, (enum update_level)t->levels[insn->src[i]]);
    /* A value that the block might never need is not worth computing in advance for each block. */
    return level == EACH_THREAD_BLOCK && !is_in_entry_block ? EACH_WARP : level;
}

/* Gives rows to the values that no warp needs to compute. */
static void place_invariants(struct translator *t)
{
    const struct ir_function *fn = t->procedure->fn;
    row_ref *rows = t->procedure->rows;
    for (ir_value value = 1; value < fn->values.count; value++) {
        bool constant = ir_is_constant(fn, value);
        rows[value] = constant ? constant_row(t, &fn->values.items[value]) : NO_ROW;
        t->levels[value] = constant ? EACH_LAUNCH : EACH_WARP;
    }
    struct ir_usage *usage = ir_count_usage(fn);
    VEC_EACH (block, &fn->blocks) {
        bool is_in_entry_block = block == fn->blocks.items && t->procedure == t->code->procedures;
        VEC_EACH (insn, &block->insns) {
            if (insn->dst_count != 1 || usage[insn->dst[0]].def_count != 1)
                continue;
            ir_value value = insn->dst[0];
            t->levels[value] = level_of(t, insn, is_in_entry_block);
            if (reads_warp_bank(insn))
                rows[value] = (row_ref)insn->imm * ROW_BYTES_32 + BANK_WARP;
            else if (t->levels[value] != EACH_WARP)
                rows[value] = add_invariant_row(t->code, ir_class_of(fn, value) == CLASS_64);
        }
    }
    free(usage);
}

/* Marks a backward jump or a call. Code that runs for ever keeps coming to such a step, so the
 * timeout is checked there. */
static void note_loop(struct interp_code *code, struct step *step)
{
    code->loops = true;
    if (options()->kernel_timeout)
        check_timeout_at(step);
}

static struct step make_step(struct translator *t, const struct ir_insn *insn)
{
    struct step step = {.imm = insn->imm, .insn = insn};
    row_ref *operands = step.operands;
    if (insn->op == OP_CALL || insn->op == OP_CALL_INDIRECT || insn->op == OP_RETURN ||
        ir_has(insn, OP_LISTED)) {
        size_t count = (size_t)insn->dst_count + insn->src_count;
        struct operand_list *list =
            arena_alloc(&t->code->arena, sizeof *list + count * sizeof(row_ref));
        list->caller = t->procedure;
        step.list = list;
        operands = list->operands;
    }
    for (unsigned i = 0; i < insn->dst_count; i++)
        *operands++ = t->procedure->rows[insn->dst[i]];
    for (unsigned i = 0; i < insn->src_count; i++)
        *operands++ = t->procedure->rows[insn->src[i]];
    choose_handler(&step);

    t->code->polls |= ir_polls(insn);
    t->code->touches_memory |= ir_has(insn, OP_MEMORY | OP_INDIRECT);
    if (insn->op == OP_CALL || insn->op == OP_CALL_INDIRECT)
        note_loop(t->code, &step);
    return step;
}

static void translate_insn(struct translator *t, const struct ir_insn *insn)
{
    struct interp_code *code = t->code;
    enum update_level level = insn->dst_count == 1 ? t->levels[insn->dst[0]] : EACH_WARP;
    if (insn->dst_count == 1 && t->procedure->rows[insn->dst[0]] % BANK_COUNT == BANK_WARP)
        return;
    if (ir_is_move(insn) && t->procedure->rows[insn->dst[0]] == t->procedure->rows[insn->src[0]])
        return;
    VEC_PUSH(level == EACH_LAUNCH         ? &code->for_launch
             : level == EACH_THREAD_BLOCK ? &code->for_block
                                          : &code->steps,
             make_step(t, insn));
}

/* Lanes that jump to an exit end at once, so that no other lanes wait for them. */
static uint32_t target_step(const struct procedure *procedure, uint32_t block)
{
    return procedure->fn->blocks.items[block].insns.items[0].op == OP_EXIT
               ? NO_STEP
               : procedure->block_steps[block];
}

static void translate_procedure(struct translator *t)
{
    struct interp_code *code = t->code;
    struct procedure *procedure = t->procedure;
    const struct ir_function *fn = procedure->fn;
    procedure->rows = ARENA_NEW(&code->arena, row_ref, fn->values.count);
    procedure->block_steps = ARENA_NEW(&code->arena, uint32_t, fn->blocks.count + 1);
    procedure->entry = (uint32_t)code->steps.count;
    t->levels = xcalloc(fn->values.count, 1);
    place_invariants(t);
    allocate_rows(procedure, procedure != code->procedures);

    procedure->block_steps[0] = procedure->entry;
    for (size_t block = 0; block < fn->blocks.count; block++) {
        VEC_EACH (insn, &fn->blocks.items[block].insns)
            translate_insn(t, insn);
        procedure->block_steps[block + 1] = (uint32_t)code->steps.count;
    }
    for (size_t index = 0; index < fn->blocks.count; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        struct step *last = &code->steps.items[procedure->block_steps[index + 1] - 1];
        bool goes_back = false;
        for (unsigned i = 0; i < ir_succ_count(block); i++) {
            *(i ? &last->other_target : &last->target) = target_step(procedure, block->succ[i]);
            goes_back |= block->succ[i] <= index;
        }
        if (goes_back)
            note_loop(code, last);
    }
    free(t->levels);
}

struct interp_code *code_translate(const struct ir_kernel *ir)
{
    static atomic_uint_fast64_t last_id;
    struct interp_code *code = xcalloc(1, sizeof *code);
    code->id = ++last_id;
    code->ir = ir;
    code->procedures = ARENA_NEW(&code->arena, struct procedure, ir->functions.count);
    struct translator t = {.code = code};
    for (size_t i = 0; i < ir->functions.count; i++) {
        t.procedure = &code->procedures[i];
        t.procedure->fn = ir->functions.items[i];
        EACH_INSN (insn, t.procedure->fn)
            code->sees_shared_window |=
                insn->op == OP_SPECIAL && insn->imm == SPECIAL_SHARED_WINDOW;
        if (t.procedure->fn->blocks.count)
            translate_procedure(&t);
    }
    names_free(&t.constant_rows);
    arena_free(&t.arena);
    return code;
}

void code_free(struct interp_code *code)
{
    if (!code)
        return;
    VEC_FREE(&code->steps);
    VEC_FREE(&code->for_launch);
    VEC_FREE(&code->for_block);
    VEC_FREE(&code->constants);
    arena_free(&code->arena);
    free(code);
}
