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
#include "arch/trampoline.h"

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

/* Each returns 7 for 0 and 9 for anything else, and begins in another way. */
int with_frame(long), with_short_jump(long), with_long_jump(long), with_global(long);
int with_tail_call(long), with_stack_operand(long);
__asm__(".text; zero: .long 0\n"
        "with_frame: endbr64; push %r15; pop %r15; jmp with_short_jump\n"
        "with_short_jump: test %rdi, %rdi; jnz 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret\n"
        "with_long_jump: test %edi, %edi; {disp32} jnz 1b; mov $7, %eax; ret\n"
        "with_global: cmpl $0, zero(%rip); jz with_short_jump; ud2\n"
        "with_tail_call: xor %eax, %eax; {disp32} jmp with_short_jump\n"
        "with_stack_operand: mov %rdi, -8(%rsp); mov -8(%rsp), %rdi; jmp with_short_jump");

START_TEST(a_trampoline_does_what_the_function_did)
{
    int (*const functions[])(long) = {with_frame,  with_short_jump, with_long_jump,
                                      with_global, with_tail_call,  with_stack_operand};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        struct thunks thunks;
        unsigned char *entry = (unsigned char *)functions[i];
        ck_assert(thunks_create(&thunks, 1, entry, entry, &diag));
        ck_assert(arch_write_trampoline(thunks.start, entry));
        ck_assert(thunks_seal(&thunks, &diag));
        ck_assert_int_eq(((int (*)(long))thunks.start)(0), 7);
        ck_assert_int_eq(((int (*)(long))thunks.start)(1), 9);
        thunks_destroy(&thunks);
    }
    unsigned char code[ARCH_THUNK_BYTES];
    ck_assert(!arch_write_trampoline(code, (unsigned char *)slow_to_start));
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
    tcase_add_test(cases, a_trampoline_does_what_the_function_did);
    suite_add_tcase(suite, cases);
    return suite;
}
