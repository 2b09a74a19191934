/* What a CUDA test program needs to check itself:
 *
 *     TEST(sum_of_ones) { ...; CUDA_OK(cudaDeviceSynchronize()); EXPECT_EQ(sum[0], 32); }
 *     int main(int argc, char **argv) { return run_tests(argc, argv); }
 *
 * With no arguments every TEST runs, in order; otherwise only the cases named. A SCENARIO runs only
 * when named, which suits a case that spoils its process. A failed expectation is printed on
 * stderr, and the case goes on. The C++ library stays out because nvcc reads it slowly. */
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name) DEFINE_CASE(name, true)
#define SCENARIO(name) DEFINE_CASE(name, false)
#define DEFINE_CASE(name, by_default)                            \
    static void test_##name();                                   \
    static TestCase case_##name(#name, test_##name, by_default); \
    static void test_##name()

/* Each of these macros evaluates to true if the expectation held. */
#define EXPECT(condition) ((condition) || expectation_failed(__FILE__, __LINE__, #condition, "\n"))
#define EXPECT_EQ(actual, expected) expect_equal(__FILE__, __LINE__, #actual, (actual), (expected))
#define EXPECT_NEAR(actual, expected, tolerance) \
    expect_near(__FILE__, __LINE__, #actual, (actual), (expected), (tolerance))
#define CUDA_OK(call) expect_equal(__FILE__, __LINE__, #call, (call), cudaSuccess)

/* Makes a call that must succeed, and evaluates to what the call stored through its argument
 * `out`. */
#define ASK(type, call)                                     \
    ({                                                      \
        type out{};                                         \
        expect_equal(__FILE__, __LINE__, #call, (call), 0); \
        out;                                                \
    })

/* Compares two expressions of `i` for each i below `count`, as far as the first difference. */
#define EXPECT_EACH(i, count, actual, expected)             \
    for (int i = 0; i < (int)(count); i++)                  \
        if (!EXPECT_EQ(actual, expected)) {                 \
            fprintf(stderr, "    where %s is %d\n", #i, i); \
            break;                                          \
        }

struct TestCase {
    static inline TestCase *first, **last = &first;
    static inline const char *running = "main";
    static inline int failures;

    const char *name;
    void (*body)();
    bool by_default;
    TestCase *next = nullptr;

    TestCase(const char *name, void (*body)(), bool by_default)
        : name(name), body(body), by_default(by_default)
    {
        *last = this;
        last = &next;
    }

    void run() const
    {
        running = name;
        printf("running %s\n", name);
        fflush(stdout);
        body();
    }
};

inline int run_tests(int argc, char **argv)
{
    for (TestCase *test = TestCase::first; test && argc == 1; test = test->next)
        if (test->by_default)
            test->run();
    for (int i = 1; i < argc; i++) {
        TestCase *test = TestCase::first;
        while (test && strcmp(test->name, argv[i]) != 0)
            test = test->next;
        if (!test) {
            fprintf(stderr, "no case is named %s\n", argv[i]);
            return EXIT_FAILURE;
        }
        test->run();
    }
    return TestCase::failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

inline bool expectation_failed(const char *file, int line, const char *text, const char *end)
{
    __atomic_fetch_add(&TestCase::failures, 1, __ATOMIC_RELAXED);
    fprintf(stderr, "%s:%d: %s failed: %s%s", file, line, TestCase::running, text, end);
    return false;
}

template <typename T> void print_value(T value)
{
    fprintf(stderr, "%lld (%#llx)", (long long)value, (unsigned long long)value);
}

inline void print_value(double value)
{
    fprintf(stderr, "%.17g (%a)", value, value);
}

inline void print_value(float value)
{
    print_value((double)value);
}

inline void print_value(cudaError_t error)
{
    fprintf(stderr, "%s (%d)", cudaGetErrorName(error), error);
}

template <typename A, typename E>
bool values_differ(const char *file, int line, const char *text, A actual, E expected)
{
    expectation_failed(file, line, text, " is ");
    print_value(actual);
    fputs(", expected ", stderr);
    print_value(expected);
    fputc('\n', stderr);
    return false;
}

template <typename A, typename E>
bool expect_equal(const char *file, int line, const char *text, A actual, E expected)
{
    return actual == expected || values_differ(file, line, text, actual, expected);
}

inline bool expect_near(const char *file, int line, const char *text, double actual,
                        double expected, double tolerance)
{
    return actual == expected || fabs(actual - expected) <= tolerance ||
           values_differ(file, line, text, actual, expected);
}
