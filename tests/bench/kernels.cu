/* The benchmark's CUDA kernels. They are written as they would be for a GPU, and never tuned for
 * accel-run. */
#include "kernels.h"

__global__ void triad(float *a, const float *b, const float *c, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        a[i] = b[i] + 3.0f * c[i];
}

__global__ void stencil(float *out, const float *in, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int i = y * width + x;
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

__global__ void transpose(float *out, const float *in, int n)
{
    __shared__ float tile[TRANSPOSE_TILE][TRANSPOSE_TILE + 1];
    int left = blockIdx.x * TRANSPOSE_TILE, top = blockIdx.y * TRANSPOSE_TILE;
    int tx = threadIdx.x, ty = threadIdx.y;

    for (int j = 0; j < TRANSPOSE_TILE; j += TRANSPOSE_ROWS)
        tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
    __syncthreads();
    for (int j = 0; j < TRANSPOSE_TILE; j += TRANSPOSE_ROWS)
        out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

__global__ void reduce(unsigned *total, const unsigned *in, int n)
{
    __shared__ unsigned partial[BLOCK];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;

    partial[t] = (i < n ? in[i] : 0) + (i + blockDim.x < n ? in[i + blockDim.x] : 0);
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        if (t < stride)
            partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0)
        atomicAdd(total, partial[0]);
}

/* Brent and Kung's inclusive scan, of each block's segment. */
__global__ void scan(unsigned *out, const unsigned *in, int n)
{
    __shared__ unsigned sums[SCAN_SEGMENT];
    int t = threadIdx.x, i = blockIdx.x * SCAN_SEGMENT + t;

    sums[t] = i < n ? in[i] : 0;
    sums[t + BLOCK] = i + BLOCK < n ? in[i + BLOCK] : 0;
    for (int stride = 1; stride <= BLOCK; stride *= 2) {
        __syncthreads();
        int k = (t + 1) * 2 * stride - 1;
        if (k < SCAN_SEGMENT)
            sums[k] += sums[k - stride];
    }
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        __syncthreads();
        int k = (t + 1) * 2 * stride - 1;
        if (k + stride < SCAN_SEGMENT)
            sums[k + stride] += sums[k];
    }
    __syncthreads();
    if (i < n)
        out[i] = sums[t];
    if (i + BLOCK < n)
        out[i + BLOCK] = sums[t + BLOCK];
}

__global__ void histogram(unsigned *bins, const unsigned char *data, int n)
{
    __shared__ unsigned counts[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        counts[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[data[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        atomicAdd(&bins[bin], counts[bin]);
}

/* A compressed sparse row matrix times a vector, one row for each thread. */
__global__ void spmv(float *y, const int *row_starts, const int *columns, const float *values,
                     const float *x, int rows)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float sum = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

__global__ void matmul(float *c, const float *a, const float *b, int n)
{
    __shared__ float a_tile[MATMUL_TILE][MATMUL_TILE], b_tile[MATMUL_TILE][MATMUL_TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int column = blockIdx.x * MATMUL_TILE + tx, row = blockIdx.y * MATMUL_TILE + ty;

    float sum = 0;
    for (int start = 0; start < n; start += MATMUL_TILE) {
        a_tile[ty][tx] = a[row * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + column];
        __syncthreads();
        for (int k = 0; k < MATMUL_TILE; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__constant__ float blur_weights[BLUR_TAPS] = {BLUR_WEIGHTS};

__global__ void blur(float *out, const float *in, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > width - BLUR_TAPS || y > height - BLUR_TAPS)
        return;

    float sum = 0;
    for (int j = 0; j < BLUR_TAPS; j++)
        for (int i = 0; i < BLUR_TAPS; i++)
            sum += blur_weights[j] * blur_weights[i] * in[(y + j) * width + x + i];
    out[y * width + x] = sum;
}

template <typename Combine> __device__ float block_reduce(float value, Combine combine)
{
    __shared__ float of_warp[BLOCK / 32];
    for (int offset = 16; offset > 0; offset /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffff, value, offset));
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < BLOCK / 32; warp++)
        value = combine(value, of_warp[warp]);
    __syncthreads();
    return value;
}

/* One row for each block. */
__global__ void softmax(float *out, const float *in, int rows, int columns)
{
    in += blockIdx.x * columns;
    out += blockIdx.x * columns;

    float largest = -INFINITY, sum = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        largest = fmaxf(largest, in[i]);
    largest = block_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        out[i] = expf(in[i] - largest);
        sum += out[i];
    }
    sum = block_reduce(sum, [](float a, float b) { return a + b; });
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        out[i] /= sum;
}

/* A body is its position, and its mass in w. */
__global__ void nbody(float4 *accelerations, const float4 *bodies, int n)
{
    __shared__ float4 tile[BLOCK];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 body = bodies[i], sum = make_float4(0, 0, 0, 0);

    for (int start = 0; start < n; start += BLOCK) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < BLOCK; j++) {
            float dx = tile[j].x - body.x, dy = tile[j].y - body.y, dz = tile[j].z - body.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            float pull = tile[j].w * inverse * inverse * inverse;
            sum.x += dx * pull;
            sum.y += dy * pull;
            sum.z += dz * pull;
        }
        __syncthreads();
    }
    accelerations[i] = sum;
}

__device__ float normal_cdf(float x)
{
    return 0.5f * (1.0f + erff(x * 0.70710678f));
}

__global__ void black_scholes(float *call, float *put, const float *price, const float *strike,
                              const float *years, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float spread = VOLATILITY * sqrtf(years[i]);
        float drift = (RISK_FREE_RATE + 0.5f * VOLATILITY * VOLATILITY) * years[i];
        float d = (logf(price[i] / strike[i]) + drift) / spread;
        float discounted = strike[i] * expf(-RISK_FREE_RATE * years[i]);
        float value = price[i] * normal_cdf(d) - discounted * normal_cdf(d - spread);
        put[i] = value - price[i] + discounted;
        call[i] = value;
    }
}

__global__ void mandelbrot(int *steps, int n, int max_steps)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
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

__device__ double next_uniform(unsigned *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return (*state >> 8) * (1.0 / (1 << 24));
}

/* Counts each thread's random points that fall inside the unit circle. */
__global__ void monte_carlo(int *hits, const unsigned *seeds, int n, int samples)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        unsigned state = seeds[i];
        int inside = 0;
        for (int sample = 0; sample < samples; sample++) {
            double x = next_uniform(&state), y = next_uniform(&state);
            if (x * x + y * y < 1.0)
                inside++;
        }
        hits[i] = inside;
    }
}
