/* Emits reads, writes, spills and reloads of the kernel's registers, in the form and storage that
 * the plan gave each, and passes registers to the interpreter's handlers. */
#include "engine/jit/llvm/emitter.h"

static LLVMTypeRef part_type(const struct emitter *e, ir_value reg)
{
    return lanes_of(class_type(e, ir_class_of(e->fn, reg)),
                    plan_form(e->plan, reg)->varying ? WARP_SIZE : 1);
}

static unsigned part_count(const struct affine_form *form)
{
    return form->varying ? 1 : form->groups;
}

void set_variable(struct emitter *e, uint32_t variable, struct emitted_value value)
{
    e->variables[variable].value = value;
    e->variables[variable].generation = e->generation;
    e->variables[variable].is_in_slot = false;
}

struct emitted_value get_variable(struct emitter *e, uint32_t variable)
{
    if (has_variable(e, variable))
        return e->variables[variable].value;
    if (variable >= e->fn->values.count)
        return (struct emitted_value){{word(e, 0)}};
    struct emitted_value zeros = {0};
    for (unsigned i = 0; i < part_count(plan_form(e->plan, variable)); i++)
        zeros.parts[i] = LLVMConstNull(part_type(e, variable));
    return zeros;
}

LLVMValueRef load_special(struct emitter *e, enum ir_special special)
{
    return load_invariant(
        e, special >= SPECIAL_GRID_ID ? e->i64 : e->i32, e->thread_block,
        (int64_t)(offsetof(struct thread_block, special) + special * sizeof(uint64_t)));
}

static struct emitted_value thread_id(struct emitter *e, enum ir_special special,
                                      const struct affine_form *form)
{
    const struct extent shape = e->plan->specialisation.shape;
    if (special == SPECIAL_WARP)
        return (struct emitted_value){{e->warp}};
    if (special == SPECIAL_TID_X && shape.y * shape.z == 1)
        return (struct emitted_value){{LLVMBuildMul(e->b, e->warp, word(e, WARP_SIZE), "")}};

    LLVMTypeRef rows =
        LLVMArrayType2(e->i32, sizeof((struct thread_block *)0)->ids[0] / sizeof(uint32_t));
    LLVMValueRef ids = element_at(e, rows, e->thread_block, e->warp);
    struct emitted_value value = {0};
    for (size_t i = 0; i < part_count(form); i++) {
        size_t offset = offsetof(struct thread_block, ids) + (size_t)special * ROW_BYTES_32 +
                        i * affine_group_lanes(form) * 4;
        value.parts[i] = load_invariant(e, lanes_of(e->i32, form->varying ? WARP_SIZE : 1), ids,
                                        (int64_t)offset);
    }
    return value;
}

static LLVMValueRef load_param(struct emitter *e, const struct ir_insn *insn)
{
    LLVMValueRef params = LLVMBuildIntToPtr(e->b, load_special(e, SPECIAL_PARAMS), e->pointer, "");
    LLVMValueRef bits = load_invariant(e, LLVMIntTypeInContext(e->context, 8U * insn->access.size),
                                       params, insn->imm);
    return LLVMBuildIntCast2(e->b, bits, insn->wide ? e->i64 : e->i32, insn->access.is_signed, "");
}

struct emitted_value stable_instruction(struct emitter *e, const struct ir_insn *insn,
                                        const struct affine_form *form)
{
    LLVMValueRef scalar;
    if (!part_count(form))
        return (struct emitted_value){0};
    if (insn->op == OP_PARAM) {
        scalar = load_param(e, insn);
    } else if (insn->op == OP_SYMBOL) {
        LLVMValueRef symbols =
            load_invariant(e, e->pointer, e->thread_block, offsetof(struct thread_block, symbols));
        scalar = load_invariant(e, e->i64, symbols, insn->imm * 8);
    } else if (insn->op == OP_FRAME) {
        scalar = LLVMBuildMul(e->b, e->warp,
                              word(e, WARP_SIZE * e->plan->specialisation.stack_bytes), "");
        scalar = LLVMBuildAdd(e->b, scalar, word(e, (uint32_t)insn->imm), "");
    } else if (insn->imm <= SPECIAL_WARP) {
        return thread_id(e, (enum ir_special)insn->imm, form);
    } else {
        scalar = load_special(e, (enum ir_special)insn->imm);
    }
    return (struct emitted_value){{scalar}};
}

