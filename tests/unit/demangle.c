/* Tests how long names are shortened for messages. */
#include "base/demangle.h"
#include "base/macros.h"
#include "base/text.h"
#include "suite.h"

/* In each pair, the first text is a symbol in which %s is an identifier of 300 characters. */
static const char *const names[][2] = {
    {"_Z1kIiEvPT_", "void k<int>(int*)"},
    {"_Z1kI4pairI300%siEEvi", "void k<pair<...> >(int)"},
    {"_Z1kI300%sEvi", "void k<...>(int)"},
    {"_Z1kI1aI1bI300%sEfEEvl", "void k<a<b<...>, float> >(long)"},
    {"_ZN12_GLOBAL__N_11kI300%sEEvPf", "void (anonymous namespace)::k<...>(...)"},
    {"_ZN1alsI1bI300%sEEEvi", "void a::operator<< <b<...> >(int)"},
};

START_TEST(the_deepest_arguments_are_left_out)
{
    char buffer[1024];
    SCOPED_TEXT identifier = text_format("x%0299d", 0);
    SCOPED_TEXT symbol = text_format(names[_i][0], identifier);
    SCOPED_TEXT name = demangle_briefly(symbol);
    ck_assert_str_eq(name, names[_i][1]);
    ck_assert_str_eq(demangle_briefly_into(buffer, sizeof buffer, symbol), names[_i][1]);
}
END_TEST

START_TEST(a_name_without_arguments_is_cut)
{
    SCOPED_TEXT symbol = text_format("x%0299d", 0);
    SCOPED_TEXT expected = text_format("x%0196d...", 0);
    SCOPED_TEXT name = demangle_briefly(symbol);
    ck_assert_str_eq(name, expected);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("demangle");
    TCase *cases = tcase_create("demangle");
    tcase_add_loop_test(cases, the_deepest_arguments_are_left_out, 0, COUNT_OF(names));
    tcase_add_test(cases, a_name_without_arguments_is_cut);
    suite_add_tcase(suite, cases);
    return suite;
}
