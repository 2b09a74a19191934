/* Tests writing a jump over the start of a function and restoring its bytes, also while other
 * threads run that function. */
#include "interpose/rewrite/rewrite.h"
#include "suite.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"

/* Returns 1, and spends nearly all its time within the bytes that a jump covers. */
int slow_to_start(void);
__asm__(".text; .balign 16; slow_to_start: nop; pause; pause; mov $1, %eax; ret");

static int give_argument(const int *argument)
{
    return *argument;
}

static struct patch_site site;
static struct diag diag;

static void prepare_site(void)
{
    static const int two = 2;
    struct thunks thunks;
    unsigned char *entry = (unsigned char *)slow_to_start;
    ck_assert(thunks_create(&thunks, 1, entry - (uintptr_t)entry % HOST_PAGE_BYTES, entry, &diag));
    site = thunks_add(&thunks, entry, give_argument, EXTRA_FIRST, &two);
    ck_assert(thunks_seal(&thunks, &diag));
}

static void set_replaced(bool replaced)
{
    site.wanted = replaced;
    ck_assert_msg(rewrite(&site, 1, PROT_READ | PROT_EXEC, CONCURRENT_CALLS_POSSIBLE, &diag), "%s",
                  diag.text);
    ck_assert_int_eq(slow_to_start(), replaced ? 2 : 1);
}

START_TEST(the_bytes_come_back)
{
    unsigned char before[16];
    memcpy(before, site.address, sizeof before);
    set_replaced(true);
    set_replaced(false);
    ck_assert_mem_eq(site.address, before, sizeof before);
}
END_TEST

static atomic_bool stop, wrong;

static void *keep_calling(UNUSED void *argument)
{
    while (!stop) {
        int result = slow_to_start();
        if (result != 1 && result != 2)
            wrong = true;
    }
    return NULL;
}

START_TEST(threads_within_the_jump_are_let_out_first)
{
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, keep_calling, NULL);
    for (int round = 0; round < 50; round++) {
        usleep(500);
        set_replaced(true);
        set_replaced(false);
    }
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert(!wrong);
    ck_assert(signal(SIGTRAP, SIG_DFL) == SIG_DFL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rewrite");
    TCase *cases = tcase_create("rewrite");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, prepare_site, NULL);
    tcase_add_test(cases, the_bytes_come_back);
    tcase_add_test(cases, threads_within_the_jump_are_let_out_first);
    suite_add_tcase(suite, cases);
    return suite;
}
