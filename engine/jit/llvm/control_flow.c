/* Emits a warp's control flow, building SSA form as it goes. Each basic block of the kernel is a
 * node, and each jump to it records the variables' values for its phis. At a divergent branch, the
 * later side's lanes wait in a mask. jit/thread_frontiers.c has predicted all of these jumps. */
#include <string.h>

#include "engine/jit/llvm/emitter.h"

struct edge {
    LLVMBasicBlockRef from;
    struct variable_state *states; /* of the node's variables */
    uint32_t generation;
    struct edge *next;
};

struct node {
    LLVMBasicBlockRef start;
    uint32_t *variables;
    uint32_t variable_count;
    struct edge *edges;
    struct emitted_value *phis; /* for each variable, once the node has been emitted */
};

static int by_number(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static struct node *node_of(struct emitter *e, uint32_t block)
{
    const struct jit_plan *plan = e->plan;
    struct node *node = &e->nodes[block];
    if (node->start)
        return node;
    node->start = new_block(e);

    VEC(uint32_t) all = {0};
    VEC_PUSH(&all, live_variable(e));
    VEC_PUSH(&all, pending_variable(e, block));
    EACH_MEMBER (value, &plan->live_in, block)
        VEC_PUSH(&all, *value);
    EACH_MEMBER (pending, &plan->frontiers, block) {
        VEC_PUSH(&all, pending_variable(e, *pending));
        EACH_MEMBER (value, &plan->live_in, *pending)
            VEC_PUSH(&all, *value);
    }
    qsort(all.items, all.count, sizeof *all.items, by_number);
    VEC_EACH (variable, &all)
        if (!node->variable_count || *variable != all.items[node->variable_count - 1])
            all.items[node->variable_count++] = *variable;
    node->variables = arena_copy(&e->arena, all.items, node->variable_count * sizeof *all.items);
    VEC_FREE(&all);
    return node;
}

/* Whether a variable needs a phi. Any other can be reloaded or rematerialised where it is used, so
 * it is dropped instead of merged. */
static bool needs_phi(const struct emitter *e, uint32_t variable)
{
    return variable >= e->fn->values.count || e->plan->values[variable].storage == STORAGE_REGISTER;
}

static void add_incoming(struct emitted_value phis, struct emitted_value value,
                         LLVMBasicBlockRef from)
{
    for (unsigned i = 0; i < MAX_GROUPS && phis.parts[i]; i++)
        LLVMAddIncoming(phis.parts[i], &value.parts[i], &from, 1);
}

/* Around a loop, lane masks are passed as vectors of bits, so that they stay in the host's mask
 * registers and off the critical path from one test to the next. */
static bool travels_as_vector(const struct emitter *e, uint32_t block, uint32_t variable)
{
    return e->target->has_mask_registers && e->plan->blocks[block].loop_end &&
           variable >= e->fn->values.count;
}

static struct emitted_value outgoing(struct emitter *e, uint32_t block, uint32_t variable)
{
    struct emitted_value value = get_variable(e, variable);
    if (travels_as_vector(e, block, variable))
        value.parts[0] = mask_to_lanes(e, value.parts[0]);
    return value;
}

/* Records a jump from where the builder is to a basic block of the kernel, and returns its
 * target. */
static LLVMBasicBlockRef edge_to(struct emitter *e, uint32_t block)
{
    struct node *node = node_of(e, block);
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->b);
    if (node->phis) {
        for (uint32_t i = 0; i < node->variable_count; i++)
            add_incoming(node->phis[i], outgoing(e, block, node->variables[i]), from);
        return node->start;
    }
    struct edge edge = {from, ARENA_NEW(&e->arena, struct variable_state, node->variable_count),
                        e->generation, node->edges};
    for (uint32_t i = 0; i < node->variable_count; i++) {
        uint32_t variable = node->variables[i];
        if (has_variable(e, variable) || needs_phi(e, variable))
            edge.states[i] = (struct variable_state){
                outgoing(e, block, variable), e->generation,
                has_variable(e, variable) && e->variables[variable].is_in_slot, 0};
    }
    node->edges = arena_copy(&e->arena, &edge, sizeof edge);
    return node->start;
}

/* For each register, whether the loop that starts at `head` writes it. */
static bool *find_loop_writes(const struct emitter *e, uint32_t head)
{
    bool *written = xcalloc(e->fn->values.count, sizeof *written);
    for (uint32_t block = head; block <= e->plan->blocks[head].loop_end; block++)
        VEC_EACH (insn, &e->fn->blocks.items[block].insns)
            for (unsigned i = 0; i < insn->dst_count; i++)
                written[insn->dst[i]] = true;
    return written;
}

