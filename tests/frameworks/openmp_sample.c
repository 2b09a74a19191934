/* OpenMP and OpenACC constructs for GCC to offload. Each case prints what the device worked out. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The linter's compiler has no omp.h or openacc.h. */
int omp_is_initial_device(void);
#pragma acc routine seq
int acc_on_device(int type);

enum { ACC_DEVICE_NVIDIA = 5 };

enum { COUNT = 1000 };

static int numbers[COUNT];

#pragma omp declare target
__attribute__((visibility("default"))) int calls;

static __attribute__((noinline)) int fibonacci(int n)
{
    calls++;
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
#pragma omp end declare target

static void where(void)
{
#pragma omp target
    printf("%s\n", omp_is_initial_device() ? "host" : "device");
}

static void reduction(void)
{
    long sum = 0;
#pragma omp target teams distribute parallel for simd num_teams(3) map(to : numbers) reduction(+ : sum)
    for (int i = 0; i < COUNT; i++)
        sum += numbers[i];
    printf("%ld\n", sum);
}

static void atomics(void)
{
    int odd = 0, largest = 0;
#pragma omp target parallel for schedule(dynamic, 50) map(odd, largest)
    for (int i = 0; i < COUNT; i++) {
#pragma omp atomic
        odd += i % 2;
#pragma omp critical
        largest = i > largest ? i : largest;
    }
    printf("%d %d\n", odd, largest);
}

static void recursion(void)
{
    int result;
#pragma omp target map(from : result)
    result = fibonacci(5);
    int before = calls;
#pragma omp target update from(calls)
    printf("%d %d %d\n", result, before, calls);
}

static void library(void)
{
    double x = 2;
#pragma omp target map(x)
    {
        double *kept = malloc(sizeof x);
        *kept = exp(x) + sqrt(x);
        x = *(volatile double *)kept;
        free(kept);
    }
    printf("%.6f\n", x);
}

static void openacc(void)
{
    int sum = 0;
#pragma acc parallel loop gang worker vector copyin(numbers) reduction(+ : sum)
    for (int i = 0; i < COUNT; i++)
        sum += numbers[i] * acc_on_device(ACC_DEVICE_NVIDIA);
    printf("%d\n", sum);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"where", where},         {"reduction", reduction}, {"atomics", atomics},
                 {"recursion", recursion}, {"library", library},     {"openacc", openacc}};
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return 0;
}
