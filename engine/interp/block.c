/* The interpreter's main loop: starts a thread block, runs its warps in turn, and attributes faults
 * to a thread. */
#include <string.h>

#include "arch/host.h"
#include "arch/signal_context.h"
#include "engine/interp/handlers.h"
#include "engine/interp/replay.h"
#include "engine/interp/tensor_memory.h"

enum { BLOCK_POLL_BUDGET = 64 * FULL_POLL_BUDGET };

void warp_fault(struct warp *warp, const struct step *step, unsigned lane, enum fault_kind kind,
                uint64_t address)
{
    struct thread_block *block = warp->block;
    block->fault =
        (struct thread_fault){kind, step->insn, warp->index * WARP_SIZE + lane, .address = address};
    siglongjmp(block->guard->escape, 1);
}

void warp_fault_for(struct warp *warp, const struct step *step, unsigned lane, enum fault_kind kind,
                    const char *broken_rule)
{
    warp->block->fault = (struct thread_fault){kind, step->insn, warp->index * WARP_SIZE + lane,
                                               .broken_rule = broken_rule};
    siglongjmp(warp->block->guard->escape, 1);
}

static uint64_t address_of(const struct warp *warp, const struct step *step, unsigned lane)
{
    const struct ir_insn *insn = step->insn;
    return (uintptr_t)lane_address(warp->block, insn->access.space,
                                   operand_row(warp, step, insn->dst_count), lane, step->imm);
}

void check_alignment(struct warp *warp, const struct step *step)
{
    unsigned size = step->insn->access.size * ir_element_count(step->insn);
    EACH_BIT (lane, warp->active)
        if (address_of(warp, step, lane) & (size - 1))
            warp_fault(warp, step, lane, FAULT_MISALIGNED_ADDRESS, address_of(warp, step, lane));
}

const struct step *run_misaligned(struct warp *warp, const struct step *step)
{
    check_alignment(warp, step);
    __builtin_unreachable();
}

/* Whether an access to `address` can be the one that the processor reported. The processor is only
 * exact to a page, and reports 0 for some addresses. */
static bool explains(uint64_t address, uint64_t reported)
{
    return address / HOST_PAGE_BYTES == reported / HOST_PAGE_BYTES ||
           (!reported && arch_fault_hides_address(address));
}

void block_explain_signal(struct thread_block *block)
{
    struct warp *warp = block->running;
    const struct step *step = warp->accessing;
    const struct ir_insn *insn = step->insn;
    uint64_t address = block->guard->address & ~FORBIDDEN_BITS;
    unsigned faulting_lane = warp->accessing_lane;
    if (ir_has(insn, OP_MEMORY)) {
        const void *addresses = operand_row(warp, step, insn->dst_count);
        faulting_lane = __builtin_ctz(warp->active);
        EACH_BIT (lane, warp->active) {
            if (explains((uintptr_t)lane_pointer(block, insn, addresses, lane),
                         block->guard->address)) {
                faulting_lane = lane;
                break;
            }
        }
        address = address_of(warp, step, faulting_lane);
    }
    bool is_in_window = ir_has(insn, OP_MEMORY) && insn->access.space != SPACE_GLOBAL;
    /* Only the shared side of a tensor copy can fault at an address that was not forbidden. */
    is_in_window |= insn->op == OP_TENSOR_COPY && address == block->guard->address;
    block->fault = (struct thread_fault){
        is_in_window ? FAULT_ILLEGAL_ADDRESS : address_fault_kind(insn, address), insn,
        warp->index * WARP_SIZE + faulting_lane, .address = address};
}

struct warp *block_start_warp(struct thread_block *block, unsigned index)
{
    struct warp *warp = &block->warps[index];
    unsigned threads = block->thread_count - index * WARP_SIZE;
    block->started |= 1U << index;
    warp->live = threads >= WARP_SIZE ? ALL_LANES : (1U << threads) - 1;
    warp->parked_count = 0;
    warp->resume = warp->accessing = NULL;
    /* Without barriers, each warp in turn gets the same register file, which is still in the
     * cache. */
    warp->file = block->spare_files[--block->spare_file_count];
    warp_reserve_rows(warp, &(struct call_frame){0}, block->code->procedures);
    return warp;
}

