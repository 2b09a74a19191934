/* Runs the libraries' loops on the thread pool, whose threads claim indices with an atomic counter,
 * and gathers teams of threads that must all run at once. */
#include "shim/libs/backend/parallel.h"

#include <sched.h>

#include "arch/fpmode.h"
#include "base/clock.h"
#include "base/threads/thread_pool.h"

/* The least work that is worth waking a thread for, and the least that is worth an atomic operation
 * to claim. */
enum { SHARE_NANOSECONDS = 15000, CLAIM_NANOSECONDS = 4000 };

struct loop {
    struct thread_pool_job job;
    void (*run)(const void *context, size_t index);
    const void *context;
    size_t count, claim;
    atomic_size_t next;
};

static _Thread_local bool inside_loop;

unsigned parallel_width(double nanoseconds)
{
    if (inside_loop || nanoseconds < 2 * SHARE_NANOSECONDS)
        return 1;
    return (unsigned)MIN(nanoseconds / SHARE_NANOSECONDS, thread_pool_size());
}

static void take_part(struct thread_pool_job *job)
{
    struct loop *loop = CONTAINER_OF(job, struct loop, job);
    unsigned mode = fpmode_enter();
    inside_loop = true;
    for (size_t first; (first = atomic_fetch_add(&loop->next, loop->claim)) < loop->count;)
        for (size_t i = first; i < MIN(first + loop->claim, loop->count); i++)
            loop->run(loop->context, i);
    inside_loop = false;
    fpmode_leave(mode);
}

void parallel_for(size_t count, double nanoseconds, void (*run)(const void *context, size_t index),
                  const void *context)
{
    size_t width = MIN(parallel_width(nanoseconds * (double)count), count);
    if (width <= 1) {
        for (size_t i = 0; i < count; i++)
            run(context, i);
        return;
    }
    struct loop loop = {
        .job = {.help = take_part, .wanted = width - 1},
        .run = run,
        .context = context,
        .count = count,
        .claim = (size_t)MAX(CLAIM_NANOSECONDS / nanoseconds, 1),
    };
    thread_pool_offer(&loop.job);
    take_part(&loop.job);
    thread_pool_withdraw(&loop.job);
}

/* How long a team waits for the pool's threads before it starts its own. Those that have not come
 * by then are busy with other work, or could not be started. */
enum { GATHERING_NANOSECONDS = 20000000 };

struct team {
    struct thread_pool_job job;
    void (*run)(const void *context, size_t index);
    const void *context;
    size_t count;
    atomic_size_t arrived, extra_threads;
    _Atomic enum { TEAM_GATHERING, TEAM_COMPLETE, TEAM_DISBANDED } state;
};

static void run_member(const struct team *team, size_t index)
{
    unsigned mode = fpmode_enter();
    inside_loop = true;
    team->run(team->context, index);
    inside_loop = false;
    fpmode_leave(mode);
}

static void join_team(struct thread_pool_job *job)
{
    struct team *team = CONTAINER_OF(job, struct team, job);
    size_t index = team->arrived++;
    while (team->state == TEAM_GATHERING)
        sched_yield();
    if (team->state == TEAM_COMPLETE && index < team->count)
        run_member(team, index);
}

static void *join_as_extra(void *argument)
{
    struct team *team = argument;
    join_team(&team->job);
    team->extra_threads--;
    return NULL;
}

static bool gather(struct team *team)
{
    uint64_t deadline = clock_nanoseconds() + GATHERING_NANOSECONDS;
    while (team->arrived < team->count && clock_nanoseconds() < deadline)
        sched_yield();
    for (size_t promised = team->arrived; promised < team->count; promised++) {
        team->extra_threads++;
        if (!start_quiet_thread(join_as_extra, team, "accel-worker")) {
            team->extra_threads--;
            return false;
        }
    }
    return true;
}

bool parallel_team(size_t count, void (*run)(const void *context, size_t index),
                   const void *context)
{
    if (count == 1) {
        run(context, 0);
        return true;
    }
    struct team team = {
        {.help = join_team, .wanted = count - 1}, run, context, count, .arrived = 1};
    thread_pool_offer(&team.job);
    bool complete = gather(&team);
    team.state = complete ? TEAM_COMPLETE : TEAM_DISBANDED;
    if (complete)
        run_member(&team, 0);
    while (team.extra_threads)
        sched_yield();
    thread_pool_withdraw(&team.job);
    return complete;
}
