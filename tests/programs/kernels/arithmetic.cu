/* Tests arithmetic as nvcc emits it, and that it does not depend on the host's floating-point mode.
 * The unit tests cover each instruction's values in depth. */
// build: -O3 -Xcompiler -frounding-math
// build: -G -Xcompiler -frounding-math
//
// run:
// run: -- first_launch_with_every_trap_on
#include "../kernels.cuh"

#include <fenv.h>
#include <limits.h>

HOST_DEVICE uint64_t scramble64(uint32_t i)
{
    return (uint64_t)scramble(i) << 32 | scramble(~i);
}

template <typename T> HOST_DEVICE uint64_t mix_operations(uint32_t i)
{
    T a = scramble64(i), b = (T)scramble64(i + 1000) >> i % (8 * sizeof(T) - 2);
    if (b == 0 || b == (T)-1)
        b = 3;
    const T results[] = {
        T((uint64_t)a + b),
        T((uint64_t)a - b),
        T((uint64_t)a * b),
        T(a / b),
        T(a % b),
        T(a / 7),
        T(a % 10),
        T(a >> i % 8),
        T(a & ~b),
        a < b ? a : b,
        a >= b,
    };
    uint64_t sum = 0;
    for (T result : results)
        sum = sum * 1000003 + result;
    return sum;
}

SAME_AS_HOST(signed_integers_of_each_width)
{
    return mix_operations<int8_t>(i) ^ mix_operations<int16_t>(i) ^ mix_operations<int32_t>(i) ^
           mix_operations<int64_t>(i);
}

SAME_AS_HOST(unsigned_integers_of_each_width)
{
    return mix_operations<uint8_t>(i) ^ mix_operations<uint16_t>(i) ^ mix_operations<uint32_t>(i) ^
           mix_operations<uint64_t>(i);
}

SAME_AS_HOST(integers_of_128_bits)
{
    unsigned __int128 x = (unsigned __int128)scramble64(i) * scramble64(i + 1);
    x += x << i % 128;
    x -= x / (scramble64(i + 2) >> i % 60 | 1);
    return (uint64_t)(x >> 64) ^ (uint64_t)x;
}

SAME_AS_HOST(conversions_between_integers_and_floats)
{
    int64_t n = (int64_t)scramble64(i) >> (2 + i % 60);
    float single = n;
    double wide = (uint64_t)n;
    return bit_cast<uint32_t>(single) + bit_cast<uint64_t>(wide) + bit_cast<uint32_t>((float)wide) +
           (int64_t)(single / 3) + (uint64_t)(wide / 7) + (int)((int16_t)n / 1.5f) +
           (uint8_t)((uint8_t)n / 1.25);
}

DEVICE_TEST(bit_intrinsics)
{
    uint32_t x = opaque(0x00f01234u), y = opaque(0x89abcdefu);
    unsigned long long wide = opaque(0x0000f00000000100ull);
    OBSERVE(__popc(x), 9);
    OBSERVE(__popcll(wide), 5);
    OBSERVE(__clz(x), 8);
    OBSERVE(__clz(opaque(0)), 32);
    OBSERVE(__clzll(wide), 16);
    OBSERVE(__ffs(x), 3);
    OBSERVE(__ffsll(wide), 9);
    OBSERVE(__fns(x, 0, 3), 5);
    OBSERVE(__brev(x), 0x2c480f00);
    OBSERVE(__brevll(wide), 0x00800000000f0000);
    OBSERVE(__byte_perm(x, y, opaque(0x7250)), 0x89f0cd34);
    OBSERVE(__funnelshift_l(y, x, opaque(40)), 0xf0123489);
    OBSERVE(__funnelshift_rc(y, x, opaque(40)), x);
}

DEVICE_TEST(integer_intrinsics)
{
    OBSERVE(__mulhi(opaque(INT_MIN), 6), -3);
    OBSERVE(__umul64hi(opaque(~0ull), 10), 9);
    OBSERVE(__mul24(opaque(0x1ffffff), 5), -5);
    OBSERVE(__sad(opaque(-4), 9, 100), 113);
    OBSERVE(__rhadd(opaque(INT_MAX), INT_MAX - 1), INT_MAX);
    OBSERVE(__dp4a(opaque(0x01ff0203), 0x04050607, 100), 100 + 4 - 5 + 12 + 21);
    OBSERVE(__dp2a_hi(opaque(0x0002ffff), 0x04050607, 0), 8 - 5);
    OBSERVE(__vaddus4(opaque(0xf0017f80), 0x20017f80), 0xff02feff);
    OBSERVE(__vabsdiffu4(opaque(0x10ff0005), 0x2001ff05), 0x10feff00);
    OBSERVE(__vmaxs2(opaque(0x80000005), 0x0001ffff), 0x00010005);
    OBSERVE(__vcmpgtu4(opaque(0x01020304), 0x04010303), 0x00ff00ff);
}

