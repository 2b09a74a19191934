/* As much of OpenMP as oneDNN imports, on our thread pool.
 *
 * The module is loaded with its own symbols first, so oneDNN binds to these and nothing else does.
 * A real runtime's threads would spin after each convolution, on the cores that the next kernel
 * needs, and would take their settings from the host's use of OpenMP.
 *
 * Members of a team may wait for each other, also in oneDNN's own code, and count on the size that
 * was asked for. So a team runs whole or not at all. */
#include "shim/libs/cudnn/onednn/openmp.h"

#include <sched.h>
#include <stdatomic.h>

struct openmp_team {
    void (*run)(void *data);
    void *data;
    unsigned size;
    atomic_uint arrived, barriers_passed;
};

static unsigned thread_count;
static team_runner *run_team;
static atomic_bool has_failed;
static _Thread_local struct member {
    struct openmp_team *team;
    unsigned number;
} self;

void openmp_start(unsigned threads, team_runner *runner)
{
    thread_count = threads;
    run_team = runner;
}

bool openmp_has_failed(void)
{
    return has_failed;
}

static void run_member(const void *context, size_t number)
{
    struct member outer = self;
    self = (struct member){(struct openmp_team *)context, number};
    self.team->run(self.team->data);
    self = outer;
}

EXPORT void GOMP_parallel(void (*run)(void *), void *data, unsigned wanted, UNUSED unsigned flags)
{
    unsigned size = wanted ? MIN(wanted, thread_count) : thread_count;
    struct openmp_team team = {.run = run, .data = data, .size = self.team ? 1 : size};
    if (!has_failed && !run_team(team.size, run_member, &team))
        has_failed = true;
}

EXPORT void GOMP_barrier(void)
{
    struct openmp_team *team = self.team;
    if (!team)
        return;
    unsigned passed = team->barriers_passed;
    if (++team->arrived == team->size) {
        team->arrived = 0;
        team->barriers_passed++;
    }
    while (team->barriers_passed == passed)
        sched_yield();
}

EXPORT int omp_get_max_threads(void)
{
    return thread_count;
}

EXPORT int omp_get_num_threads(void)
{
    return self.team ? self.team->size : 1;
}

EXPORT int omp_get_thread_num(void)
{
    return self.number;
}

EXPORT int omp_in_parallel(void)
{
    return self.team != NULL;
}