void spill_register(struct emitter *e, ir_value reg)
{
    const struct value_plan *plan = &e->plan->values[reg];
    struct emitted_value value = get_variable(e, reg);
    unsigned count = part_count(&plan->form);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef part = value.parts[i];
        if (ir_class_of(e->fn, reg) == CLASS_PRED)
            part =
                plan->form.varying ? lanes_to_mask(e, part) : LLVMBuildSExt(e->b, part, e->i32, "");
        store_at(e, part, e->spill_area, plan->slot + i * plan_slot_bytes(e->plan, reg) / count);
    }
}

void reload_register(struct emitter *e, ir_value reg)
{
    const struct value_plan *plan = &e->plan->values[reg];
    bool is_predicate = ir_class_of(e->fn, reg) == CLASS_PRED;
    struct emitted_value value = {0};
    unsigned count = part_count(&plan->form);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef part = load_at(e, is_predicate ? e->i32 : part_type(e, reg), e->spill_area,
                                    plan->slot + i * plan_slot_bytes(e->plan, reg) / count);
        value.parts[i] = !is_predicate        ? part
                         : plan->form.varying ? mask_to_lanes(e, part)
                                              : is_nonzero(e, part);
    }
    set_variable(e, reg, value);
    e->variables[reg].is_in_slot = true;
}

struct emitted_value read_register(struct emitter *e, ir_value reg)
{
    const struct value_plan *plan = &e->plan->values[reg];
    if (!has_variable(e, reg) && plan->storage == STORAGE_SPILLED)
        reload_register(e, reg);
    if (!has_variable(e, reg) && plan->storage == STORAGE_REMATERIALISED && part_count(&plan->form))
        set_variable(e, reg, stable_instruction(e, plan->def, &plan->form));
    return get_variable(e, reg);
}

static LLVMValueRef lane_of(struct emitter *e, LLVMTypeRef type, const struct affine_form *form,
                            const struct emitted_value *value, unsigned lane)
{
    LLVMValueRef offset = LLVMConstInt(type, (uint64_t)form->offsets[lane], false);
    if (!form->groups)
        return offset;
    LLVMValueRef first = value->parts[lane / affine_group_lanes(form)];
    return form->offsets[lane] ? LLVMBuildAdd(e->b, first, offset, "") : first;
}

static LLVMValueRef vector_of(struct emitter *e, LLVMTypeRef type, const struct affine_form *form,
                              struct emitted_value value)
{
    if (form->varying)
        return value.parts[0];
    LLVMValueRef lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes[lane] = LLVMConstInt(type, (uint64_t)form->offsets[lane], false);
    LLVMValueRef offsets = LLVMConstVector(lanes, WARP_SIZE);
    if (!form->groups)
        return offsets;
    for (unsigned i = 0; i < form->groups; i++)
        value.parts[i] = splat(e, value.parts[i], affine_group_lanes(form));
    LLVMValueRef firsts = join_lanes(e, value.parts, form->groups);
    return LLVMIsNull(offsets) ? firsts : LLVMBuildAdd(e->b, firsts, offsets, "");
}

LLVMValueRef read_vector(struct emitter *e, ir_value reg)
{
    return vector_of(e, class_type(e, ir_class_of(e->fn, reg)), plan_form(e->plan, reg),
                     read_register(e, reg));
}

LLVMValueRef read_lane(struct emitter *e, ir_value reg, unsigned lane)
{
    struct emitted_value value = read_register(e, reg);
    return lane_of(e, class_type(e, ir_class_of(e->fn, reg)), plan_form(e->plan, reg), &value,
                   lane);
}

