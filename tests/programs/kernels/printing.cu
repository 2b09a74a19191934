/* Tests printf and assert in kernels. */
// build: -O3
// build: -G
// run:
// run: -- failed_assertion
// stderr: printing.cu:\d+: .*check_thread.*block: \[1,0,0\], thread: \[5,0,0\] Assertion `.*!= culprit` failed
// run: -- reset_flushes_output
// stdout: ^said by the device$
#include "../kernels.cuh"

#include <assert.h>
#include <unistd.h>

/* Returns what `work` writes to stdout. The text is valid until the next call. */
template <typename Work> static char *capture(Work work)
{
    static char text[1 << 18];
    FILE *file = tmpfile();
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    work();
    FINISH();
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);

    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

HOST_DEVICE void print_each_conversion(int n, const char *text)
{
    printf("no arguments, 100%% plain\n");
    printf("%d %f %d %e %d %g\n", n, n / 3.0, -n, n * 1e20, n + 1, 0.1f * n);
    printf("[%*d] [%-*d] [%.*f]\n", n, 42, n, -42, n, 1.0 / 3);
    printf("%c%c %s [%10s] [%-10.3s]\n", 'a' + n, '!', text, "literal", text);
    printf("%ld %lu %lld %llx\n", -3000000000l * n, ~0ul, 1ll << 62, 0xabcdef0123ull * n);
    printf("%hd %hu %u %#o %#x %08X %+i % d\n", (short)-n, (unsigned short)-n, -n, n * 9, n * 9,
           n * 999, n, n);
    printf("%010.3f %+.0e %G %a %f\n", -1.5 * n, 12345.0 * n, 1e-10 * n, 0.75 * n, INFINITY * n);
    printf("%p no newline, ", (void *)(0x1000l * n));
    printf("then one\n");
}

__global__ void print_on_device(int n, const char *text)
{
    print_each_conversion(n, text);
}

TEST(conversions_print_as_on_the_host)
{
    Managed<char> text(16);
    strcpy(text, "managed");
    char *expected = strdup(capture([&] { print_each_conversion(7, text); }));
    char *actual = capture([&] { print_on_device<<<1, 1>>>(7, text); });
    if (!EXPECT(strcmp(actual, expected) == 0))
        fprintf(stderr, "the device printed:\n%sthe host printed:\n%s", actual, expected);
    free(expected);
}

__global__ void print_two_lines()
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int line = 0; line < 2; line++)
        printf("thread %u line %d says %u\n", i, line, scramble(i));
}

TEST(lines_stay_whole_and_in_each_threads_order)
{
    enum { THREADS = 20 * 100 };
    int lines_seen[THREADS] = {};
    char *text = capture([] { print_two_lines<<<20, 100>>>(); });
    for (char *line = strtok(text, "\n"); line; line = strtok(nullptr, "\n")) {
        uint32_t i = THREADS;
        char expected[64];
        if (!EXPECT(sscanf(line, "thread %u", &i) == 1 && i < THREADS))
            return;
        snprintf(expected, sizeof expected, "thread %u line %d says %u", i, lines_seen[i]++,
                 scramble(i));
        if (!EXPECT(strcmp(line, expected) == 0))
            return;
    }
    EXPECT_EACH(i, THREADS, lines_seen[i], 2);
}

__global__ void count_arguments(int *counts)
{
    counts[0] = printf("none\n");
    counts[1] = printf("%d %s %f\n", 1, "two", 3.0);
}

TEST(printf_returns_the_number_of_arguments)
{
    Managed<int> counts(2);
    capture([&] { count_arguments<<<1, 1>>>(counts); });
    EXPECT_EQ(counts[0], 0);
    EXPECT_EQ(counts[1], 3);
}

__global__ void say()
{
    printf("said by the device\n");
}

SCENARIO(reset_flushes_output)
{
    say<<<1, 1>>>();
    CUDA_OK(cudaDeviceReset());
}

__global__ void check_thread(unsigned culprit)
{
    assert(blockIdx.x * blockDim.x + threadIdx.x != culprit);
}

TEST(assertion_that_holds)
{
    check_thread<<<2, 32>>>(64);
    FINISH();
}

SCENARIO(failed_assertion)
{
    check_thread<<<2, 32>>>(37);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
