/* Runs a grid: shares its blocks among the calling thread and the thread pool, and runs each block
 * compiled or interpreted. Blocks are handed out in rising order, because some algorithms wait for
 * earlier blocks. In a grid of clusters, each cluster is handed out as if it were one block. */
#include <sched.h>

#include "arch/fpmode.h"
#include "base/clock.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "engine/interp/cluster.h"
#include "engine/run/deadlock_detector.h"
#include "engine/run/kernel.h"

enum {
    MIN_PARALLEL_NANOSECONDS = 30000, /* less work is done before a worker could wake */
    CHUNK_NANOSECONDS = 2000000, /* neighbouring blocks share cache lines, so keep many together */
    LONG_WAIT_NANOSECONDS = 2000000, /* then a block probably waits for an unstarted one */
    /* A guess at the time of one interpreter step, for a kernel's first launch. */
    STEP_NANOSECONDS = 3,
    MAX_CHUNK_GROWTH = 8, /* from one chunk to the next */
};

struct grid {
    struct thread_pool_job job;
    struct kernel *kernel;
    const struct launch *launch;
    struct extent size;
    uint64_t block_count;
    unsigned cluster_size;
    unsigned warps_per_block;
    bool may_compile, offered;
    struct fault *fault;
    atomic_bool failed;
    atomic_uint resident; /* blocks that have a struct thread_block */
    struct deadlock_detector detector;
    _Alignas(64) atomic_uint_fast64_t next_block;
};

struct worker {
    struct grid *grid;
    bool is_caller;
    uint64_t next, end;     /* the chunk of blocks that this worker has claimed */
    struct extent position; /* of `next` */
    uint64_t chunk_size, chunk_start_time;
    uint64_t interpreted, compiled; /* counts of this chunk's blocks */
    struct variant *variant;
    struct thread_block *current, *waiting; /* `waiting` is a list */
    struct thread_block *running;
    struct spin_sample sample;
    struct fault_guard guard; /* last, because it is large and needs no clearing */
};

static void offer_if_worthwhile(struct grid *grid, uint64_t warp_nanoseconds)
{
    uint64_t left = grid->block_count - MIN(grid->next_block, grid->block_count);
    if (grid->offered || left < 2 || thread_pool_size() == 1 ||
        MIN(left, MIN_PARALLEL_NANOSECONDS) * grid->warps_per_block * warp_nanoseconds <
            MIN_PARALLEL_NANOSECONDS)
        return;
    grid->offered = true;
    grid->job.wanted = (unsigned)MIN(left, thread_pool_size()) - 1;
    thread_pool_offer(&grid->job);
}

static void count_blocks(struct worker *worker)
{
    struct kernel *kernel = worker->grid->kernel;
    if (worker->interpreted)
        kernel->interpreted_blocks += worker->interpreted;
    if (worker->compiled) {
        kernel->compiled_blocks += worker->compiled;
        worker->variant->finished_blocks += worker->compiled;
    }
    worker->interpreted = worker->compiled = 0;
}

/* Leaves out of an interval the time when this thread was not running, which on a busy host is no
 * reason to compile. Reading the thread's CPU clock takes a system call, so only long intervals are
 * corrected. */
static uint64_t without_preemption(uint64_t elapsed)
{
    static _Thread_local uint64_t last_reading;
    if (elapsed < CHUNK_NANOSECONDS)
        return elapsed;
    uint64_t before = last_reading;
    last_reading = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
    return MIN(elapsed, last_reading - before);
}

/* Measures the last chunk. Its time decides the next chunk's size, whether to offer the grid to the
 * thread pool, and whether to compile. */
static void time_chunk(struct worker *worker, uint64_t blocks_left)
{
    struct grid *grid = worker->grid;
    uint64_t now = clock_nanoseconds(), elapsed = now - worker->chunk_start_time;
    worker->chunk_start_time = now;
    if (!worker->chunk_size)
        return;
    elapsed = without_preemption(elapsed);
    uint64_t block_nanoseconds = elapsed / worker->chunk_size + 1;
    worker->chunk_size =
        MIN(CHUNK_NANOSECONDS / block_nanoseconds, MAX_CHUNK_GROWTH * worker->chunk_size);
    if (worker->is_caller) {
        uint64_t warp_nanoseconds = block_nanoseconds / grid->warps_per_block + 1;
        atomic_store_explicit(&grid->kernel->warp_nanoseconds, warp_nanoseconds,
                              memory_order_relaxed);
        offer_if_worthwhile(grid, warp_nanoseconds);
    }
    if (worker->variant && worker->interpreted)
        tiering_note_interpreted(worker->variant, elapsed, worker->interpreted + worker->compiled,
                                 blocks_left);
    else if (worker->compiled)
        tiering_note_compiled(worker->variant, elapsed, worker->compiled);
    count_blocks(worker);
}

