/* Attaches the checker to a kernel: picks a hook for each step, and creates, resets and destroys
 * the checker of each block. */
#include "engine/check/subscribe.h"

#include "base/threads/cpus.h"
#include "engine/check/checker.h"
#include "engine/check/tracking.h"

static const struct step *watch_flow(struct warp *warp, const struct step *step)
{
    if (UNLIKELY(checker_of(warp)->origin_count))
        taint_follow(warp, step);
    return post_at(warp, step)->run(warp, step);
}

static const struct step *watch_fence(struct warp *warp, const struct step *step)
{
    epoch_fence(checker_of(warp));
    return post_at(warp, step)->run(warp, step);
}

static const struct step *watch_cluster_barrier(struct warp *warp, const struct step *step)
{
    if (step->insn->op == OP_CLUSTER_ARRIVE)
        race_signal(warp, true, true);
    const struct step *next = watch_flow(warp, step);
    if (step->insn->op == OP_CLUSTER_TEST)
        race_hear(warp, true);
    return next;
}

/* Returns the hook for a step, or NULL if the checks have no interest in the instruction. */
static handler *watcher_of(const struct watch *watch, const struct step *step,
                           const struct post *post, bool follows_values)
{
    const struct ir_insn *insn = step->insn;
    unsigned checks = watch->checks;
    handler *plain = follows_values ? watch_flow : NULL;
    if (ir_has(insn, OP_MEMORY)) {
        if (watch->tracked && insn->access.space == SPACE_GLOBAL)
            return watch_access;
        if (!follows_values && !(checks & CHECK_RACE))
            return checks & CHECK_MEMORY ? watch->short_cuts->bound[insn->access.space] : NULL;
        bool is_plain_load = !mode_of(insn) && !post->peeks;
        if (is_plain_load && insn->access.space == SPACE_GLOBAL && post->size <= sizeof(uint32_t))
            return watch->short_cuts->load_global;
        return is_plain_load && insn->access.space == SPACE_SHARED ? watch->short_cuts->load_shared
                                                                   : watch_access;
    }
    switch (insn->op) {
    case OP_COPY: return watch_copy;
    case OP_ASYNC: return watch_async;
    case OP_MBARRIER: return watch_mbarrier;
    case OP_LOAD_TILES:
    case OP_STORE_TILES: return watch_tiles;
    case OP_CALL_EXTERNAL: return watch_external;
    case OP_FREE: return checks & CHECK_MEMORY ? watch_free : NULL;
    case OP_PRINTF: return watch_printf;
    case OP_ASSERT:
    case OP_TEXTURE: return plain;
    case OP_FENCE: return checks & CHECK_RACE ? watch_fence : NULL;
    case OP_CLUSTER_ARRIVE:
    case OP_CLUSTER_TEST: return checks & CHECK_RACE ? watch_cluster_barrier : plain;
    default:
        return ir_has(insn, OP_COLLECTIVE) && checks & ~CHECK_MEMORY ? watch_collective : plain;
    }
}

static void create_checker(struct block *block, const struct launch *launch)
{
    const struct watch *watch = CONTAINER_OF(block->subscriber, struct watch, subscriber);
    size_t steps = block->code->steps.count;
    struct checker *checker = xcalloc(1, sizeof *checker + steps * sizeof *checker->posts);
    checker->watch = watch;
    checker->launch = launch->checked;
    checker->block = block;
    checker->checks = watch->checks;
    memcpy(checker->posts, watch->posts, steps * sizeof *checker->posts);
    if (checker->checks & CHECK_SYNC)
        checker->last_steps = xcalloc(warp_count(block) * WARP_SIZE, sizeof *checker->last_steps);
    block->subscription = checker;
}

static void destroy_checker(struct block *block)
{
    struct checker *checker = block->subscription;
    tracking_finish(checker);
    copies_free(checker);
    recent_free(checker);
    regions_destroy(checker);
    free(checker->origins);
    free(checker->taints);
    free(checker->order);
    free(checker->last_steps);
    free(checker);
}

static void start_block(struct block *block)
{
    struct checker *checker = block->subscription;
    /* The regions are created only now, since a cluster moves its blocks' shared windows after they
     * are acquired. */
    if (!checker->regions.count) {
        regions_create(checker);
        order_create(checker);
    }
    epoch_start_block(checker);
    if (!(checker->checks & ~CHECK_MEMORY))
        return;
    regions_start_block(checker);
    taint_start_block(checker);
    copies_land_all(checker);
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
static void merge_locals(struct watch *watch, const struct ir_function *entry, struct arena *arena)
{
    struct ir_span *spans = watch->locals = ARENA_NEW(arena, struct ir_span, entry->locals.count);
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
    watch->local_count = (size_t)(last - spans) + 1;
}

/* Whether taints need following. Only a load or a shuffle can produce an undefined value. */
static bool follows_values(const struct code *code, unsigned checks)
{
    VEC_EACH (step, &code->steps)
        if (checks & CHECK_INIT || (checks & CHECK_SYNC && step->insn->op == OP_SHUFFLE))
            return true;
    return false;
}

void check_subscribe(struct code *code, const struct ptx_module *module, uint32_t param_bytes)
{
    static const struct short_cuts *const short_cuts[] = {[SIMD_PORTABLE] = &portable_short_cuts,
                                                          [SIMD_AVX2] = &avx2_short_cuts,
                                                          [SIMD_AVX512] = &avx512_short_cuts};
    static struct region nowhere;
    struct watch *watch = ARENA_NEW(&code->arena, struct watch, 1);
    *watch = (struct watch){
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
        .checks = module->host.checks & ~(unsigned)CHECK_STREAM,
        .posts = ARENA_NEW(&code->arena, struct post, code->steps.count),
        .short_cuts = short_cuts[usable_simd()],
    };
    merge_locals(watch, code->procedures->fn, &code->arena);
    if (module->host.checks & CHECK_STREAM)
        tracking_prepare(watch, code);

    race_find_peeks(code, watch->posts);
    bool follows = follows_values(code, watch->checks);
    VEC_EACH (step, &code->steps) {
        struct post *post = &watch->posts[step - code->steps.items];
        post->run = step->run;
        post->region = &nowhere;
        if (ir_has(step->insn, OP_MEMORY)) {
            post->addresses = step->operands[step->insn->dst_count];
            post->size = (uint8_t)access_size(step->insn);
        }
        watch->makes_calls |= step->insn->op == OP_CALL || step->insn->op == OP_CALL_INDIRECT;
        step->run = watcher_of(watch, step, post, follows) ?: step->run;
    }
    code->subscriber = &watch->subscriber;
}
