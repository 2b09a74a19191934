/* Attaches the checker to a kernel: picks a hook for each step, and creates, resets and destroys
 * the checker of each block. */
#include "engine/check/subscribe.h"

#include "base/threads/cpus.h"
#include "engine/check/checker.h"
#include "engine/check/tracking.h"

static const struct step *hook_taint(struct warp *warp, const struct step *step)
{
    if (UNLIKELY(checker_of(warp)->origin_count))
        taint_propagate(warp, step);
    return checked_step_at(warp, step)->run(warp, step);
}

static const struct step *hook_fence(struct warp *warp, const struct step *step)
{
    epoch_fence(checker_of(warp));
    return checked_step_at(warp, step)->run(warp, step);
}

static const struct step *hook_cluster_barrier(struct warp *warp, const struct step *step)
{
    if (step->insn->op == OP_CLUSTER_ARRIVE)
        race_release(warp, true, true);
    const struct step *next = hook_taint(warp, step);
    if (step->insn->op == OP_CLUSTER_TEST)
        race_acquire(warp, true);
    return next;
}

/* Returns the hook for a step, or NULL if the checks have no interest in the instruction. */
static handler *hook_for(const struct kernel_checks *kernel_checks, const struct step *step,
                         const struct checked_step *checked, bool tracks_taint)
{
    const struct ir_insn *insn = step->insn;
    unsigned checks = kernel_checks->checks;
    handler *plain = tracks_taint ? hook_taint : NULL;
    if (ir_has(insn, OP_MEMORY)) {
        if (kernel_checks->tracked && insn->access.space == SPACE_GLOBAL)
            return hook_access;
        if (!tracks_taint && !(checks & CHECK_RACE))
            return checks & CHECK_MEMORY
                       ? kernel_checks->fast_paths->check_bounds[insn->access.space]
                       : NULL;
        bool is_plain_load = !mode_of(insn) && !checked->precedes_atomic;
        if (is_plain_load && insn->access.space == SPACE_GLOBAL &&
            checked->size <= sizeof(uint32_t))
            return kernel_checks->fast_paths->load_global;
        return is_plain_load && insn->access.space == SPACE_SHARED
                   ? kernel_checks->fast_paths->load_shared
                   : hook_access;
    }
    switch (insn->op) {
    case OP_COPY: return hook_copy;
    case OP_TENSOR_COPY: return hook_tensor_copy;
    case OP_WGMMA: return hook_wgmma;
    case OP_TMEM_LOAD:
    case OP_TMEM_STORE: return hook_tmem_transfer;
    case OP_TMEM_COPY:
    case OP_TMEM_MMA: return hook_tmem_work;
    case OP_ASYNC: return hook_async;
    case OP_MBARRIER: return hook_mbarrier;
    case OP_LOAD_TILES:
    case OP_STORE_TILES: return hook_tiles;
    case OP_CALL_EXTERNAL: return hook_external;
    case OP_FREE: return checks & CHECK_MEMORY ? hook_free : NULL;
    case OP_PRINTF: return hook_printf;
    case OP_ASSERT:
    case OP_TEXTURE: return plain;
    case OP_FENCE: return checks & CHECK_RACE ? hook_fence : NULL;
    case OP_CLUSTER_ARRIVE:
    case OP_CLUSTER_TEST: return checks & CHECK_RACE ? hook_cluster_barrier : plain;
    default: return ir_has(insn, OP_COLLECTIVE) && checks & ~CHECK_MEMORY ? hook_collective : plain;
    }
}

static void create_checker(struct thread_block *block, const struct launch *launch)
{
    const struct kernel_checks *kernel_checks =
        CONTAINER_OF(block->subscriber, struct kernel_checks, subscriber);
    size_t steps = block->code->steps.count;
    struct checker *checker = xcalloc(1, sizeof *checker + steps * sizeof *checker->checked_steps);
    checker->kernel_checks = kernel_checks;
    checker->launch = launch->checked;
    checker->block = block;
    checker->checks = kernel_checks->checks;
    memcpy(checker->checked_steps, kernel_checks->checked_steps,
           steps * sizeof *checker->checked_steps);
    if (checker->checks & CHECK_SYNC)
        checker->last_steps = xcalloc(warp_count(block) * WARP_SIZE, sizeof *checker->last_steps);
    block->subscription = checker;
}

static void destroy_checker(struct thread_block *block)
{
    struct checker *checker = block->subscription;
    tracking_finish(checker);
    copies_free(checker);
    warpgroups_free(checker);
    tmem_shadow_free(checker);
    proxy_free(checker);
    block_shadow_free(checker);
    regions_destroy(checker);
    free(checker->origins);
    free(checker->taints);
    free(checker->order);
    free(checker->last_steps);
    free(checker);
}

static void start_block(struct thread_block *block)
{
    struct checker *checker = block->subscription;
    /* The regions are created only now, since a cluster moves its blocks' shared windows after they
     * are acquired. */
    if (!checker->regions.count) {
        regions_create(checker);
        clocks_create(checker);
    }
    epoch_start_block(checker);
    if (!(checker->checks & ~CHECK_MEMORY))
        return;
    regions_start_block(checker);
    taint_start_block(checker);
    warpgroups_free(checker);
    tmem_shadow_free(checker);
    proxy_start_block(checker);
    copies_complete_all(checker);
    race_pass_barrier(checker);
    memset(checker->first_arrivals, 0, sizeof checker->first_arrivals);
    checker->warps_with_new_ends = 0;
}

