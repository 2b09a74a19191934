/* The formula of each of cuDNN's pointwise modes, in one table that is expanded into a loop for
 * each. */
#include "shim/libs/cudnn/compute/pointwise.h"

#include <math.h>

#include "shim/libs/cudnn/compute/elementwise.h"

#define SQRT_2_OVER_PI (M_2_SQRTPI * M_SQRT1_2)
#define GELU_CUBIC 0.044715

static inline double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static inline double relu(const struct pointwise *p, double x)
{
    double below = p->slope == 0 ? p->lower : p->lower + p->slope * (x - p->lower);
    double clipped = x > p->upper ? p->upper : x > p->lower ? x : below;
    return p->propagates_nan && isnan(x) ? x : clipped;
}

static inline double extreme(const struct pointwise *p, double a, double b, bool takes_a)
{
    return takes_a || isnan(p->propagates_nan ? a : b) ? a : b;
}

static inline double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static inline double swish_slope(double x)
{
    double s = sigmoid(x);
    return s + x * s * (1 - s);
}

static inline double normal_below(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

static inline double gelu_tanh(double x)
{
    return tanh(SQRT_2_OVER_PI * (x + GELU_CUBIC * x * x * x));
}

static inline double gelu_tanh_slope(double x)
{
    double t = gelu_tanh(x);
    return (1 + t + x * (1 - t * t) * SQRT_2_OVER_PI * (1 + 3 * GELU_CUBIC * x * x)) / 2;
}

/* Mode, arity, and the value in terms of a, b and c. GEN_INDEX is given the index as its input. */
#define MODES(X)                                                                     \
    X(ADD, 2, a + b)                                                                 \
    X(ADD_SQUARE, 2, a + (b * b))                                                    \
    X(SUB, 2, a - b)                                                                 \
    X(MUL, 2, (a * b))                                                               \
    X(DIV, 2, a / b)                                                                 \
    X(MOD, 2, fmod(a, b))                                                            \
    X(POW, 2, pow(a, b))                                                             \
    X(ATAN2, 2, atan2(a, b))                                                         \
    X(MAX, 2, extreme(p, a, b, a > b))                                               \
    X(MIN, 2, extreme(p, a, b, a < b))                                               \
    X(IDENTITY, 1, a)                                                                \
    X(GEN_INDEX, 1, a)                                                               \
    X(ABS, 1, fabs(a))                                                               \
    X(NEG, 1, -a)                                                                    \
    X(CEIL, 1, ceil(a))                                                              \
    X(FLOOR, 1, floor(a))                                                            \
    X(RECIPROCAL, 1, 1 / a)                                                          \
    X(SQRT, 1, sqrt(a))                                                              \
    X(RSQRT, 1, 1 / sqrt(a))                                                         \
    X(EXP, 1, exp(a))                                                                \
    X(LOG, 1, log(a))                                                                \
    X(SIN, 1, sin(a))                                                                \
    X(COS, 1, cos(a))                                                                \
    X(TAN, 1, tan(a))                                                                \
    X(ERF, 1, erf(a))                                                                \
    X(RELU_FWD, 1, relu(p, a))                                                       \
    X(RELU_BWD, 2, a > p->lower ? (a < p->upper ? b : 0) : p->slope * b)             \
    X(TANH_FWD, 1, tanh(a))                                                          \
    X(TANH_BWD, 2, b / pow(cosh(a), 2))                                              \
    X(SIGMOID_FWD, 1, sigmoid(a))                                                    \
    X(SIGMOID_BWD, 2, sigmoid(a) * sigmoid(-a) * b)                                  \
    X(ELU_FWD, 1, a > 0 ? a : p->elu_alpha * expm1(a))                               \
    X(ELU_BWD, 2, a > 0 ? b : p->elu_alpha * exp(a) * b)                             \
    X(GELU_FWD, 1, normal_below(a) * a)                                              \
    X(GELU_BWD, 2, (normal_below(a) + a * exp(-a * a / 2) * SQRT_2_OVER_PI / 2) * b) \
    X(GELU_APPROX_TANH_FWD, 1, (1 + gelu_tanh(a)) * a / 2)                           \
    X(GELU_APPROX_TANH_BWD, 2, gelu_tanh_slope(a) * b)                               \
    X(SOFTPLUS_FWD, 1, softplus(p->softplus_beta *a) / p->softplus_beta)             \
    X(SOFTPLUS_BWD, 2, sigmoid(p->softplus_beta *a) * b)                             \
    X(SWISH_FWD, 1, sigmoid(p->swish_beta *a) * a)                                   \
    X(SWISH_BWD, 2, swish_slope(p->swish_beta *a) * b)                               \
    X(CMP_EQ, 2, a == b)                                                             \
    X(CMP_NEQ, 2, a != b)                                                            \
    X(CMP_GT, 2, a > b)                                                              \
    X(CMP_GE, 2, a >= b)                                                             \
    X(CMP_LT, 2, a < b)                                                              \
    X(CMP_LE, 2, a <= b)                                                             \
    X(LOGICAL_AND, 2, a != 0 && b != 0)                                              \
    X(LOGICAL_OR, 2, a != 0 || b != 0)                                               \
    X(LOGICAL_NOT, 1, a == 0)                                                        \
    X(BINARY_SELECT, 3, c != 0 ? a : b)

struct pointwise pointwise_of(cudnnPointwiseMode_t mode)
{
    return (struct pointwise){
        .mode = mode,
        .scales = {1, 1},
        .propagates_nan = true,
        .upper = INFINITY,
        .elu_alpha = 1,
        .softplus_beta = 1,
        .swish_beta = 1,
    };
}

int pointwise_arity(cudnnPointwiseMode_t mode)
{
#define ARITY(name, arity, value) \
    case CUDNN_POINTWISE_##name: return arity;
    switch (mode) {
        MODES(ARITY)
    }
    return 0;
}

static void apply_to_row(double *restrict out, const double *const in[], size_t length,
                         const void *context)
{
    const struct pointwise function = *(const struct pointwise *)context, *p = &function;
#define LOOP(name, arity, value)                                           \
    case CUDNN_POINTWISE_##name:                                           \
        for (size_t i = 0; i < length; i++) {                              \
            UNUSED double a = p->scales[0] * IN(in, i, 0);                 \
            UNUSED double b = arity > 1 ? p->scales[1] * IN(in, i, 1) : 0; \
            UNUSED double c = arity > 2 ? IN(in, i, 2) : 0;                \
            out[i] = (value);                                              \
        }                                                                  \
        break;
    switch (p->mode) {
        MODES(LOOP)
    }
}

void pointwise_apply(const struct pointwise *function, const struct tensor *to, struct blend blend,
                     const struct tensor *a, const struct tensor *b, const struct tensor *c)
{
    /* An input that is scaled by 0 is not read, because PyTorch passes uninitialised memory that
     * way. */
    struct tensor zeros = tensor_constant(&(double){0});
    a = function->scales[0] == 0 ? &zeros : a;
    b = function->scales[1] == 0 ? &zeros : b;
    int arity = pointwise_arity(function->mode);
    tensor_map(to, blend,
               FORMULA_WITH(function, apply_to_row, a, arity > 1 ? b : NULL, arity > 2 ? c : NULL));
}
