/* The tiering policy and the background thread that compiles. A variant is compiled once it has
 * taken twice the expected cost of compiling, provided that all compiling so far stays within a
 * budget: a share of the process's CPU time, plus the time that compiled code has saved. One that
 * comes near that is marked in the cache, and the next process compiles it at once. */
#include "engine/run/tiering.h"

#include <fenv.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "engine/run/kernel.h"

enum {
    MAX_VARIANTS = 64,
    DECISION_NANOSECONDS = 2000000, /* of interpreting, between decisions on compiling */
    MIN_COST_MULTIPLE = 2,          /* a kernel must first take this many times the cost */
    BUDGET_DIVISOR = 8,             /* compiling may waste 1/8 of the process's CPU time */
    HOT_DIVISOR = 4, /* a kernel that takes 1/4 of the cost is compiled by the next process */
};

/* Limits on the forecast of what a launch still has to do. */
enum { MAX_FORECAST_BLOCKS = 1 << 24, MAX_FORECAST_MULTIPLE = 15 /* of the time spent so far */ };

/* Code is dropped once it has deoptimised this many more blocks than it has finished. Where indices
 * wrap a better variant exists, so only one in WRAPPED_DISCOUNT of the finished blocks counts. */
enum { TOLERATED_DEOPTS = 16, TOLERATED_SPIN_DEOPTS = 2, WRAPPED_DISCOUNT = 16 };

static struct mutex lock = MUTEX(LOCK_LEAF);
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct variant *queue;
static bool has_thread;

/* The time that compiled code has saved, less the expected cost of making it. */
static _Atomic int64_t net_savings;

static void decline(struct kernel *kernel, const char *reason)
{
    char *copy = kernel->declined ? NULL : xstrdup(reason);
    if (!atomic_compare_exchange_strong(&kernel->declined, &(char *){NULL}, copy))
        free(copy);
}

/* Waits for a variant to compile. Returns NULL if the thread is to end. */
static struct variant *take_queued(void)
{
    mutex_lock(&lock);
    while (!queue && wait_for_work(&changed, &lock))
        ;
    /* Take the newest variant, since its kernel is the likeliest to be running still. */
    struct variant *variant = queue;
    if (variant)
        queue = variant->next_queued;
    has_thread = variant;
    mutex_unlock(&lock);
    return variant;
}

static void *compile_while_needed(UNUSED void *argument)
{
    fesetenv(FE_DFL_ENV);
    for (struct variant *variant; (variant = take_queued());) {
        struct kernel *kernel = variant->kernel;
        struct diag declined = {0};
        if (variant->job == JOB_MARK_HOT)
            native_mark_hot(&kernel->ir, variant->specialisation);
        else
            variant->owned = native_get(&kernel->ir, variant->specialisation,
                                        variant->job == JOB_COMPILE, &declined);
        if (!variant->owned && variant->job == JOB_LOOK_UP && !declined.text[0])
            variant->cost = native_expected_cost(&kernel->ir, variant->specialisation, &declined);
        variant->native = variant->owned;
        if (!variant->owned && declined.text[0])
            decline(variant->kernel, declined.text);

        mutex_lock(&lock);
        variant->state = variant->owned || declined.text[0] ? VARIANT_FINAL : VARIANT_WARM;
        mutex_unlock(&lock);
        pthread_cond_broadcast(&changed);
        kernel_release(kernel);
    }
    return NULL;
}

/* Queues a variant for the background thread. False if it is queued or finished already. */
static bool enqueue(struct variant *variant, enum variant_job job)
{
    mutex_lock(&lock);
    has_thread = has_thread || start_quiet_thread(compile_while_needed, NULL, "accel-compiler");
    bool is_new =
        variant->state == VARIANT_COLD || (variant->state == VARIANT_WARM && job > variant->job);
    if (is_new && !has_thread) {
        variant->state = VARIANT_FINAL;
        decline(variant->kernel, "no thread could be started for the compiler");
    } else if (is_new) {
        variant->kernel->references++;
        variant->state = VARIANT_QUEUED;
        variant->job = job;
        variant->next_queued = queue;
        queue = variant;
    }
    mutex_unlock(&lock);
    pthread_cond_broadcast(&changed);
    return is_new;
}

/* A lesser job may be queued already, and must end before this one can be. */
static void compile_now(struct variant *variant)
{
    while (variant->state != VARIANT_FINAL) {
        enqueue(variant, JOB_COMPILE);
        mutex_lock(&lock);
        while (variant->state == VARIANT_QUEUED)
            condition_wait(&changed, &lock);
        mutex_unlock(&lock);
    }
}

/* The list only grows, so it is read without a lock. Two threads may add the same variant. */
static struct variant *find_variant(struct kernel *kernel, struct specialisation specialisation)
{
    unsigned count = 0;
    for (struct variant *variant = kernel->variants; variant; variant = variant->next, count++)
        if (memcmp(&variant->specialisation, &specialisation, sizeof specialisation) == 0)
            return variant;
    if (count >= MAX_VARIANTS)
        return NULL;
    struct variant *variant = xcalloc(1, sizeof *variant);
    variant->kernel = kernel;
    variant->specialisation = specialisation;
    if (!specialisation.is_scheduled && plan_needs_scheduler(&kernel->ir, specialisation.shape)) {
        specialisation.is_scheduled = true;
        variant->successor = find_variant(kernel, specialisation);
        variant->state = VARIANT_FINAL; /* it only leads to the scheduled one */
    }
    variant->first_launched = clock_nanoseconds();
    mutex_lock(&lock);
    variant->next = kernel->variants;
    kernel->variants = variant;
    mutex_unlock(&lock);
    return variant;
}

