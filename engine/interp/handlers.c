/* Picks the handler for each instruction, and wraps handlers for rounding modes, polling and
 * timeouts. */
#include "engine/interp/handlers.h"

#include <stdatomic.h>
#include <string.h>

#include "arch/atomic.h"
#include "arch/fpmode.h"
#include "base/threads/cpus.h"

uint64_t stable_value(const struct thread_block *block, const struct ir_insn *insn)
{
    if (insn->op == OP_SPECIAL)
        return block->special[insn->imm];
    if (insn->op == OP_SYMBOL)
        return block->symbols[insn->imm];
    uint64_t value;
    memcpy(&value, block->params.bytes + insn->imm, sizeof value);
    return extend_element(value, insn->access);
}

static const struct step *run_rounded(struct warp *warp, const struct step *step)
{
    fpmode_round(step->insn->rounding);
    step->inner(warp, step);
    fpmode_round(ROUND_NEAREST);
    return step + 1;
}

void note_polled_value(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    unsigned lane = __builtin_ctz(warp->active);
    uint64_t found = lane_get(operand_row(warp, step, 0), insn->access.size == 8, lane);
    const char *address = lane_address(warp->block, insn->access.space,
                                       operand_row(warp, step, insn->dst_count), lane, step->imm);
    warp->last_polled = address;
    warp_note_poll(warp, (found << 20) ^ (uintptr_t)address ^ ((uint64_t)warp->active << 32));
}

static const struct step *run_poll(struct warp *warp, const struct step *step)
{
    step->inner(warp, step);
    note_polled_value(warp, step);
    return step + 1;
}

static const struct step *run_fence(struct warp *warp, const struct step *step)
{
    if (step->insn->op == OP_FENCE)
        atomic_thread_fence(memory_order_seq_cst);
    if (warp->poll_budget > 0)
        warp->poll_budget--;
    return step + 1;
}

static const struct step *run_fault(struct warp *warp, const struct step *step)
{
    warp_fault(warp, step, __builtin_ctz(warp->active), (enum fault_kind)step->imm, 0);
}

static handler *scalar_handler(const struct ir_insn *insn)
{
    static handler *const by_op[OP_COUNT] = {
        [OP_ATOMIC] = run_atomic,
        [OP_FENCE] = run_fence,
        [OP_BLOCK_FENCE] = run_fence,
        [OP_COPY] = run_copy,
        [OP_TENSOR_COPY] = run_tensor_copy,
        [OP_TMEM_MANAGE] = run_tmem_manage,
        [OP_MBARRIER] = run_mbarrier,
        [OP_TEXTURE_LEVEL] = run_texture_level,
        [OP_TEXTURE_QUERY] = run_texture_query,
        [OP_SURFACE] = run_surface,
        [OP_STORE_TEXEL] = run_store_texel,
        [OP_MATCH] = run_collective,
        [OP_REDUX] = run_collective,
        [OP_BARRIER] = run_barrier,
        [OP_BARRIER_ARRIVE] = run_barrier,
        [OP_BARRIER_COUNT] = run_barrier,
        [OP_CLUSTER_ARRIVE] = run_cluster_arrive,
        [OP_CLUSTER_TEST] = run_cluster_test,
        [OP_CLOCK] = run_clock,
        [OP_SLEEP] = run_sleep,
        [OP_PRINTF] = run_printf,
        [OP_ASSERT] = run_assert,
        [OP_MALLOC] = run_malloc,
        [OP_FREE] = run_free,
        [OP_FAULT] = run_fault,
        [OP_CALL] = run_call,
        [OP_CALL_INDIRECT] = run_call,
        [OP_CALL_EXTERNAL] = run_external,
        [OP_JUMP] = run_jump,
        [OP_RETURN] = run_return,
        [OP_EXIT] = run_exit,
    };
    if (is_common_atomic_add(insn))
        return NULL;
    _Static_assert(ARCH_HAS_TOTAL_STORE_ORDER, "a volatile scalar gets a handler with no fences");
    if (insn->access.is_volatile && ir_element_count(insn) > 1)
        return run_whole_access;
    return by_op[insn->op];
}

void choose_handler(struct step *step)
{
#define SOURCES_OF(enumerator, set)                                                \
    [enumerator] = {set##_arithmetic, set##_memory, set##_atomic_add, set##_lanes, \
                    set##_matrix,     set##_sample, set##_wgmma,      set##_tcgen05},
    static handler_source *const sources[][8] = {EACH_SIMD_SET(SOURCES_OF)};
#undef SOURCES_OF
    const struct ir_insn *insn = step->insn;
    if (ir_has(insn, OP_MEMORY) && insn->access.space == SPACE_GLOBAL)
        step->accepted = spaces_accepted_by(insn);
    else if (ir_has(insn, OP_MEMORY))
        step->window =
            insn->access.space == SPACE_SHARED ? SPECIAL_SHARED_WINDOW : SPECIAL_LOCAL_WINDOW;
    step->run = scalar_handler(insn);
    for (size_t i = 0; i < COUNT_OF(sources[0]) && !step->run; i++)
        step->run = sources[usable_simd()][i](insn);

    handler *wrapper = insn->rounding                              ? run_rounded
                       : ir_polls(insn) && ir_has(insn, OP_MEMORY) ? run_poll
                                                                   : NULL;
    if (wrapper) {
        step->inner = step->run;
        step->run = wrapper;
    }
}

static const struct step *run_unless_timed_out(struct warp *warp, const struct step *step)
{
    if (LIKELY(!atomic_load_explicit(warp->block->expired, memory_order_relaxed)))
        return step->inner(warp, step);
    warp_park_active(warp, (uint32_t)(step - warp->steps), PATH_READY);
    warp_fault(warp, step, __builtin_ctz(warp->active), FAULT_TIMEOUT, 0);
}

void check_timeout_at(struct step *step)
{
    step->inner = step->run;
    step->run = run_unless_timed_out;
}