template <typename T> __device__ T shift_left(T x, uint32_t count)
{
    if constexpr (sizeof x == 4)
        asm("shl.b32 %0, %0, %1;" : "+r"(x) : "r"(opaque(count)));
    else
        asm("shl.b64 %0, %0, %1;" : "+l"(x) : "r"(opaque(count)));
    return x;
}

#define DEFINE_SHIFT_RIGHT(T, type, constraint)                               \
    __device__ T shift_right(T x, uint32_t count)                             \
    {                                                                         \
        asm("shr." type " %0, %0, %1;" : constraint(x) : "r"(opaque(count))); \
        return x;                                                             \
    }
DEFINE_SHIFT_RIGHT(int16_t, "s16", "+h")
DEFINE_SHIFT_RIGHT(int32_t, "s32", "+r")
DEFINE_SHIFT_RIGHT(uint32_t, "u32", "+r")
DEFINE_SHIFT_RIGHT(int64_t, "s64", "+l")
DEFINE_SHIFT_RIGHT(uint64_t, "u64", "+l")

DEVICE_TEST(shifts_by_the_width_or_more)
{
    const uint32_t excesses[] = {0, 1, 32, 256, 0x80000000};
    for (uint32_t excess : excesses) {
        OBSERVE(shift_left(~0u, 32 + excess), 0);
        OBSERVE(shift_left(~0ul, 64 + excess), 0);
        OBSERVE(shift_right(~0u, 32 + excess), 0);
        OBSERVE(shift_right(~0ul, 64 + excess), 0);
        OBSERVE(shift_right(INT_MAX, 32 + excess), 0);
        OBSERVE(shift_right(int16_t(-9), 16 + excess), -1);
        OBSERVE(shift_right(-9, 32 + excess), -1);
        OBSERVE(shift_right(-9l, 64 + excess), -1);
    }
}

DEVICE_TEST(conversions_saturate)
{
    OBSERVE(__float2int_rz(opaque(1e20f)), INT_MAX);
    OBSERVE(__float2int_rz(opaque(-INFINITY)), INT_MIN);
    OBSERVE(__float2int_rz(opaque(NAN)), 0);
    OBSERVE(__float2uint_rz(opaque(-5.0f)), 0);
    OBSERVE(__double2ull_rn(opaque(1e30)), ULLONG_MAX);
    OBSERVE(__float2int_rn(opaque(2.5f)), 2);
    OBSERVE(__float2int_rd(opaque(-2.5f)), -3);
    OBSERVE(__saturatef(opaque(1.5f)), 1);
    OBSERVE(__saturatef(opaque(NAN)), 0);
}

DEVICE_TEST(a_double_nan_keeps_its_sign_and_payload)
{
    const uint64_t first = 0x7ff80000000007a2, second = 0xfff8123400000000;
    double a = opaque(bit_cast<double>(first)), b = opaque(bit_cast<double>(second));
    OBSERVE(bit_cast<uint64_t>(a + 1), first);
    OBSERVE(bit_cast<uint64_t>(opaque(1.0) - b), second);
    OBSERVE(bit_cast<uint64_t>(sqrt(opaque(2.0) / a * 3)), first);
    OBSERVE(bit_cast<uint64_t>(floor(b)), second);
    OBSERVE(bit_cast<uint64_t>((double)opaque(NAN)), 0x7ff8000000000000);
    OBSERVE(bit_cast<uint64_t>((double)opaque((float)b)), second);
    OBSERVE(bit_cast<uint64_t>(opaque(0.0) * opaque((double)INFINITY)), 0xfff8000000000000);
    OBSERVE(bit_cast<uint32_t>(opaque(NAN) + 1), 0x7fffffff);
}

/* nvcc leaves the fusing of a subtraction to ptxas, which does none in a debug build. */
DEVICE_TEST(a_product_is_fused_with_its_only_use)
{
#ifdef __CUDACC_DEBUG__
    const float error = 0;
#else
    const float error = 0x1p-26f;
#endif
    const float factor = 1 + 0x1p-13f, rounded = 1 + 0x1p-12f;
    OBSERVE(opaque(factor) * opaque(factor) - opaque(rounded), error);
    OBSERVE(opaque(rounded) - opaque(factor) * opaque(factor), 0 - error);
    OBSERVE(__fmul_rn(opaque(factor), opaque(factor)) - opaque(rounded), 0);
    OBSERVE(__fsub_rn(opaque(factor) * opaque(factor), opaque(rounded)), 0);
}

