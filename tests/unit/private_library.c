/* Tests that a CPU library can be loaded by a thread that holds the dynamic loader's lock, as a
 * library's constructor does, while another thread is waiting to load it too. */
#include "shim/libs/backend/private_library.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/threads/loader_lock.h"
#include "suite.h"

static double (*cosine)(double);
static unsigned preparations;

static void count_preparation(void)
{
    preparations++;
}

static struct private_library maths = {
    .user = "this test",
    .needs = "the C library",
    .file = "libm.so.6",
    .symbol = "cos",
    .address = &cosine,
    .prepare = count_preparation,
};

static _Atomic pid_t rival_id;

static void *load_as_rival(UNUSED void *argument)
{
    rival_id = gettid();
    return private_library_load(&maths) ? &maths : NULL;
}

static bool is_asleep(pid_t thread)
{
    SCOPED_TEXT path = text_format("/proc/self/task/%d/stat", thread);
    char status[256] = "";
    FILE *file = fopen(path, "re");
    ck_assert_msg(file, "the rival did not wait for the loader's lock");
    ck_assert_ptr_nonnull(fgets(status, sizeof status, file));
    fclose(file);
    return strstr(status, ") S ");
}

static void load_as_constructor(void *rival)
{
    ck_assert_int_eq(pthread_create(rival, NULL, load_as_rival, NULL), 0);
    while (!rival_id || !is_asleep(rival_id))
        sched_yield();
    ck_assert(private_library_load(&maths));
}

START_TEST(a_constructor_overtakes_a_thread_that_waits_to_load)
{
    pthread_t rival;
    void *result;
    loader_exclusively(load_as_constructor, &rival);
    pthread_join(rival, &result);
    ck_assert_ptr_nonnull(result);
    ck_assert_uint_eq(preparations, 1);
    ck_assert(cosine(0) == 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("private_library");
    TCase *cases = tcase_create("private_library");
    tcase_add_test(cases, a_constructor_overtakes_a_thread_that_waits_to_load);
    suite_add_tcase(suite, cases);
    return suite;
}