void write_register(struct emitter *e, ir_value reg, const struct affine_form *form,
                    struct emitted_value value)
{
    const struct value_plan *plan = &e->plan->values[reg];
    LLVMTypeRef type = class_type(e, ir_class_of(e->fn, reg));
    struct emitted_value kept = {0};
    if (plan->form.varying)
        kept.parts[0] = vector_of(e, type, form, value);
    for (unsigned i = 0; i < plan->form.groups; i++)
        kept.parts[i] = lane_of(e, type, form, &value, i * affine_group_lanes(&plan->form));
    if (e->variables[reg].shared_in == e->block + 1 && has_variable(e, reg))
        kept.parts[0] = LLVMBuildSelect(e->b, mask_to_lanes(e, e->mask), kept.parts[0],
                                        e->variables[reg].value.parts[0], "");

    set_variable(e, reg, kept);
    if (plan->storage == STORAGE_SPILLED)
        spill_register(e, reg);
    if (reg == e->last_address)
        e->last_address = 0;
    if (reg == e->uniformity.predicate)
        e->uniformity.predicate = 0;
}

void write_plain(struct emitter *e, ir_value reg, LLVMValueRef value)
{
    write_register(e, reg, lane_count(value) == 1 ? &uniform_form : &varying_form,
                   (struct emitted_value){{value}});
}

static void take_handler_results(struct emitter *e, const struct ir_insn *insn)
{
    struct affine_form form = plan_derive(e->plan, insn).form;
    for (unsigned i = 0; i < insn->dst_count; i++) {
        enum ir_class class = ir_class_of(e->fn, insn->dst[i]);
        LLVMTypeRef type = class == CLASS_64 ? e->i64 : e->i32;
        LLVMValueRef row = workspace_row(e, i);
        /* A pure handler computes every lane; any other, only the active ones. */
        if (!form.varying && !ir_has(insn, OP_PURE))
            row = element_at(e, type, row, first_lane_of(e, e->mask));
        struct emitted_value value = {0};
        for (unsigned part = 0; part < part_count(&form); part++) {
            LLVMValueRef bits =
                load_at(e, lanes_of(type, form.varying ? WARP_SIZE : 1), row,
                        (int64_t)part * affine_group_lanes(&form) * (class == CLASS_64 ? 8 : 4));
            value.parts[part] = class == CLASS_PRED ? is_nonzero(e, bits) : bits;
        }
        write_register(e, insn->dst[i], &form, value);
    }
}

static LLVMValueRef current_step(struct emitter *e)
{
    LLVMValueRef steps =
        load_invariant(e, e->pointer, e->jit_state, offsetof(struct jit_state, warp.steps));
    return byte_offset(e, steps, (int64_t)(e->insn_index * sizeof(struct step)));
}

void call_on_step(struct emitter *e, LLVMValueRef function)
{
    store_at(e, e->mask, e->jit_state, offsetof(struct jit_state, warp.active));
    LLVMTypeRef type = LLVMFunctionType(e->pointer, TYPES(e->pointer, e->pointer), 2, false);
    LLVMBuildCall2(e->b, type, function, VALUES(e->jit_state, current_step(e)), 2, "");
}

void pass_to_handler(struct emitter *e, const struct ir_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++) {
        LLVMValueRef row = read_vector(e, insn->src[i]);
        if (ir_class_of(e->fn, insn->src[i]) == CLASS_PRED)
            row = LLVMBuildSExt(e->b, row, lanes_of(e->i32, WARP_SIZE), "");
        store_at(e, row, workspace_row(e, insn->dst_count + i), 0);
    }
    if (ir_has(insn, OP_COLLECTIVE))
        store_at(e, e->mask, e->jit_state, offsetof(struct jit_state, warp.live));
    call_on_step(e, load_at(e, e->pointer, current_step(e), offsetof(struct step, run)));
}

void call_handler(struct emitter *e, const struct ir_insn *insn)
{
    pass_to_handler(e, insn);
    take_handler_results(e, insn);
}