static void merge_variable(struct emitter *e, struct node *node, uint32_t index, bool may_change)
{
    uint32_t variable = node->variables[index];
    const struct variable_state *first = &node->edges->states[index];
    bool agree = !may_change, in_slot = !may_change;
    for (const struct edge *edge = node->edges; edge; edge = edge->next) {
        const struct variable_state *state = &edge->states[index];
        agree &=
            state->generation && memcmp(&state->value, &first->value, sizeof state->value) == 0;
        in_slot &= state->is_in_slot;
    }
    if (!agree && !needs_phi(e, variable))
        return;
    struct emitted_value *phis = &node->phis[index];
    for (unsigned i = 0; !agree && i < MAX_GROUPS && first->value.parts[i]; i++)
        phis->parts[i] = LLVMBuildPhi(e->b, LLVMTypeOf(first->value.parts[i]), "");
    for (const struct edge *edge = node->edges; edge; edge = edge->next)
        add_incoming(*phis, edge->states[index].value, edge->from);
    set_variable(e, variable, agree ? first->value : *phis);
    e->variables[variable].is_in_slot = in_slot;
}

static void enter_node(struct emitter *e, struct node *node)
{
    const struct basic_block_plan *block = &e->plan->blocks[e->block];
    bool *written = block->loop_end ? find_loop_writes(e, e->block) : NULL;
    LLVMMoveBasicBlockAfter(node->start, LLVMGetLastBasicBlock(e->function));
    LLVMPositionBuilderAtEnd(e->b, node->start);
    e->generation++;
    e->last_address = 0;
    node->phis = ARENA_NEW(&e->arena, struct emitted_value, node->variable_count);
    for (uint32_t i = 0; i < node->variable_count; i++) {
        uint32_t variable = node->variables[i];
        merge_variable(e, node, i,
                       written && (block->loop_is_open || variable >= e->fn->values.count ||
                                   written[variable]));
    }
    free(written);
    for (uint32_t i = 0; i < node->variable_count; i++)
        if (travels_as_vector(e, e->block, node->variables[i]))
            set_variable(e, node->variables[i],
                         (struct emitted_value){{lanes_to_mask(e, node->phis[i].parts[0])}});
    if (block->all_alive)
        set_variable(e, live_variable(e), (struct emitted_value){{word(e, ALL_LANES)}});
}

static LLVMValueRef get_lanes(struct emitter *e, uint32_t variable)
{
    return get_variable(e, variable).parts[0];
}

/* Adds lanes to those that wait at a basic block. For NO_BLOCK, the lanes exit. */
static void send_lanes(struct emitter *e, uint32_t block, LLVMValueRef lanes)
{
    uint32_t variable = block == NO_BLOCK ? live_variable(e) : pending_variable(e, block);
    LLVMValueRef before = get_lanes(e, variable);
    /* The lanes are all live, and none of them is waiting, so in both cases their bits flip. */
    set_variable(e, variable,
                 (struct emitted_value){
                     {LLVMIsNull(before) ? lanes : LLVMBuildXor(e->b, before, lanes, "")}});
}

/* Sends a non-empty set of lanes to `block`, and jumps to the earliest basic block that may have
 * lanes. */
static void send_and_jump(struct emitter *e, uint32_t block, LLVMValueRef lanes)
{
    uint32_t variable = block == NO_BLOCK ? live_variable(e) : pending_variable(e, block);
    uint32_t next = MIN(block, plan_first_pending(e->plan, e->block));
    struct variable_state before = e->variables[variable];
    send_lanes(e, block, lanes);
    if (next == NO_BLOCK)
        LLVMBuildBr(e->b, e->finish_warp);
    else if (block == NO_BLOCK)
        LLVMBuildCondBr(e->b, is_nonzero(e, get_lanes(e, variable)), edge_to(e, next),
                        e->finish_warp);
    else
        LLVMBuildBr(e->b, edge_to(e, next));
    e->variables[variable] = before;
}

/* Goes to `target` if a scalar test shows that the predicate has this value in all lanes. */
static void leave_early(struct emitter *e, ir_value predicate, bool value, LLVMBasicBlockRef target)
{
    if (e->uniformity.predicate != predicate || e->uniformity.generation != e->generation)
        return;
    LLVMBasicBlockRef unsure = new_block(e);
    LLVMBuildCondBr(e->b, e->uniformity.all_lanes_are[value], target, unsure);
    LLVMPositionBuilderAtEnd(e->b, unsure);
}

