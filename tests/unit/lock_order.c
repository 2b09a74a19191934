/* Tests the checker of the lock order, which is on for this file's locks in every build. Each
 * misuse runs in a child process, whose message and signal are examined. */
#ifndef LOCK_CHECKS
#define LOCK_CHECKS
#endif

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads/lock.h"
#include "suite.h"

static struct mutex error_log = RECURSIVE_MUTEX(LOCK_ERROR_LOG);
static struct mutex stream = MUTEX(LOCK_STREAM);
static struct rwlock legacy = RWLOCK_WRITERS_FIRST(LOCK_LEGACY_STREAM);
static struct mutex borrower = MUTEX(LOCK_VARIABLES), lender = MUTEX(LOCK_VARIABLES);
static struct mutex leaf = MUTEX(LOCK_LEAF), other_leaf = MUTEX(LOCK_LEAF);
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void take_both(struct mutex *first, struct mutex *second)
{
    HOLD(first);
    mutex_lock(second);
    mutex_unlock(second);
}

static void *take_stream(UNUSED void *argument)
{
    HOLD(&stream);
    return NULL;
}

/* Uses that are allowed. */

static void follow_the_order(void)
{
    take_both(&stream, &leaf);
    take_both(&error_log, &stream);
    take_both(&error_log, &error_log);
    take_both(&borrower, &lender);
    HOLD(&stream);
    CHECK_MAY_WAIT(LOCK_QUEUED_WORK);
    condition_wait_until(&never, &stream, 0);
}

static void release_in_any_order(void)
{
    mutex_lock(&stream);
    rwlock_read(&legacy);
    mutex_unlock(&stream);
    rwlock_unlock(&legacy);
    take_stream(NULL);
}

static void take_on_another_thread(void)
{
    pthread_t thread;
    HOLD(&leaf);
    pthread_create(&thread, NULL, take_stream, NULL);
    pthread_join(thread, NULL);
}

static void use_the_exemptions(void)
{
    mutex_lock(&leaf);
    if (mutex_lock_within(&stream, 1))
        mutex_unlock(&stream);
    lock_order_suspend(true);
    take_both(&borrower, &other_leaf);
    lock_order_suspend(false);
    mutex_unlock(&leaf);
}

/* Misuses. */

static void invert(void)
{
    take_both(&leaf, &stream);
}

static void take_two_leaves(void)
{
    take_both(&leaf, &other_leaf);
}

static void take_twice(void)
{
    take_both(&lender, &lender);
}

static void invert_under_a_reader(void)
{
    rwlock_read(&legacy);
    mutex_lock(&stream);
}

static void invert_with_a_writer(void)
{
    HOLD(&leaf);
    rwlock_write(&legacy);
}

static void wait_under_a_later_lock(void)
{
    mutex_lock(&stream);
    mutex_lock(&leaf);
    condition_wait(&never, &stream);
}

static void wait_for_work_under_a_leaf(void)
{
    HOLD(&leaf);
    CHECK_MAY_WAIT(LOCK_QUEUED_WORK);
}

static void take_unranked(void)
{
    static struct mutex zeroed;
    mutex_lock(&zeroed);
}

static void (*const allowed[])(void) = {follow_the_order, release_in_any_order,
                                        take_on_another_thread, use_the_exemptions};

static const struct {
    void (*run)(void);
    const char *taken, *held;
} misuses[] = {
    {invert, "taking LOCK_STREAM (" __FILE__, "holding LOCK_LEAF (" __FILE__},
    {take_two_leaves, "taking LOCK_LEAF", "holding LOCK_LEAF"},
    {take_twice, "taking LOCK_VARIABLES", "holding LOCK_VARIABLES"},
    {invert_under_a_reader, "taking LOCK_STREAM", "holding LOCK_LEGACY_STREAM"},
    {invert_with_a_writer, "taking LOCK_LEGACY_STREAM", "holding LOCK_LEAF"},
    {wait_under_a_later_lock, "taking LOCK_STREAM", "holding LOCK_LEAF"},
    {wait_for_work_under_a_leaf, "taking LOCK_QUEUED_WORK", "holding LOCK_LEAF"},
    {take_unranked, "never given a rank", ""},
};

static char message[1024];

/* Returns the child's wait status, and leaves what it wrote to standard error in `message`. */
static int run_in_child(void (*run)(void))
{
    FILE *messages = tmpfile();
    ck_assert_ptr_nonnull(messages);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(fileno(messages), STDERR_FILENO);
        run();
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    memset(message, 0, sizeof message);
    ck_assert_int_ge(pread(fileno(messages), message, sizeof message - 1, 0), 0);
    fclose(messages);
    return status;
}

START_TEST(allowed_uses_pass_in_silence)
{
    int status = run_in_child(allowed[_i]);
    ck_assert_str_eq(message, "");
    ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(a_misuse_aborts_and_names_both_locks)
{
    int status = run_in_child(misuses[_i].run);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    ck_assert_msg(strstr(message, misuses[_i].taken) && strstr(message, misuses[_i].held), "%s",
                  message);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lock_order");
    TCase *cases = tcase_create("lock_order");
    tcase_add_loop_test(cases, allowed_uses_pass_in_silence, 0, COUNT_OF(allowed));
    tcase_add_loop_test(cases, a_misuse_aborts_and_names_both_locks, 0, COUNT_OF(misuses));
    suite_add_tcase(suite, cases);
    return suite;
}
