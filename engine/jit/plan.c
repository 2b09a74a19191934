/* Creates the JIT's plan, starting with divergence analysis: which values differ between lanes, and
 * which branches split a warp. Each depends on the other, so both start from the best case and are
 * revised until nothing changes. */
#include "engine/jit/plan.h"

#include "engine/extent.h"

/* LLVM would take minutes over a larger kernel. */
enum { MAX_INSTRUCTIONS = 60000, MAX_BLOCKS = 8192 };

static struct affine_form form_of_special(const struct jit_plan *plan, enum ir_special special)
{
    const struct extent shape = plan->specialisation.shape;
    struct affine_form form = affine_constant(0, false);
    switch (special) {
    case SPECIAL_TID_X:
    case SPECIAL_TID_Y:
    case SPECIAL_TID_Z:
    case SPECIAL_WARP: return affine_thread_id(special, shape);
    case SPECIAL_LANE:
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            form.offsets[lane] = lane;
        return form;
    case SPECIAL_NTID_X: return affine_constant(shape.x, false);
    case SPECIAL_NTID_Y: return affine_constant(shape.y, false);
    case SPECIAL_NTID_Z: return affine_constant(shape.z, false);
    case SPECIAL_DYNAMIC_SHARED_OFFSET:
        return affine_constant(plan->kernel->dynamic_shared_offset, false);
    default: return uniform_form;
    }
}

static struct affine_form form_of_frame(const struct jit_plan *plan, int64_t offset)
{
    struct affine_form form = uniform_form;
    form.alignment = (uint8_t)__builtin_ctzll((uint64_t)offset | FRAME_ALIGNMENT);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        form.offsets[lane] = (int64_t)lane * plan->specialisation.stack_bytes;
    return form;
}

static struct affine_form uniform_if(const struct jit_plan *plan, ir_value value)
{
    return affine_is_uniform(plan_form(plan, value)) ? uniform_form : varying_form;
}

static struct affine_form form_of_impure(const struct jit_plan *plan, const struct ir_insn *insn)
{
    switch (insn->op) {
    case OP_SPECIAL: return form_of_special(plan, (enum ir_special)insn->imm);
    case OP_FRAME: return form_of_frame(plan, insn->imm);
    case OP_PARAM:
    case OP_SYMBOL:
    case OP_ACTIVEMASK:
    case OP_BARRIER_COUNT:
    case OP_CLOCK: return uniform_form;
    case OP_LOAD:
    case OP_BALLOT:
    case OP_REDUX: return uniform_if(plan, insn->src[0]);
    case OP_SHUFFLE: return uniform_if(plan, insn->src[2]);
    default: return varying_form;
    }
}

struct affine_result plan_derive(const struct jit_plan *plan, const struct ir_insn *insn)
{
    if (!ir_has(insn, OP_PURE))
        return (struct affine_result){form_of_impure(plan, insn), 0};
    struct affine_form sources[3];
    for (unsigned i = 0; i < insn->src_count; i++)
        sources[i] = *plan_form(plan, insn->src[i]);
    return affine_derive(insn, sources, ir_class_of(plan->fn, insn->dst[0]),
                         plan->specialisation.speculates);
}

static bool needs_deriving(const struct jit_plan *plan, const struct ir_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        if (!plan_form(plan, insn->src[i])->known)
            return false;
    for (unsigned i = 0; i < insn->dst_count; i++)
        if (!plan_form(plan, insn->dst[i])->varying)
            return true;
    return false;
}

static bool spread_forms(struct jit_plan *plan)
{
    bool changed = false;
    EACH_INSN (insn, plan->fn) {
        if (!needs_deriving(plan, insn))
            continue;
        struct affine_form derived = plan_derive(plan, insn).form;
        for (unsigned i = 0; i < insn->dst_count; i++) {
            struct affine_form *form = &plan->values[insn->dst[i]].form;
            struct affine_form joined =
                affine_join(form, &derived, ir_class_of(plan->fn, insn->dst[i]));
            changed |= !affine_equal(form, &joined);
            *form = joined;
        }
    }
    return changed;
}

/* A register that is written while waiting lanes need its old value has to hold both values, so it
 * becomes varying. */
static bool find_blends(struct jit_plan *plan)
{
    const struct ir_function *fn = plan->fn;
    /* The basic block, plus 1. */
    uint32_t *needed_in = xcalloc(fn->values.count, sizeof *needed_in);
    bool changed = false;
    for (uint32_t block = 0; block < fn->blocks.count; block++) {
        EACH_MEMBER (pending, &plan->frontiers, block)
            EACH_MEMBER (value, &plan->live_in, *pending)
                needed_in[*value] = block + 1;
        VEC_EACH (insn, &fn->blocks.items[block].insns) {
            for (unsigned i = 0; i < insn->dst_count; i++) {
                struct value_plan *value = &plan->values[insn->dst[i]];
                if (needed_in[insn->dst[i]] != block + 1)
                    continue;
                changed |= !value->form.varying;
                value->form = varying_form;
                value->blended = true;
            }
        }
    }
    free(needed_in);
    return changed;
}