bool tiering_prepare(struct kernel *kernel)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (kernel->code->subscriber)
        return false;
    if (options()->engine != ENGINE_JIT)
        return options()->engine != ENGINE_INTERP;
    struct diag diag;
    if (native_is_possible(&diag))
        return true;
    if (!atomic_flag_test_and_set(&warned))
        log_message("kernels are interpreted in spite of --engine jit: %s", diag.text);
    decline(kernel, diag.text);
    return false;
}

struct variant *tiering_variant_for(struct kernel *kernel, const struct thread_block *block)
{
    if (kernel->ir.uses_wgmma || kernel->ir.uses_tensor_memory) {
        decline(kernel, "wgmma and tcgen05 have too many operands for compiled code");
        return NULL;
    }
    struct variant *variant =
        find_variant(kernel, (struct specialisation){
                                 .shape = block->shape,
                                 .stack_bytes = (uint32_t)block->special[SPECIAL_STACK_SIZE],
                                 .speculates = true,
                                 .is_scheduled = block->cluster != NULL,
                                 .is_timed = options()->kernel_timeout != 0,
                                 .checks_addresses = block->address_map.may_access != NULL,
                             });
    while (variant && variant->successor)
        variant = variant->successor;
    if (variant && options()->engine == ENGINE_JIT)
        compile_now(variant);
    return variant;
}

/* Whether the budget allows compiling. Compiling takes cores from the interpreter, and pays only if
 * the kernel runs again, so a program that ends just as its code arrives must have lost little. */
static bool can_afford(uint64_t cost, uint64_t expected)
{
    uint64_t budget = (nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) + expected) / BUDGET_DIVISOR;
    return (int64_t)budget + net_savings >= (int64_t)cost;
}

/* The next process must last long enough for the compiler to finish, or every run would begin the
 * work and lose it. */
static bool deserves_mark(const struct variant *variant, uint64_t spent)
{
    return spent >= variant->cost / HOT_DIVISOR &&
           clock_nanoseconds() - variant->first_launched >= variant->cost;
}

static void add_interpreted_time(struct variant *variant, uint64_t nanoseconds, uint64_t forecast)
{
    enum variant_state state = variant->state;
    if (state > VARIANT_WARM)
        return;
    uint64_t before = atomic_fetch_add(&variant->interpreted_nanoseconds, nanoseconds),
             spent = before + nanoseconds;
    if (spent / DECISION_NANOSECONDS == before / DECISION_NANOSECONDS)
        return;
    uint64_t expected = MIN(forecast, MAX_FORECAST_MULTIPLE * spent);
    if (state == VARIANT_COLD) {
        enqueue(variant, JOB_LOOK_UP);
    } else if (spent + expected >= MIN_COST_MULTIPLE * variant->cost &&
               can_afford(variant->cost, expected)) {
        if (enqueue(variant, JOB_COMPILE))
            net_savings -= (int64_t)variant->cost;
    } else if (variant->job < JOB_MARK_HOT && deserves_mark(variant, spent)) {
        enqueue(variant, JOB_MARK_HOT);
    }
}

void tiering_note_interpreted(struct variant *variant, uint64_t nanoseconds, uint64_t blocks,
                              uint64_t blocks_left)
{
    /* Blocks that fault pages in or fill the caches say little about the rest, so the fastest
     * blocks so far predict the rest. Two workers may race here, and either's figure will do. */
    uint64_t per_block = MIN(nanoseconds / blocks + 1, variant->fastest_block ?: UINT64_MAX);
    atomic_store_explicit(&variant->fastest_block, per_block, memory_order_relaxed);
    add_interpreted_time(variant, nanoseconds,
                         MIN(blocks_left, (uint64_t)MAX_FORECAST_BLOCKS) * per_block);
}

void tiering_note_unfinished(struct variant *variant, uint64_t nanoseconds)
{
    add_interpreted_time(variant, nanoseconds, 0);
}

void tiering_note_compiled(struct variant *variant, uint64_t nanoseconds, uint64_t blocks)
{
    uint64_t interpreted = blocks * variant->fastest_block;
    if (interpreted > nanoseconds)
        net_savings += (int64_t)(interpreted - nanoseconds);
}

void tiering_note_deopt(struct variant *variant, enum safepoint_kind why)
{
    static const char *const reasons[SAFEPOINT_KIND_COUNT] = {
        [SAFEPOINT_DIVERGED] = "its lanes meet from different places in the code",
        [SAFEPOINT_WRAPPED] = "its indices wrap around",
        [SAFEPOINT_SPINNING] = "its threads spin, waiting for one another",
        [SAFEPOINT_TIMEOUT] = "it keeps running out of time",
        [SAFEPOINT_CALL] = "it calls functions that cannot be inlined and may wait for threads",
    };
    uint64_t deopts = ++variant->deoptimised_blocks,
             tolerated = why == SAFEPOINT_SPINNING ? TOLERATED_SPIN_DEOPTS : TOLERATED_DEOPTS;
    uint64_t share = why == SAFEPOINT_WRAPPED ? WRAPPED_DISCOUNT : 1;
    if (deopts < tolerated + variant->finished_blocks / share ||
        !atomic_exchange(&variant->native, NULL))
        return;
    struct specialisation next = variant->specialisation;
    next.speculates &= why != SAFEPOINT_WRAPPED;
    next.is_scheduled |= why == SAFEPOINT_SPINNING;
    if (memcmp(&next, &variant->specialisation, sizeof next) != 0)
        variant->successor = find_variant(variant->kernel, next);
    if (!variant->successor)
        decline(variant->kernel, reasons[why]);
}

void tiering_free_variants(struct kernel *kernel)
{
    for (struct variant *variant = kernel->variants, *next; variant; variant = next) {
        next = variant->next;
        if (variant->owned)
            native_free(variant->owned);
        free(variant);
    }
}
