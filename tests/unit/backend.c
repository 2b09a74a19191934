/* Tests the arithmetic that the library faces share: conversions against the engine's, matrix
 * products against plain loops, and the private loading of OpenBLAS. */
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads/thread_pool.h"
#include "engine/ir/minifloat.h"
#include "shim/libs/backend/gemm.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"
#include "suite.h"

static const struct {
    enum element type;
    enum minifloat format;
} small_floats[] = {{ELEMENT_F16, MINI_F16},
                    {ELEMENT_BF16, MINI_BF16},
                    {ELEMENT_E4M3, MINI_E4M3},
                    {ELEMENT_E5M2, MINI_E5M2}};

/* Tries every value, and each midpoint between two values with its neighbours, where rounding twice
 * would go wrong. */
START_TEST(small_floats_convert_as_in_kernels)
{
    enum element type = small_floats[_i].type;
    size_t size = element_size(type), count = (size_t)1 << 8 * size;
    uint32_t request = minifloat_request(small_floats[_i].format, ROUND_NEAREST, size == 1);
    static char bits[4 << 17];
    static double wide[1 << 16], near[4 << 16];
    for (size_t i = 0; i < count; i++)
        memcpy(bits + i * size, &i, size);
    elements_convert(wide, ELEMENT_F64, bits, type, count);
    for (size_t i = 0; i < count; i++) {
        double expected = minifloat_widen(i, request), tie = (wide[i] + wide[(i + 1) % count]) / 2;
        if (isnan(expected) ? !isnan(wide[i])
                            : wide[i] != expected || !signbit(wide[i]) != !signbit(expected))
            ck_abort_msg("%#zx widens to %a", i, wide[i]);
        memcpy(&near[4 * i],
               (double[]){wide[i] * 3, tie, nextafter(tie, 0), nextafter(tie, 2 * tie)},
               4 * sizeof *near);
    }
    elements_convert(bits, type, near, ELEMENT_F64, 4 * count);
    for (size_t i = 0; i < 4 * count; i++)
        if (memcmp(bits + i * size, &(uint32_t){minifloat_narrow(near[i], request)}, size) != 0)
            ck_abort_msg("%a narrows wrongly", near[i]);
}
END_TEST

static double through(enum element type, double value)
{
    struct any_element element = element_of(type, value);
    return creal(element_get(type, &element));
}

START_TEST(integers_round_to_even_and_saturate)
{
    ck_assert(through(ELEMENT_I8, 2.5) == 2 && through(ELEMENT_I8, -3.5) == -4);
    ck_assert(through(ELEMENT_I8, 2.5 + 1e-12) == 3 && through(ELEMENT_I8, NAN) == 0);
    ck_assert(through(ELEMENT_I8, 1e300) == 127 && through(ELEMENT_I8, -200) == -128);
    ck_assert(through(ELEMENT_U8, -1) == 0 && through(ELEMENT_U8, 256) == 255);
    ck_assert(through(ELEMENT_I32, 16777217) == 16777217 &&
              through(ELEMENT_I32, 1e10) == INT32_MAX);
}
END_TEST

START_TEST(real_and_complex_convert_with_steps)
{
    int8_t from[] = {1, 2, 3, 4, 5};
    float complex to[] = {9 + 9 * I, 9 + 9 * I, 9 + 9 * I};
    elements_convert_strided(to, ELEMENT_C, 1, from + 4, ELEMENT_I8, -2, 3);
    ck_assert(to[0] == 5 && to[1] == 3 && to[2] == 1);
    elements_convert(from, ELEMENT_I8, (double complex[]){7 + I, 8 + I}, ELEMENT_Z, 2);
    ck_assert(from[0] == 7 && from[1] == 8 && from[2] == 3);
}
END_TEST

enum { BATCH = 2 };

/* Draws a matrix of small integers, so that every type computes exactly. `plain` receives the
 * values packed by columns. */
static struct matrix draw_matrix(enum element type, int64_t rows, int64_t columns, bool conjugated,
                                 number **plain)
{
    struct matrix matrix = {.type = type, .transposed = rand() % 2, .conjugated = conjugated};
    matrix.leading = (matrix.transposed ? columns : rows) + rand() % 2;
    matrix.stride = matrix.leading * (matrix.transposed ? rows : columns);
    matrix.start = calloc(BATCH * matrix.stride, element_size(type));
    number *next = *plain = calloc(BATCH * rows * columns, sizeof **plain);
    for (size_t member = 0; member < BATCH; member++)
        for (int64_t j = 0; j < columns; j++)
            for (int64_t i = 0; i < rows; i++, next++) {
                *next = rand() % 3 - 1 + (element_is_complex(type) ? rand() % 3 - 1 : 0) * I;
                element_put(type, submatrix(matrix_member(matrix, member), i, j).start,
                            conjugated ? conj(*next) : *next);
            }
    return matrix;
}