static void run_invariant_steps(struct thread_block *block, const step_list *steps)
{
    struct warp *warp = &block->warps[0];
    warp->parked_count = 0;
    warp->active = ALL_LANES;
    VEC_EACH (step, steps)
        step->run(warp, step);
}

void block_assign(struct thread_block *block, struct extent index, uint32_t multiprocessor)
{
    block->special[SPECIAL_CTAID_X] = index.x;
    block->special[SPECIAL_CTAID_Y] = index.y;
    block->special[SPECIAL_CTAID_Z] = index.z;
    block->special[SPECIAL_SMID] = multiprocessor;
    for (uint32_t thread = 0; block->code->ir->uses_alloca && thread < block->thread_count;
         thread++)
        *(uint32_t *)(block->special[SPECIAL_LOCAL_WINDOW] + block->special[SPECIAL_ALLOCA_START] +
                      thread * block->special[SPECIAL_ALLOCA_SIZE]) = 0;
    if (block->code->ir->uses_reserved_shared)
        memset((char *)block->special[SPECIAL_SHARED_WINDOW] + MAX_SHARED_BYTES, 0,
               RESERVED_SHARED_BYTES);
}

static void fill_invariants(struct thread_block *block)
{
    const struct interp_code *code = block->code;
    buffer_reserve(&block->invariants, code->invariant_bytes);
    for (uint32_t index = 0; index * WARP_SIZE < block->thread_count; index++) {
        block->warps[index].banks[BANK_INVARIANT] = block->invariants.bytes - BANK_INVARIANT;
        block->warps[index].steps = code->steps.items;
    }
    if (block->invariants_code != code->id) {
        block->invariants_code = code->id;
        VEC_EACH (constant, &code->constants)
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                lane_set(row_at(block->warps, constant->row), constant->wide, lane, constant->bits);
    }
    run_invariant_steps(block, &code->for_launch);
}

void block_start(struct thread_block *block)
{
    if (!block->interpreted_this_launch)
        fill_invariants(block);
    block->interpreted_this_launch = true;
    run_invariant_steps(block, &block->code->for_block);
    block->live = block->runnable =
        UINT32_MAX >> (MAX_WARPS - (block->thread_count + WARP_SIZE - 1) / WARP_SIZE);
    block->started = 0;
    block->try_compiled_turn = NULL;
    if (block->spare_file_count != MAX_WARPS) /* the state is new, or a block was abandoned */
        for (block->spare_file_count = 0; block->spare_file_count < MAX_WARPS;
             block->spare_file_count++)
            block->spare_files[block->spare_file_count] = &block->files[block->spare_file_count];
    EACH_BIT (number, block->barriers_in_use)
        block->barriers[number] = (struct block_barrier){0};
    block->barriers_in_use = 0;
    block->counts_threads = block->hashes_inputs = false;
    if (block->code->ir->uses_cluster_barrier)
        memset(block->cluster_arrivals, 0, sizeof block->cluster_arrivals);
    if (block->code->ir->uses_tensor_memory)
        tensor_memory_start(block);
    NOTIFY_CHECKER(block, started, block);
}

/* Runs a step and hashes what it read. Input from anything but a load or an atomic counts as new
 * each time. */
static const struct step *run_hashing_inputs(struct warp *warp, const struct step *step)
{
    static _Thread_local uint64_t unique_input;
    const struct ir_insn *insn = step->insn;
    struct thread_block *block = warp->block;
    const struct step *next = step->run(warp, step);
    if (ir_has(insn, OP_MEMORY)) {
        for (unsigned i = 0; i < insn->dst_count; i++) {
            bool wide = step->operands[i] % BANK_COUNT == BANK_64;
            EACH_BIT (lane, warp->active)
                block->inputs =
                    hash_word(block->inputs, lane_get(operand_row(warp, step, i), wide, lane));
        }
    } else if (ir_has(insn, OP_INDIRECT) || insn->op == OP_CLOCK || insn->op == OP_MALLOC) {
        block->inputs = hash_word(block->inputs, ++unique_input);
    }
    return next;
}

