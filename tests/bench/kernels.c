/* The benchmark's kernels as a C programmer would write them for a CPU: plain loops in cache order
 * with OpenMP, and no intrinsics. */
#include "plain.h"

#include <math.h>
#include <string.h>

void plain_triad(void *const *buffers, const int *sizes)
{
    float *a = buffers[0];
    const float *b = buffers[1], *c = buffers[2];
    int n = sizes[0];

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = b[i] + 3.0f * c[i];
}

void plain_stencil(void *const *buffers, const int *sizes)
{
    float *out = buffers[0];
    const float *in = buffers[1];
    int width = sizes[0], height = sizes[1];

#pragma omp parallel for
    for (int y = 1; y < height - 1; y++)
        for (int i = y * width + 1; i < (y + 1) * width - 1; i++)
            out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

void plain_transpose(void *const *buffers, const int *sizes)
{
    float *out = buffers[0];
    const float *in = buffers[1];
    int n = sizes[0];

#pragma omp parallel for
    for (int top = 0; top < n; top += TRANSPOSE_TILE)
        for (int left = 0; left < n; left += TRANSPOSE_TILE)
            for (int x = left; x < left + TRANSPOSE_TILE; x++)
                for (int y = top; y < top + TRANSPOSE_TILE; y++)
                    out[x * n + y] = in[y * n + x];
}

void plain_reduce(void *const *buffers, const int *sizes)
{
    unsigned *total = buffers[0], sum = 0;
    const unsigned *in = buffers[1];
    int n = sizes[0];

#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += in[i];
    *total += sum;
}

void plain_scan(void *const *buffers, const int *sizes)
{
    unsigned *out = buffers[0];
    const unsigned *in = buffers[1];
    int n = sizes[0];

#pragma omp parallel for
    for (int start = 0; start < n; start += SCAN_SEGMENT) {
        unsigned sum = 0;
        for (int i = start; i < start + SCAN_SEGMENT; i++) {
            sum += in[i];
            out[i] = sum;
        }
    }
}

void plain_histogram(void *const *buffers, const int *sizes)
{
    unsigned *bins = buffers[0];
    const unsigned char *data = buffers[1];
    int n = sizes[0];

#pragma omp parallel for reduction(+ : bins[:BINS])
    for (int i = 0; i < n; i++)
        bins[data[i]]++;
}

void plain_spmv(void *const *buffers, const int *sizes)
{
    float *y = buffers[0];
    const int *row_starts = buffers[1], *columns = buffers[2];
    const float *values = buffers[3], *x = buffers[4];
    int rows = sizes[0];

#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        float sum = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

void plain_matmul(void *const *buffers, const int *sizes)
{
    float *c = buffers[0];
    const float *a = buffers[1], *b = buffers[2];
    int n = sizes[0];

#pragma omp parallel for
    for (int row = 0; row < n; row++) {
        float *restrict sums = &c[row * n];
        memset(sums, 0, n * sizeof *sums);
        for (int k = 0; k < n; k++) {
            float factor = a[row * n + k];
#pragma omp simd
            for (int column = 0; column < n; column++)
                sums[column] += factor * b[k * n + column];
        }
    }
}

void plain_blur(void *const *buffers, const int *sizes)
{
    static const float weights[BLUR_TAPS] = {BLUR_WEIGHTS};
    float *out = buffers[0];
    const float *in = buffers[1];
    int width = sizes[0], height = sizes[1];

#pragma omp parallel for
    for (int y = 0; y <= height - BLUR_TAPS; y++) {
        float *restrict sums = &out[y * width];
        memset(sums, 0, width * sizeof *sums);
        for (int j = 0; j < BLUR_TAPS; j++)
            for (int x = 0; x <= width - BLUR_TAPS; x++)
                for (int i = 0; i < BLUR_TAPS; i++)
                    sums[x] += weights[j] * weights[i] * in[(y + j) * width + x + i];
    }
}

void plain_softmax(void *const *buffers, const int *sizes)
{
    int rows = sizes[0], columns = sizes[1];

#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        float *out = (float *)buffers[0] + row * columns;
        const float *in = (float *)buffers[1] + row * columns;

        float largest = -INFINITY, sum = 0;
        for (int i = 0; i < columns; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int i = 0; i < columns; i++) {
            out[i] = expf(in[i] - largest);
            sum += out[i];
        }
        for (int i = 0; i < columns; i++)
            out[i] /= sum;
    }
}

void plain_nbody(void *const *buffers, const int *sizes)
{
    struct float4 {
        float x, y, z, w;
    } *accelerations = buffers[0];
    const struct float4 *bodies = buffers[1];
    int n = sizes[0];

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        struct float4 body = bodies[i], sum = {0};
        for (int j = 0; j < n; j++) {
            float dx = bodies[j].x - body.x, dy = bodies[j].y - body.y, dz = bodies[j].z - body.z;
            float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            float pull = bodies[j].w * inverse * inverse * inverse;
            sum.x += dx * pull;
            sum.y += dy * pull;
            sum.z += dz * pull;
        }
        accelerations[i] = sum;
    }
}

static float normal_cdf(float x)
{
    return 0.5f * (1.0f + erff(x * 0.70710678f));
}

void plain_black_scholes(void *const *buffers, const int *sizes)
{
    float *call = buffers[0], *put = buffers[1];
    const float *price = buffers[2], *strike = buffers[3], *years = buffers[4];
    int n = sizes[0];

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float spread = VOLATILITY * sqrtf(years[i]);
        float drift = (RISK_FREE_RATE + 0.5f * VOLATILITY * VOLATILITY) * years[i];
        float d = (logf(price[i] / strike[i]) + drift) / spread;
        float discounted = strike[i] * expf(-RISK_FREE_RATE * years[i]);
        float value = price[i] * normal_cdf(d) - discounted * normal_cdf(d - spread);
        put[i] = value - price[i] + discounted;
        call[i] = value;
    }
}

void plain_mandelbrot(void *const *buffers, const int *sizes)
{
    int *steps = buffers[0], n = sizes[0], max_steps = sizes[1];

#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++) {
            float cx = 3.0f * column / n - 2.0f, cy = 3.0f * row / n - 1.5f, x = 0, y = 0;
            int step = 0;
            while (step < max_steps && x * x + y * y <= 4.0f) {
                float next_x = x * x - y * y + cx;
                y = 2.0f * x * y + cy;
                x = next_x;
                step++;
            }
            steps[row * n + column] = step;
        }
    }
}

static double next_uniform(unsigned *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return (*state >> 8) * (1.0 / (1 << 24));
}

void plain_monte_carlo(void *const *buffers, const int *sizes)
{
    int *hits = buffers[0], n = sizes[0], samples = sizes[1];
    const unsigned *seeds = buffers[1];

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        unsigned state = seeds[i];
        int inside = 0;
        for (int sample = 0; sample < samples; sample++) {
            double x = next_uniform(&state), y = next_uniform(&state);
            inside += x * x + y * y < 1.0;
        }
        hits[i] = inside;
    }
}