static void check_product(const enum element types[3], const int64_t sides[3])
{
    int64_t m = sides[0], n = sides[1], k = sides[2];
    number *a, *b, *c, *d;
    struct gemm gemm = {m, n, k, 1 + rand() % BATCH, types[0], .alpha = 2, .beta = -(rand() % 2)};
    gemm.a = draw_matrix(types[1], m, k, rand() % 2, &a);
    gemm.b = draw_matrix(types[1], k, n, rand() % 2, &b);
    gemm.c = draw_matrix(types[2], m, n, false, &c);
    gemm.d = draw_matrix(types[2], m, n, false, &d);
    gemm_run(&gemm);
    for (int64_t member = 0; member < (int64_t)gemm.batch; member++)
        for (int64_t j = 0; j < n; j++)
            for (int64_t i = 0; i < m; i++) {
                number sum = gemm.beta * c[(member * n + j) * m + i];
                for (int64_t l = 0; l < k; l++)
                    sum += 2 * a[(member * k + l) * m + i] * b[(member * n + j) * k + l];
                if (element_get(types[2], submatrix(matrix_member(gemm.d, member), i, j).start) !=
                    sum)
                    ck_abort_msg("%ld x %ld x %ld is wrong at (%ld, %ld)", m, n, k, i, j);
            }
    void *blocks[] = {a, b, c, d, gemm.a.start, gemm.b.start, gemm.c.start, gemm.d.start};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static const enum element product_types[][3] = {
    {ELEMENT_S, ELEMENT_S, ELEMENT_S},          {ELEMENT_S, ELEMENT_F16, ELEMENT_F16},
    {ELEMENT_I32, ELEMENT_I8, ELEMENT_I32},     {ELEMENT_Z, ELEMENT_Z, ELEMENT_Z},
    {ELEMENT_C, ELEMENT_COMPLEX_I8, ELEMENT_C},
};

/* The shapes make several tiles, several panels, and thin products of both kinds. */
START_TEST(products_agree_with_loops)
{
    static const int64_t shapes[][3] = {{1, 1, 1},     {5, 3, 7},     {1, 70, 700},  {70, 1, 700},
                                        {1100, 33, 3}, {2, 1100, 40}, {33, 40, 400}, {20, 2, 2100}};
    ck_assert(openblas_load());
    srand(_i + 1);
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++)
        check_product(product_types[_i], shapes[i / 2]);
}
END_TEST

START_TEST(openblas_is_hidden_from_the_host)
{
    ck_assert(openblas_load());
    ck_assert_ptr_null(dlsym(RTLD_DEFAULT, "sgemm_"));
    ck_assert_ptr_null(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD));
    ck_assert_ptr_null(getenv("OPENBLAS_THREAD_TIMEOUT"));

    double a[] = {2, 1, 1, 2}, values[2], work[16];
    int info = -1;
    BLAS_THREADED(1e9, ELEMENT_D, "syev/heev", "N", "L", INT(2), a, INT(2), values, work, INT(16),
                  &info);
    ck_assert(info == 0 && fabs(values[0] - 1) < 1e-14 && fabs(values[1] - 3) < 1e-14);
}
END_TEST

START_TEST(a_child_exits_without_the_threads_of_openblas)
{
    ck_assert(openblas_load());
    BLAS_THREADED(1e9, ELEMENT_D, "scal", INT(1), &(double){2}, &(double){1}, INT(1));
    usleep(20000); /* for the threads to fall asleep */
    pid_t child = fork();
    if (!child) {
        alarm(60);
        exit(7);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
}
END_TEST

/* Stands in for a routine, and notes how many threads were ever in it at once. */
static atomic_int callers, most_callers;

static void linger(void)
{
    int now = ++callers;
    for (int most = most_callers; most < now;)
        atomic_compare_exchange_weak(&most_callers, &most, now);
    usleep(50000);
    callers--;
}

static void *call_linger(UNUSED void *argument)
{
    openblas_call(linger, 0, NULL, 0);
    return NULL;
}

START_TEST(callers_stay_within_the_limit_of_openblas)
{
    ck_assert(openblas_load());
    Dl_info library;
    ck_assert(dladdr(openblas_find(ELEMENT_D, "scal"), &library));
    const char *(*configuration)(void) =
        dlsym(dlopen(library.dli_fname, RTLD_LAZY), "openblas_get_config");
    long limit = strtol(strstr(configuration(), "MAX_THREADS=") + strlen("MAX_THREADS="), NULL, 10);

    pthread_t threads[3 * limit];
    for (int i = 0; i < 3 * limit; i++)
        ck_assert(!pthread_create(&threads[i], NULL, call_linger, NULL));
    for (int i = 0; i < 3 * limit; i++)
        pthread_join(threads[i], NULL);
    ck_assert(most_callers > 1 && most_callers <= limit);
}
END_TEST

static void meet(const void *barrier, UNUSED size_t index)
{
    pthread_barrier_wait((pthread_barrier_t *)barrier);
    callers++;
}

START_TEST(a_team_is_whole_even_if_the_pool_is_too_small)
{
    unsigned size = thread_pool_size() + 3;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, size);
    callers = 0;
    ck_assert(parallel_team(size, meet, &barrier));
    ck_assert_int_eq(callers, size);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("backend");
    TCase *cases = tcase_create("backend");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, small_floats_convert_as_in_kernels, 0, COUNT_OF(small_floats));
    tcase_add_test(cases, integers_round_to_even_and_saturate);
    tcase_add_test(cases, real_and_complex_convert_with_steps);
    tcase_add_loop_test(cases, products_agree_with_loops, 0, COUNT_OF(product_types));
    tcase_add_test(cases, openblas_is_hidden_from_the_host);
    tcase_add_test(cases, a_child_exits_without_the_threads_of_openblas);
    tcase_add_test(cases, callers_stay_within_the_limit_of_openblas);
    tcase_add_test(cases, a_team_is_whole_even_if_the_pool_is_too_small);
    suite_add_tcase(suite, cases);
    return suite;
}