__device__ float multiply_flushing(float a, float b)
{
    asm("mul.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE_TEST(only_ftz_instructions_flush_subnormals)
{
    float subnormal = opaque(0x1p-140f), small = opaque(0x1p-120f);
    OBSERVE(multiply_flushing(subnormal, 0x1p40f), 0.0f);
    OBSERVE(subnormal * 0x1p40f, 0x1p-100f);
    OBSERVE(multiply_flushing(-subnormal, 0x1p40f), -0.0f);
    OBSERVE(multiply_flushing(small, -0x1p-20f), -0.0f);
    OBSERVE(small * -0x1p-20f, -0x1p-140f);
    OBSERVE(multiply_flushing(small, 2), 0x1p-119f);
}

constexpr int ROUNDED_OPERATIONS = 8;
constexpr int HOST_MODES[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};

HOST_DEVICE float operand(uint32_t i)
{
    return bit_cast<float>(scramble(i) & 0x83ffffff | 0x3c000000);
}

/* The last result has no rounding mode of its own, and comes after the operations that have one. */
__global__ void round_each_way(double (*out)[ROUNDED_OPERATIONS][5], int count)
{
#define EACH_WAY(k, f, ...)             \
    out[i][k][0] = f##_ru(__VA_ARGS__); \
    out[i][k][1] = f##_rd(__VA_ARGS__); \
    out[i][k][3] = f##_rn(__VA_ARGS__); \
    out[i][k][2] = f##_rz(__VA_ARGS__); \
    out[i][k][4] = operand(i + k) + operand(i + k + 1)

    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        float a = operand(i), b = operand(i + 1), c = operand(i + 2);
        EACH_WAY(0, __fadd, a, b);
        EACH_WAY(1, __fmul, a, b);
        EACH_WAY(2, __fmaf, a, b, c);
        EACH_WAY(3, __fdiv, a, b);
        EACH_WAY(4, __fsqrt, fabsf(a));
        EACH_WAY(5, __ddiv, a, b);
        EACH_WAY(6, __double2float, (double)a * b);
        EACH_WAY(7, __int2float, scramble(i));
    }
}

static double round_on_host(int i, int operation, int way)
{
    volatile float a = operand(i), b = operand(i + 1), c = operand(i + 2);
    volatile int n = scramble(i);
    if (way == 4)
        return operand(i + operation) + operand(i + operation + 1);

    fesetround(HOST_MODES[way]);
    volatile double results[ROUNDED_OPERATIONS] = {
        a + b,           a * b,         fmaf(a, b, c),          a / b,
        sqrtf(fabsf(a)), (double)a / b, (float)((double)a * b), (float)n,
    };
    fesetround(FE_TONEAREST);
    return results[operation];
}

constexpr int ROUNDED_COUNT = 4096;
using Rounded = Managed<double[ROUNDED_OPERATIONS][5]>;

static void expect_rounded(const Rounded &out)
{
    for (int k = 0; k < ROUNDED_OPERATIONS; k++)
        for (int way = 0; way < 5; way++)
            EXPECT_EACH(i, ROUNDED_COUNT, out[i][k][way], round_on_host(i, k, way));
}

TEST(rounding_modes_do_not_leak_into_the_next_instruction)
{
    Rounded out(ROUNDED_COUNT);
    round_each_way<<<1, 50>>>(out, ROUNDED_COUNT);
    FINISH();
    expect_rounded(out);
}

/* PTX leaves the integer results open: it is enough that the thread gets to the end. */
__device__ float provoke_exceptions(uint32_t i)
{
    opaque(opaque(7) / opaque(0) + opaque(7u) % opaque(0u) + opaque(7l) / opaque(0l));
    opaque(opaque(INT_MIN) / opaque(-1) + opaque(INT_MIN) % opaque(-1));
    opaque(opaque(LONG_MIN) / opaque(-1l) + opaque(LONG_MIN) % opaque(-1l));
    opaque(sqrtf(opaque(-1.0f)) + opaque(3e38f) * 10 + (int)opaque(NAN));
    return 1 / opaque(0.0f) + (opaque(1.0f) + 0x1p-30f == 1 ? 0 : NAN);
}

TEST(kernels_ignore_and_keep_the_hosts_floating_point_mode)
{
    const int traps = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW;
    Rounded rounded(ROUNDED_COUNT);
    Managed<float> provoked(64 * 256);

    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(traps);
    fesetround(FE_UPWARD);
    store_results<provoke_exceptions><<<64, 256>>>(provoked.data);
    round_each_way<<<1, 50>>>(rounded, ROUNDED_COUNT);
    FINISH();

    /* glibc's fegetround and fegetexcept read only the x87 unit's mode, so add up as well. */
    volatile float one = 1;
    EXPECT(one + 0x1p-30f > 1);
    EXPECT_EQ(fegetround(), FE_UPWARD);
    EXPECT_EQ(fegetexcept(), traps);
    EXPECT_EQ(fetestexcept(traps), 0);
    fesetenv(FE_DFL_ENV);

    EXPECT_EACH(i, 64 * 256, provoked[i], INFINITY);
    expect_rounded(rounded);
}

/* The first launch loads the module, and perhaps the compiler, with floating-point traps
 * enabled. */
SCENARIO(first_launch_with_every_trap_on)
{
    Managed<float> provoked(32);
    feenableexcept(FE_ALL_EXCEPT);
    store_results<provoke_exceptions><<<1, 32>>>(provoked.data);
    FINISH();
    fesetenv(FE_DFL_ENV);
    EXPECT_EACH(i, 32, provoked[i], INFINITY);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