static int by_offset(const void *a, const void *b)
{
    const struct ir_span *left = a, *right = b;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

/* Merges overlapping local variables. Functions that are inlined one after another have their
 * variables in the same place. */
static void merge_locals(struct kernel_checks *kernel_checks, const struct ir_function *entry,
                         struct arena *arena)
{
    struct ir_span *spans = kernel_checks->locals =
        ARENA_NEW(arena, struct ir_span, entry->locals.count);
    if (!entry->locals.count)
        return;
    memcpy(spans, entry->locals.items, entry->locals.count * sizeof *spans);
    qsort(spans, entry->locals.count, sizeof *spans, by_offset);
    struct ir_span *last = spans;
    for (const struct ir_span *next = spans + 1; next < spans + entry->locals.count; next++) {
        if (next->offset < last->offset + last->size)
            last->size = MAX(last->size, next->offset + next->size - last->offset);
        else
            *++last = *next;
    }
    kernel_checks->local_count = (size_t)(last - spans) + 1;
}

/* Whether taints need following. Only a load or a shuffle can produce an undefined value. */
static bool tracks_taint(const struct interp_code *code, unsigned checks)
{
    VEC_EACH (step, &code->steps)
        if (checks & CHECK_INIT || (checks & CHECK_SYNC && step->insn->op == OP_SHUFFLE))
            return true;
    return false;
}

static bool reads_through_proxy(const struct ir_insn *insn)
{
    return insn->op == OP_WGMMA || insn->op == OP_TMEM_COPY || insn->op == OP_TMEM_MMA ||
           (insn->op == OP_ASYNC && insn->imm >= ASYNC_BULK_STORE &&
            insn->imm <= ASYNC_BULK_SCATTER);
}

static void watch_accumulators(struct kernel_checks *kernel_checks, struct interp_code *code)
{
    bool *is_wgmma = xcalloc(code->ir->positions.count, sizeof *is_wgmma);
    VEC_EACH (step, &code->steps)
        is_wgmma[step->insn->position] |= step->insn->op == OP_WGMMA;
    VEC_EACH (step, &code->steps) {
        struct checked_step *checked = &kernel_checks->checked_steps[step - code->steps.items];
        checked->is_part_of_wgmma = is_wgmma[step->insn->position];
        checked->hook = step->run;
        if (step->insn->op != OP_WGMMA)
            step->run = hook_beside_wgmma;
    }
    free(is_wgmma);
}

void check_subscribe(struct interp_code *code, const struct ptx_module *module,
                     uint32_t param_bytes)
{
#define FAST_PATHS_OF(enumerator, set) [enumerator] = &set##_fast_paths,
    static const struct fast_paths *const fast_paths[] = {EACH_SIMD_SET(FAST_PATHS_OF)};
#undef FAST_PATHS_OF
    static struct region nowhere;
    struct kernel_checks *kernel_checks = ARENA_NEW(&code->arena, struct kernel_checks, 1);
    *kernel_checks = (struct kernel_checks){
        .subscriber =
            {
                .acquired = create_checker,
                .released = destroy_checker,
                .started = start_block,
                .faulted = report_fault,
                .arrived = sync_arrived,
                .barrier_opens = sync_barrier_opens,
                .lanes_met = sync_lanes_met,
                .lanes_ended = sync_lanes_ended,
            },
        .module = module,
        .param_bytes = param_bytes,
        .checks = module->callbacks.checks & ~(unsigned)CHECK_STREAM,
        .checked_steps = ARENA_NEW(&code->arena, struct checked_step, code->steps.count),
        .fast_paths = fast_paths[usable_simd()],
    };
    merge_locals(kernel_checks, code->procedures->fn, &code->arena);
    if (module->callbacks.checks & CHECK_STREAM)
        tracking_prepare(kernel_checks, code);

    race_find_loads_before_atomics(code, kernel_checks->checked_steps);
    bool follows = tracks_taint(code, kernel_checks->checks);
    VEC_EACH (step, &code->steps) {
        struct checked_step *checked = &kernel_checks->checked_steps[step - code->steps.items];
        checked->run = step->run;
        checked->region = &nowhere;
        if (ir_has(step->insn, OP_MEMORY)) {
            checked->addresses = step->operands[step->insn->dst_count];
            checked->size = (uint8_t)access_size(step->insn);
        }
        kernel_checks->makes_calls |=
            step->insn->op == OP_CALL || step->insn->op == OP_CALL_INDIRECT;
        kernel_checks->reads_through_proxy |= reads_through_proxy(step->insn);
        step->run = hook_for(kernel_checks, step, checked, follows) ?: step->run;
    }
    if (code->ir->uses_wgmma && kernel_checks->checks & CHECK_RACE)
        watch_accumulators(kernel_checks, code);
    code->subscriber = &kernel_checks->subscriber;
}