static enum turn_end interpret_turn(struct warp *warp)
{
    struct thread_block *block = warp->block;
    const struct step *step = warp->resume ? warp->resume : warp_switch(warp);
    warp->resume = NULL;
    warp->poll_budget = FULL_POLL_BUDGET;
    while (UNLIKELY(block->hashes_inputs) && step)
        step = run_hashing_inputs(warp, step);
    while (UNLIKELY(block->replay) && step)
        step = replay_step(warp, step);
    while (step)
        step = step->run(warp, step);

    if (warp->yielded_at)
        warp_park_active(warp, (uint32_t)(warp->yielded_at - warp->steps), PATH_YIELDED);
    warp->yielded_at = NULL;
    bool yielded = false;
    for (struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count; path++) {
        if (path->state == PATH_YIELDED) {
            path->state = PATH_READY;
            yielded = true;
        }
    }
    return yielded ? TURN_SPUN : TURN_STOPPED;
}

/* Runs a warp until it waits, yields or exits. Returns false if the warp only spun. */
static bool take_turn(struct thread_block *block, unsigned index)
{
    struct warp *warp = block->running = &block->warps[index];
    if (!(block->started >> index & 1)) {
        block_start_warp(block, index);
        warp->active = warp->live;
        warp->reconverge_at = NO_STEP;
        warp->resume = warp->steps;
        warp_enter_frame(warp, &(struct call_frame){0});
    }
    enum turn_end end = block->try_compiled_turn ? block->try_compiled_turn(warp) : TURN_NOT_TAKEN;
    if (end == TURN_NOT_TAKEN)
        end = interpret_turn(warp);
    block->polling =
        MAX(block->polling, FULL_POLL_BUDGET - (end == TURN_SPUN ? 0 : warp->poll_budget));
    if (end == TURN_SPUN)
        return false;

    if (end == TURN_STOPPED)
        block->runnable &= ~(1U << index);
    if (warp->parked_count) {
        barrier_arrive(warp);
    } else if (!warp->live) {
        block->live &= ~(1U << index);
        block->spare_files[block->spare_file_count++] = warp->file;
    }
    if (block->barriers_in_use && (!block->runnable || block->counts_threads)) {
        barriers_release(block);
        block->poll_budget -= block->polling;
        block->polling = 0;
    }
    return true;
}

bool block_run(struct thread_block *block)
{
    /* The block has a poll budget too, because threads that pass barriers seem to make progress
     * even in a loop that only waits. */
    block->poll_budget = BLOCK_POLL_BUDGET;
    block->polling = 0;
    while (block->runnable) {
        if (block->poll_budget <= 0)
            return false;
        bool progressed = false;
        EACH_BIT (index, block->runnable)
            progressed |= take_turn(block, index);
        if (!progressed)
            return false;
    }
    if (block->live)
        block_fault_waiting(block, FAULT_DEADLOCK);
    if (block->code->ir->uses_tensor_memory)
        tensor_memory_finish(block);
    return true;
}

void block_fault_waiting(struct thread_block *block, enum fault_kind kind)
{
    struct warp *warp = &block->warps[__builtin_ctz(block->runnable ?: block->live)];
    if (warp->resume)
        warp_park_active(warp, (uint32_t)(warp->resume - 1 - warp->steps), PATH_AT_BARRIER);
    warp->resume = NULL;
    const struct step *step = describe_mbarrier_wait(warp, (char[MBARRIER_TEXT_BYTES]){0});
    warp_fault(warp, step ?: warp->steps + warp->parked->step, __builtin_ctz(warp->parked->lanes),
               kind, 0);
}
