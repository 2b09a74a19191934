/* Tests the thread pool: a job gets the helper threads that it asks for, and its work is complete
 * once it is withdrawn. */
#include "base/threads/thread_pool.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/unit/suite.h"

enum { THREADS = 4, ITEMS = 64, ROUNDS = 500 };

static void set_thread_count(void)
{
    setenv("ACCEL_THREADS", "4", true);
    ck_assert_uint_eq(thread_pool_size(), THREADS);
}

/* A job in which each thread waits until all the wanted threads have arrived. */
struct meeting {
    struct thread_pool_job job;
    unsigned expected;
    atomic_uint arrived, left, deaf_to_signals;
};

static void wait_for_all(const struct meeting *meeting)
{
    while (meeting->arrived < meeting->expected)
        sched_yield();
}

static void attend(struct thread_pool_job *job)
{
    struct meeting *meeting = CONTAINER_OF(job, struct meeting, job);
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    meeting->deaf_to_signals += sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGALRM) &&
                                !sigismember(&blocked, SIGSEGV);
    meeting->arrived++;
    wait_for_all(meeting);
    meeting->left++;
}

START_TEST(the_helpers_wanted_come_together)
{
    for (unsigned round = 0; round < ROUNDS / 10; round++) {
        unsigned wanted = round % 5 + 1, expected = MIN(wanted, THREADS - 1);
        struct meeting meeting = {.job = {.help = attend, .wanted = wanted}, .expected = expected};
        thread_pool_offer(&meeting.job);
        wait_for_all(&meeting);
        thread_pool_withdraw(&meeting.job);
        ck_assert_uint_eq(meeting.arrived, expected);
        ck_assert_uint_eq(meeting.left, expected);
        ck_assert_uint_eq(meeting.deaf_to_signals, expected);
    }

    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    ck_assert(!sigismember(&blocked, SIGINT));
}
END_TEST

struct chores {
    struct thread_pool_job job;
    atomic_uint next;
    unsigned times_done[ITEMS];
};

static void do_chores(struct thread_pool_job *job)
{
    struct chores *chores = CONTAINER_OF(job, struct chores, job);
    for (unsigned item; (item = chores->next++) < ITEMS;) {
        if (item % 16 == 0)
            sched_yield();
        chores->times_done[item]++;
    }
}

static void *offer_many_jobs(void *mistakes)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct chores chores = {.job = {.help = do_chores, .wanted = round % THREADS}};
        thread_pool_offer(&chores.job);
        do_chores(&chores.job);
        thread_pool_withdraw(&chores.job);
        for (unsigned item = 0; item < ITEMS; item++)
            *(atomic_uint *)mistakes += chores.times_done[item] != 1;
    }
    return NULL;
}

START_TEST(all_is_done_once_a_job_is_withdrawn)
{
    atomic_uint mistakes = 0;
    pthread_t callers[3];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, offer_many_jobs, &mistakes), 0);
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        pthread_join(callers[i], NULL);
    ck_assert_uint_eq(mistakes, 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("pool");
    tcase_add_checked_fixture(tests, set_thread_count, NULL);
    tcase_add_test(tests, the_helpers_wanted_come_together);
    tcase_add_test(tests, all_is_done_once_a_job_is_withdrawn);

    Suite *suite = suite_create("pool");
    suite_add_tcase(suite, tests);
    return suite;
}