static bool claim_chunk(struct worker *worker)
{
    struct grid *grid = worker->grid;
    uint64_t left = grid->block_count - MIN(grid->next_block, grid->block_count);
    time_chunk(worker, left);
    /* Blocks that may spin are claimed singly: a block that waits for its predecessor must not find
     * that block at the end of another worker's chunk. */
    uint64_t most = grid->kernel->code->polls && grid->kernel->code->loops
                        ? 1
                        : left / (2 * thread_pool_size());
    worker->chunk_size = MAX(MIN(worker->chunk_size, most), 1U);
    worker->next =
        left ? atomic_fetch_add(&grid->next_block, worker->chunk_size) : grid->block_count;
    worker->end = MIN(worker->next + worker->chunk_size, grid->block_count);
    worker->position = extent_position(grid->size, worker->next);
    return worker->next < worker->end;
}

/* Reports a timeout between blocks: no thread was caught in a loop, but the grid has too many
 * blocks to finish in time. */
static void fail_for_time(struct grid *grid, struct extent next)
{
    if (atomic_exchange(&grid->failed, true))
        return;
    *grid->fault = (struct fault){.kind = FAULT_TIMEOUT, .block = next};
    snprintf(grid->fault->description, sizeof grid->fault->description,
             "still running at the end of --kernel-timeout; block (%u,%u,%u) has yet to start",
             next.x, next.y, next.z);
}

static bool has_block_to_start(struct worker *worker)
{
    struct grid *grid = worker->grid;
    if (grid->failed || (worker->next >= worker->end && !claim_chunk(worker)))
        return false;
    if (UNLIKELY(grid->launch->expired && *grid->launch->expired) && !worker->waiting)
        fail_for_time(grid, worker->position);
    return !grid->failed;
}

static void fail_for_memory(struct grid *grid)
{
    if (!atomic_exchange(&grid->failed, true))
        *grid->fault = (struct fault){
            .kind = FAULT_NO_MEMORY, .description = "the host has no memory for a block's threads"};
}

static bool acquire_block(struct worker *worker)
{
    struct grid *grid = worker->grid;
    struct kernel *kernel = grid->kernel;
    const struct program_callbacks *callbacks = &kernel->program->module.callbacks;
    uint32_t param_bytes = kernel->info.param_bytes;
    worker->current =
        grid->cluster_size > 1
            ? cluster_acquire(kernel->code, callbacks, grid->launch, param_bytes, &worker->guard)
            : block_acquire(kernel->code, callbacks, grid->launch, param_bytes);
    if (worker->current) {
        worker->current->guard = &worker->guard;
        grid->resident += grid->cluster_size;
        if (grid->may_compile && !worker->variant)
            worker->variant = tiering_variant_for(kernel, worker->current);
    } else {
        fail_for_memory(grid);
    }
    return worker->current;
}

static void set_aside(struct worker *worker)
{
    worker->current->next = worker->waiting;
    worker->waiting = worker->current;
    worker->current = NULL;
}

static const struct native_code *current_code(struct worker *worker)
{
    if (worker->variant && worker->variant->successor)
        worker->variant = worker->variant->successor;
    return worker->variant ? worker->variant->native : NULL;
}

/* Returns false if the code has deoptimised, so that the interpreter must finish the block. */
static bool run_compiled(struct worker *worker, const struct native_code *native,
                         struct thread_block *block)
{
    native_prepare(native, block);
    if (native_call(block))
        return true;
    tiering_note_deopt(worker->variant, native_deoptimise(block));
    return false;
}