/* In most rounds of a loop no lane leaves. Giving those rounds a back edge of their own makes an
 * inner loop in which the mask is constant, so that no round waits for it to be unpacked again. */
static void repeat_with_same_lanes(struct emitter *e, LLVMValueRef staying)
{
    LLVMBasicBlockRef some_leave = new_block(e);
    LLVMValueRef leaving = LLVMBuildAnd(e->b, LLVMBuildNot(e->b, staying, ""), e->mask, "");
    branch_rarely(e, is_nonzero(e, leaving), some_leave);
    send_and_jump(e, e->block, e->mask);
    LLVMPositionBuilderAtEnd(e->b, some_leave);
}

static void emit_branch(struct emitter *e, const struct ir_insn *branch)
{
    uint32_t next[] = {plan_successor(e->plan, e->block, 0), plan_successor(e->plan, e->block, 1)};
    bool diverges = e->plan->blocks[e->block].diverges;
    unsigned first = diverges && next[1] < next[0];
    if (next[0] == NO_BLOCK && next[1] == NO_BLOCK) {
        send_and_jump(e, NO_BLOCK, e->mask);
        return;
    }
    LLVMBasicBlockRef some = new_block(e), none = new_block(e);
    LLVMValueRef lanes = e->mask, condition;
    if (diverges) {
        leave_early(e, branch->src[0], first, none);
        LLVMValueRef truth = read_vector(e, branch->src[0]);
        truth = lanes_to_mask(e, first ? LLVMBuildNot(e->b, truth, "") : truth);
        if (next[first] == e->block && !e->target->has_mask_registers)
            repeat_with_same_lanes(e, truth);
        lanes = LLVMBuildAnd(e->b, truth, e->mask, "");
        condition = is_nonzero(e, lanes);
    } else {
        condition = read_lane(e, branch->src[0], 0);
    }
    LLVMBuildCondBr(e->b, condition, some, none);
    LLVMPositionBuilderAtEnd(e->b, none);
    send_and_jump(e, next[!first], e->mask);
    LLVMPositionBuilderAtEnd(e->b, some);
    if (diverges)
        send_lanes(e, next[!first], LLVMBuildXor(e->b, lanes, e->mask, ""));
    send_and_jump(e, next[first], lanes);
}

/* Makes the lanes that wait at the current basic block active, or skips it if there are none. */
static void take_lanes(struct emitter *e)
{
    uint32_t next = plan_first_pending(e->plan, e->block), own = pending_variable(e, e->block);
    e->mask = get_lanes(e, next == NO_BLOCK ? live_variable(e) : own);
    e->variables[own].generation = 0;
    if (e->plan->blocks[e->block].may_be_empty) {
        LLVMBasicBlockRef body = new_block(e);
        LLVMBuildCondBr(e->b, is_nonzero(e, e->mask), body, edge_to(e, next));
        LLVMPositionBuilderAtEnd(e->b, body);
    }
    EACH_MEMBER (pending, &e->plan->frontiers, e->block)
        EACH_MEMBER (value, &e->plan->live_in, *pending)
            e->variables[*value].shared_in = e->block + 1;
}

static void emit_block(struct emitter *e)
{
    const struct ir_insn *last = ir_terminator(&e->fn->blocks.items[e->block]);
    enter_node(e, &e->nodes[e->block]);
    take_lanes(e);
    emit_straight_line(e);
    if (last->op == OP_BRANCH)
        emit_branch(e, last);
    else
        send_and_jump(e, last->op == OP_JUMP ? plan_successor(e->plan, e->block, 0) : NO_BLOCK,
                      e->mask);
}

/* A warp that yielded at the head of a polling loop comes back as if by another of its back edges.
 */
static void resume_polling_loops(struct emitter *e)
{
    VEC_EACH (safepoint, &e->plan->safepoints) {
        e->block = safepoint->block;
        if (safepoint->kind != SAFEPOINT_POLLING || !e->nodes[e->block].edges)
            continue;
        resume_with_waiting_lanes(e, (uint32_t)(safepoint - e->plan->safepoints.items));
        send_lanes(e, e->block, e->mask);
        LLVMBuildBr(e->b, edge_to(e, e->block));
    }
}

void emit_blocks(struct emitter *e)
{
    e->nodes = ARENA_NEW(&e->arena, struct node, e->fn->blocks.count);
    LLVMBuildBr(e->b, edge_to(e, 0));
    for (e->block = 0; e->block < e->fn->blocks.count; e->block++)
        if (e->nodes[e->block].edges)
            emit_block(e);
    resume_polling_loops(e);
}
