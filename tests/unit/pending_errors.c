/* Tests that a launch which is rejected while the process ends is named, since it can still turn
 * the exit status into 99. */
#include "shim/device/pending_errors.h"

#include <sys/mman.h>
#include <unistd.h>

#include "suite.h"

static const char *messages_of_rejection(void)
{
    static char text[256];
    int messages = memfd_create("messages", 0);
    ck_assert_int_ge(messages, 0);
    dup2(messages, STDERR_FILENO);
    pending_launch_rejected("a late launch");
    text[pread(messages, text, sizeof text - 1, 0)] = '\0';
    close(messages);
    pending_last_error_read();
    return text;
}

START_TEST(a_rejection_is_named_at_once_only_after_the_final_report)
{
    ck_assert_str_eq(messages_of_rejection(), "");
    pending_errors_report();
    ck_assert_ptr_nonnull(strstr(messages_of_rejection(), "a late launch"));
    pending_errors_reopen();
    ck_assert_str_eq(messages_of_rejection(), "");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("pending_errors");
    TCase *tests = tcase_create("ending");
    tcase_add_test(tests, a_rejection_is_named_at_once_only_after_the_final_report);
    suite_add_tcase(suite, tests);
    return suite;
}