static void count_finished(struct worker *worker, struct thread_block *first)
{
    struct thread_block *block = first;
    for (unsigned rank = 0; rank < worker->grid->cluster_size; rank++) {
        enum safepoint_kind deopt_reason;
        ++*(native_ran_whole(block, &deopt_reason) ? &worker->compiled : &worker->interpreted);
        if (deopt_reason != SAFEPOINT_KIND_COUNT)
            tiering_note_deopt(worker->variant, deopt_reason);
        block = next_listed_block(block);
    }
}

/* Lets a block, or each block of a cluster, use scheduled code if there is any by now. */
static void offer_code(struct worker *worker, struct thread_block *first)
{
    const struct native_code *native = current_code(worker);
    if (!native || !native->plan->specialisation.is_scheduled)
        return;
    struct thread_block *block = first;
    for (unsigned rank = 0; rank < worker->grid->cluster_size; rank++) {
        native_attach(native, block);
        block = next_listed_block(block);
    }
}

/* Returns false if the block has to wait for others. The warps of a pipeline spin most of the time,
 * so a block goes on while they signal each other. That has a limit, since they may do so in a loop
 * that only waits. */
static bool take_turns(struct worker *worker, struct thread_block *block)
{
    enum { MAX_ROUNDS = 4096 };
    offer_code(worker, block);
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        worker->running = block;
        block->has_signalled = false;
        if (block->cluster ? cluster_run(block->cluster, &worker->running) : block_run(block)) {
            count_finished(worker, block);
            return true;
        }
        if (!block->has_signalled || worker->grid->failed)
            break;
    }
    return false;
}

/* Runs the worker's next block. A block that has to wait for others is set aside. */
static void run_next_block(struct worker *worker)
{
    if (!worker->current && !acquire_block(worker))
        return;
    struct thread_block *block = worker->running = worker->current;
    uint32_t multiprocessors = (uint32_t)block->special[SPECIAL_NSMID];
    if (block->cluster)
        cluster_start(block->cluster, worker->position, worker->next);
    else
        block_assign(block, worker->position, (uint32_t)worker->next % multiprocessors);
    extent_advance(&worker->position, worker->grid->size);
    worker->next++;
    const struct native_code *native = current_code(worker);
    bool runs_whole_block = native && !native->plan->specialisation.is_scheduled;
    if (runs_whole_block && run_compiled(worker, native, block)) {
        worker->compiled++;
        return;
    }
    if (!runs_whole_block && !block->cluster)
        block_start(block);
    if (!take_turns(worker, block))
        set_aside(worker);
}

static void release_block(struct worker *worker, struct thread_block *block)
{
    if (block->cluster)
        cluster_release(block->cluster);
    else
        block_release(block);
    worker->grid->resident -= worker->grid->cluster_size;
}

static void retire(struct worker *worker, struct thread_block *block)
{
    if (worker->current)
        release_block(worker, worker->current);
    worker->current = block;
}

/* Gives each waiting block a turn, and returns how many still wait. */
static unsigned resume_waiting(struct worker *worker)
{
    unsigned remaining = 0;
    for (struct thread_block **link = &worker->waiting; *link;) {
        struct thread_block *block = *link;
        if (!take_turns(worker, block)) {
            link = &block->next;
            remaining++;
        } else {
            *link = block->next;
            retire(worker, block);
        }
    }
    return remaining;
}

static struct thread_block *resume_for_detector(void *argument)
{
    struct worker *worker = argument;
    resume_waiting(worker);
    return worker->waiting;
}

static void idle(struct worker *worker)
{
    struct grid *grid = worker->grid;
    sched_yield();
    if (deadlock_is_certain(&grid->detector, &worker->sample, grid->launch, worker->waiting,
                            resume_for_detector, worker)) {
        worker->running = worker->waiting;
        while (!worker->running->live)
            worker->running = next_listed_block(worker->running);
        block_fault_waiting(worker->running, FAULT_ENDLESS_WAIT);
    }
}

/* Blocks that wait for one another may last the whole launch, so their time counts towards
 * compiling as it passes, and not at the end of their chunk. */
static void time_waiting(struct worker *worker)
{
    uint64_t now = clock_nanoseconds(), elapsed = now - worker->chunk_start_time;
    if (!worker->variant || worker->variant->state > VARIANT_WARM || elapsed < CHUNK_NANOSECONDS)
        return;
    worker->chunk_start_time = now;
    tiering_note_unfinished(worker->variant, without_preemption(elapsed));
}

