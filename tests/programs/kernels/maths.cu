/* Tests CUDA's maths library, which reaches accel-run as inlined PTX, against the host's long
 * double functions. */
// build: -O3
// build: -G
#include "../kernels.cuh"

#include <float.h>

constexpr int SAMPLES = 2048;

template <typename Function, typename T> __global__ void evaluate(T *out, const T *x, const T *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = Function::on_device(x[i], y[i]);
}

/* The error may be `ulps` units in the last place, or `absolute` if that is more. */
template <typename Function, typename T>
void expect_accurate(double low, double high, double ulps, double absolute = 0)
{
    Managed<T> out(SAMPLES), x(SAMPLES), y(SAMPLES);
    for (int i = 0; i < SAMPLES; i++) {
        x[i] = low + (high - low) * scramble(i) * 0x1p-32;
        y[i] = low + (high - low) * scramble(~i) * 0x1p-32;
    }
    evaluate<Function><<<SAMPLES / 128, 128>>>(out.data, x.data, y.data);
    FINISH();
    for (int i = 0; i < SAMPLES; i++) {
        T expected = Function::on_host(x[i], y[i]);
        double ulp = nextafter(fabs(expected), T(INFINITY)) - fabs(expected);
        if (!EXPECT_NEAR(out[i], expected, fmax(ulps * ulp, absolute))) {
            fprintf(stderr, "    where x is %a and y is %a\n", (double)x[i], (double)y[i]);
            break;
        }
    }
}

#define DEFINE_FUNCTION(name, device_expression, host_expression)     \
    struct name##_function {                                          \
        template <typename T> static __device__ T on_device(T x, T y) \
        {                                                             \
            return device_expression;                                 \
        }                                                             \
        static long double on_host(long double x, long double y)      \
        {                                                             \
            return host_expression;                                   \
        }                                                             \
    };

/* Each sample is drawn from [low, high]. */
#define COMPARE(name, on_device, on_host, low, high, float_ulps, double_ulps) \
    DEFINE_FUNCTION(name, on_device, on_host)                                 \
    TEST(name)                                                                \
    {                                                                         \
        expect_accurate<name##_function, float>(low, high, float_ulps);       \
        expect_accurate<name##_function, double>(low, high, double_ulps);     \
    }
#define UNARY(name, ...) COMPARE(name, name(x), name##l(x), __VA_ARGS__)
#define BINARY(name, ...) COMPARE(name, name(x, y), name##l(x, y), __VA_ARGS__)
#define INTRINSIC(name, on_device, on_host, ...)              \
    DEFINE_FUNCTION(name, on_device, on_host)                 \
    TEST(name)                                                \
    {                                                         \
        expect_accurate<name##_function, float>(__VA_ARGS__); \
    }

UNARY(cbrt, -1e6, 1e6, 1, 1)
UNARY(exp, -100, 80, 2, 1)
UNARY(exp2, -140, 120, 2, 1)
UNARY(expm1, -2, 2, 1, 1)
UNARY(log, 0, 100, 1, 1)
UNARY(log2, 0, 100, 1, 1)
UNARY(log10, 0, 100, 2, 1)
UNARY(log1p, -1, 3, 1, 1)
UNARY(sin, -50, 50, 2, 2)
UNARY(cos, -50, 50, 2, 2)
UNARY(tan, -50, 50, 4, 2)
UNARY(asin, -1, 1, 2, 2)
UNARY(acos, -1, 1, 2, 2)
UNARY(atan, -20, 20, 2, 2)
UNARY(sinh, -20, 20, 3, 2)
UNARY(cosh, -20, 20, 2, 1)
UNARY(tanh, -5, 5, 2, 1)
UNARY(asinh, -20, 20, 3, 3)
UNARY(erf, -4, 4, 2, 2)
UNARY(erfc, -4, 9, 4, 5)
UNARY(tgamma, 0.1, 30, 5, 10)
UNARY(lgamma, 3, 100, 6, 4)
UNARY(floor, -100, 100, 0, 0)
UNARY(ceil, -100, 100, 0, 0)
UNARY(round, -100, 100, 0, 0)
UNARY(rint, -100, 100, 0, 0)
BINARY(pow, 0.1, 20, 4, 2)
BINARY(atan2, -5, 5, 3, 2)
BINARY(hypot, -1e6, 1e6, 3, 2)
BINARY(fmod, -100, 100, 0, 0)
BINARY(remainder, -100, 100, 0, 0)
BINARY(copysign, -1, 1, 0, 0)
COMPARE(sqrt, sqrt(x), sqrt((double)x), 0, 1e6, 0, 0) /* sqrtl would round twice */
COMPARE(rsqrt, rsqrt(x), 1 / sqrtl(x), 0, 1e6, 2, 1)
COMPARE(ldexp, ldexp(x, (int)y), ldexpl(x, (int)y), -100, 100, 0, 0)
COMPARE(sin_of_huge_angles, sin(x), sinl(x), 1e10, 1e30, 2, 2)

INTRINSIC(fast_exp, __expf(x), expl(x), -5, 5, 7)
INTRINSIC(fast_log, __logf(x), logl(x), 0.5, 2, 0, exp2(-21.41))
INTRINSIC(fast_sin, __sinf(x), sinl(x), -M_PI, M_PI, 0, exp2(-21.41))
INTRINSIC(fast_cos, __cosf(x), cosl(x), -M_PI, M_PI, 0, exp2(-21.19))
INTRINSIC(fast_divide, __fdividef(x, y), x / y, -100, 100, 2)

DEVICE_TEST(special_values)
{
    OBSERVE(expf(opaque(-INFINITY)), 0.0f);
    OBSERVE(exp(opaque(1000.0)), INFINITY);
    OBSERVE(logf(opaque(0.0f)), -INFINITY);
    OBSERVE(sinf(opaque(-0.0f)), -0.0f);
    OBSERVE(powf(opaque(NAN), opaque(0.0f)), 1);
    OBSERVE(pow(opaque(-2.0), opaque(3.0)), -8);
    OBSERVE(rsqrtf(opaque(0.0f)), INFINITY);
    OBSERVE(fminf(opaque(NAN), 2), 2);
    OBSERVE(fmax(opaque(-1.0), (double)opaque(NAN)), -1);
    OBSERVE(nextafterf(opaque(0.0f), 1), 0x1p-149f);
    OBSERVE(isnan(sqrt(opaque(-1.0))), true);
    OBSERVE(isnan(cosf(opaque(INFINITY))), true);
    OBSERVE(isfinite(opaque(FLT_MAX) * 2), false);
    OBSERVE(signbit(opaque(-0.0)), true);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
