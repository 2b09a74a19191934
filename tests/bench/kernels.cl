/* The benchmark's kernels in OpenCL C. They follow kernels.cu line for line except in softmax:
 * OpenCL 1.2 has no shuffles, so its reductions go through local memory. */
#include "kernels.h"

kernel void triad(global float *a, global const float *b, global const float *c, int n)
{
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        a[i] = b[i] + 3.0f * c[i];
}

kernel void stencil(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int i = y * width + x;
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

kernel void transpose(global float *out, global const float *in, int n)
{
    local float tile[TRANSPOSE_TILE][TRANSPOSE_TILE + 1];
    int left = get_group_id(0) * TRANSPOSE_TILE, top = get_group_id(1) * TRANSPOSE_TILE;
    int tx = get_local_id(0), ty = get_local_id(1);

    for (int j = 0; j < TRANSPOSE_TILE; j += TRANSPOSE_ROWS)
        tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TRANSPOSE_TILE; j += TRANSPOSE_ROWS)
        out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

kernel void reduce(global uint *total, global const uint *in, int n)
{
    local uint partial[BLOCK];
    uint t = get_local_id(0), i = get_group_id(0) * get_local_size(0) * 2 + t;

    partial[t] = (i < n ? in[i] : 0) + (i + get_local_size(0) < n ? in[i + get_local_size(0)] : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
        if (t < stride)
            partial[t] += partial[t + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        atomic_add(total, partial[0]);
}

kernel void scan(global uint *out, global const uint *in, int n)
{
    local uint sums[SCAN_SEGMENT];
    int t = get_local_id(0), i = get_group_id(0) * SCAN_SEGMENT + t;

    sums[t] = i < n ? in[i] : 0;
    sums[t + BLOCK] = i + BLOCK < n ? in[i + BLOCK] : 0;
    for (int stride = 1; stride <= BLOCK; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int k = (t + 1) * 2 * stride - 1;
        if (k < SCAN_SEGMENT)
            sums[k] += sums[k - stride];
    }
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int k = (t + 1) * 2 * stride - 1;
        if (k + stride < SCAN_SEGMENT)
            sums[k + stride] += sums[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        out[i] = sums[t];
    if (i + BLOCK < n)
        out[i + BLOCK] = sums[t + BLOCK];
}

kernel void histogram(global uint *bins, global const uchar *data, int n)
{
    local uint counts[BINS];
    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(&counts[data[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], counts[bin]);
}

kernel void spmv(global float *y, global const int *row_starts, global const int *columns,
                 global const float *values, global const float *x, int rows)
{
    int row = get_global_id(0);
    if (row < rows) {
        float sum = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

kernel void matmul(global float *c, global const float *a, global const float *b, int n)
{
    local float a_tile[MATMUL_TILE][MATMUL_TILE], b_tile[MATMUL_TILE][MATMUL_TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int column = get_group_id(0) * MATMUL_TILE + tx, row = get_group_id(1) * MATMUL_TILE + ty;

    float sum = 0;
    for (int start = 0; start < n; start += MATMUL_TILE) {
        a_tile[ty][tx] = a[row * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < MATMUL_TILE; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

constant float blur_weights[BLUR_TAPS] = {BLUR_WEIGHTS};

kernel void blur(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x > width - BLUR_TAPS || y > height - BLUR_TAPS)
        return;

    float sum = 0;
    for (int j = 0; j < BLUR_TAPS; j++)
        for (int i = 0; i < BLUR_TAPS; i++)
            sum += blur_weights[j] * blur_weights[i] * in[(y + j) * width + x + i];
    out[y * width + x] = sum;
}

static float block_reduce(float value, bool maximum, local float *partial)
{
    int t = get_local_id(0);
    partial[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        if (t < stride) {
            float a = partial[t], b = partial[t + stride];
            partial[t] = maximum ? fmax(a, b) : a + b;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void softmax(global float *out, global const float *in, int rows, int columns)
{
    local float partial[BLOCK];
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;

    float largest = -INFINITY, sum = 0;
    for (int i = get_local_id(0); i < columns; i += get_local_size(0))
        largest = fmax(largest, in[i]);
    largest = block_reduce(largest, true, partial);
    for (int i = get_local_id(0); i < columns; i += get_local_size(0)) {
        out[i] = exp(in[i] - largest);
        sum += out[i];
    }
    sum = block_reduce(sum, false, partial);
    for (int i = get_local_id(0); i < columns; i += get_local_size(0))
        out[i] /= sum;
}

kernel void nbody(global float4 *accelerations, global const float4 *bodies, int n)
{
    local float4 tile[BLOCK];
    int i = get_global_id(0);
    float4 body = bodies[i], sum = 0;

    for (int start = 0; start < n; start += BLOCK) {
        tile[get_local_id(0)] = bodies[start + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < BLOCK; j++) {
            float dx = tile[j].x - body.x, dy = tile[j].y - body.y, dz = tile[j].z - body.z;
            float inverse = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
            float pull = tile[j].w * inverse * inverse * inverse;
            sum.x += dx * pull;
            sum.y += dy * pull;
            sum.z += dz * pull;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[i] = sum;
}

static float normal_cdf(float x)
{
    return 0.5f * (1.0f + erf(x * 0.70710678f));
}

kernel void black_scholes(global float *call, global float *put, global const float *price,
                          global const float *strike, global const float *years, int n)
{
    int i = get_global_id(0);
    if (i < n) {
        float spread = VOLATILITY * sqrt(years[i]);
        float drift = (RISK_FREE_RATE + 0.5f * VOLATILITY * VOLATILITY) * years[i];
        float d = (log(price[i] / strike[i]) + drift) / spread;
        float discounted = strike[i] * exp(-RISK_FREE_RATE * years[i]);
        float value = price[i] * normal_cdf(d) - discounted * normal_cdf(d - spread);
        put[i] = value - price[i] + discounted;
        call[i] = value;
    }
}

kernel void mandelbrot(global int *steps, int n, int max_steps)
{
    int column = get_global_id(0);
    int row = get_global_id(1);
    if (column >= n || row >= n)
        return;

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

static double next_uniform(uint *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return (*state >> 8) * (1.0 / (1 << 24));
}

kernel void monte_carlo(global int *hits, global const uint *seeds, int n, int samples)
{
    int i = get_global_id(0);
    if (i < n) {
        uint state = seeds[i];
        int inside = 0;
        for (int sample = 0; sample < samples; sample++) {
            double x = next_uniform(&state), y = next_uniform(&state);
            if (x * x + y * y < 1.0)
                inside++;
        }
        hits[i] = inside;
    }
}