/* Runs until the worker's waiting blocks finish. Usually another worker is about to end their wait.
 * If the wait lasts, they may need a block that a GPU would already be running, so more blocks are
 * started: twice as many each time. */
static void wait_for_blocks(struct worker *worker)
{
    struct grid *grid = worker->grid;
    uint64_t since = clock_nanoseconds();
    for (unsigned count; !grid->failed && (count = resume_waiting(worker));) {
        time_waiting(worker);
        if (count == 1 && clock_nanoseconds() - since < LONG_WAIT_NANOSECONDS) {
            sched_yield();
            continue;
        }
        unsigned places =
            MAX(grid->launch->resident_blocks, 1U) + 2 * thread_pool_size() * grid->cluster_size;
        unsigned admitted = 0;
        for (; admitted < count && grid->resident < places && has_block_to_start(worker);
             admitted++)
            run_next_block(worker);
        if (!admitted)
            idle(worker);
    }
}

static void run_blocks(struct worker *worker)
{
    while (has_block_to_start(worker)) {
        run_next_block(worker);
        if (worker->waiting)
            wait_for_blocks(worker);
    }
}

static void run_guarded(struct worker *worker)
{
    struct grid *grid = worker->grid;
    if (!sigsetjmp(worker->guard.escape, false)) {
        run_blocks(worker);
    } else if (!atomic_exchange(&grid->failed, true)) {
        locate_fault(worker->running);
        NOTIFY_CHECKER(worker->running, faulted, worker->running);
        describe_fault(grid->kernel, worker->running, grid->fault);
    }
}

static void run_worker(struct grid *grid, bool is_caller)
{
    struct worker worker;
    memset(&worker, 0, offsetof(struct worker, guard));
    worker.grid = grid;
    worker.is_caller = is_caller;
    worker.guard.tripped = false;
    bool can_stray = grid->kernel->code->touches_memory;
    unsigned host_mode = fpmode_enter();
    if (can_stray)
        fault_guard_enter(&worker.guard);
    if (grid->kernel->code->polls)
        deadlock_count_worker(&grid->detector, 1);

    run_guarded(&worker);

    if (grid->kernel->code->polls)
        deadlock_count_worker(&grid->detector, -1);
    if (can_stray)
        fault_guard_leave(&worker.guard);
    fpmode_leave(host_mode);
    if (worker.current)
        set_aside(&worker);
    for (struct thread_block *block = worker.waiting, *next; block; block = next) {
        next = block->next;
        release_block(&worker, block);
    }
    count_blocks(&worker);
}

static void join_grid(struct thread_pool_job *job)
{
    run_worker(CONTAINER_OF(job, struct grid, job), false);
}

/* Estimates a warp's time. Code with a loop may take any time, whatever it took before. */
static uint64_t expected_warp_nanoseconds(const struct kernel *kernel)
{
    if (kernel->code->loops)
        return MIN_PARALLEL_NANOSECONDS;
    uint64_t measured = kernel->warp_nanoseconds;
    return measured ? measured : kernel->code->steps.count * STEP_NANOSECONDS;
}

bool kernel_launch(struct kernel *kernel, const struct launch *launch, struct fault *fault)
{
    KEEP_ERRNO;
    struct extent size = launch->grid, cluster = launch->cluster;
    if (cluster.x)
        size = (struct extent){size.x / cluster.x, size.y / cluster.y, size.z / cluster.z};
    struct grid grid = {
        .job.help = join_grid,
        .kernel = kernel,
        .launch = launch,
        .size = size,
        .block_count = extent_volume(size),
        .cluster_size = MAX((unsigned)extent_volume(cluster), 1U),
        .warps_per_block = (unsigned)(extent_volume(launch->block) + WARP_SIZE - 1) / WARP_SIZE,
        .may_compile = tiering_prepare(kernel),
        .fault = fault,
        .detector.lock = MUTEX(LOCK_DEADLOCK_DETECTOR),
    };
    offer_if_worthwhile(&grid, expected_warp_nanoseconds(kernel));
    run_worker(&grid, true);
    if (grid.offered)
        thread_pool_withdraw(&grid.job);
    return !grid.failed;
}