static bool steps_by_a_constant(const struct affine_form *form)
{
    bool steps = !form->varying && form->groups <= 1 && form->offsets[1] != form->offsets[0];
    for (unsigned lane = 2; lane < WARP_SIZE && steps; lane++)
        steps = (uint64_t)form->offsets[lane] - (uint64_t)form->offsets[lane - 1] ==
                (uint64_t)form->offsets[1] - (uint64_t)form->offsets[0];
    return steps;
}

/* Whether the instruction is linear in the lane's index, as in `threadIdx.x * width + column`. */
static bool makes_uniform_stride(const struct jit_plan *plan, const struct ir_insn *insn)
{
    enum ir_op op = insn->op;
    bool multiplies = op == OP_MUL || op == OP_MAD || op == OP_MAD_WIDE_S || op == OP_MAD_WIDE_U;
    if (!multiplies && op != OP_MOV && op != OP_ADD && op != OP_SUB && op != OP_SHL &&
        op != OP_SEXT && op != OP_ZEXT)
        return false;
    for (unsigned i = 0; i < insn->src_count; i++) {
        const struct value_plan *source = &plan->values[insn->src[i]];
        if (!source->has_uniform_stride && !affine_is_uniform(&source->form) &&
            !steps_by_a_constant(&source->form))
            return false;
    }
    return !multiplies || affine_is_uniform(plan_form(plan, insn->src[0])) ||
           affine_is_uniform(plan_form(plan, insn->src[1]));
}

/* Notes which values come from memory or from the grid's size, or have a stride. That only guides
 * heuristics, so one pass is enough. */
static void find_origins(struct jit_plan *plan)
{
    EACH_INSN (insn, plan->fn) {
        bool loaded = ir_has(insn, OP_MEMORY),
             scales = insn->op == OP_SPECIAL && insn->imm == SPECIAL_NCTAID_X;
        for (unsigned i = 0; i < insn->src_count; i++) {
            loaded |= plan->values[insn->src[i]].comes_from_memory;
            scales |= plan->values[insn->src[i]].scales_with_grid;
        }
        for (unsigned i = 0; i < insn->dst_count; i++) {
            struct value_plan *value = &plan->values[insn->dst[i]];
            value->comes_from_memory |= loaded && value->form.varying;
            value->has_uniform_stride = value->form.varying && makes_uniform_stride(plan, insn);
            value->scales_with_grid |= scales && affine_is_uniform(&value->form);
        }
    }
}

static void analyse(struct jit_plan *plan)
{
    const struct ir_function *fn = plan->fn;
    for (ir_value value = 1; value < fn->values.count; value++)
        if (ir_is_constant(fn, value))
            plan->values[value].form =
                affine_constant(ir_bits(fn, value), ir_class_of(fn, value) == CLASS_64);
    do {
        while (spread_forms(plan))
            ;
        for (uint32_t block = 0; block < fn->blocks.count; block++) {
            const struct ir_insn *last = ir_terminator(&fn->blocks.items[block]);
            plan->blocks[block].diverges =
                last->op == OP_BRANCH && !affine_is_uniform(plan_form(plan, last->src[0]));
        }
        plan_find_frontiers(plan);
    } while (find_blends(plan));
    find_origins(plan);
}

struct jit_plan *plan_create(const struct ir_kernel *kernel, struct specialisation specialisation,
                             struct diag *declined)
{
    const struct ir_function *fn = kernel->functions.items[0];
    struct jit_plan *plan = xcalloc(1, sizeof *plan);
    *plan = (struct jit_plan){
        .kernel = kernel,
        .fn = fn,
        .specialisation = specialisation,
        .blocks = xcalloc(fn->blocks.count, sizeof *plan->blocks),
        .warp_count = (uint32_t)(extent_volume(specialisation.shape) + WARP_SIZE - 1) / WARP_SIZE,
    };
    for (size_t block = 0; block < fn->blocks.count; block++) {
        plan->blocks[block].first_insn = plan->insn_count;
        plan->insn_count += (uint32_t)fn->blocks.items[block].insns.count;
    }
    if (plan->insn_count > MAX_INSTRUCTIONS || fn->blocks.count > MAX_BLOCKS) {
        diag_fail(declined, "it has more than %d instructions or %d basic blocks", MAX_INSTRUCTIONS,
                  MAX_BLOCKS);
        plan_free(plan);
        return NULL;
    }
    plan->values = xcalloc(fn->values.count, sizeof *plan->values);
    plan->live_in = ir_live_in(fn);
    analyse(plan);
    plan_find_safepoints(plan);
    plan_find_bases(plan);
    return plan;
}

void plan_free(struct jit_plan *plan)
{
    if (!plan)
        return;
    free(plan->values);
    free(plan->blocks);
    ir_lists_free(&plan->live_in);
    ir_lists_free(&plan->frontiers);
    ir_lists_free(&plan->safepoint_live);
    VEC_FREE(&plan->safepoints);
    free(plan);
}
