/* Checks and applies cublasLtMatmul's epilogue. It works in double precision on short runs of each
 * column of the product. */
#include "shim/libs/cublaslt/epilogue.h"

#include <math.h>

/* The steps that the bits of a cublasLtEpilogue_t stand for. */
enum {
    RELU = CUBLASLT_EPILOGUE_RELU,
    GELU = CUBLASLT_EPILOGUE_GELU,
    BIAS = CUBLASLT_EPILOGUE_BIAS,
    AUX = CUBLASLT_EPILOGUE_RELU_AUX & ~RELU,
    RELU_GRADIENT = CUBLASLT_EPILOGUE_DRELU & ~AUX,
    GELU_GRADIENT = CUBLASLT_EPILOGUE_DGELU & ~AUX,
    BIAS_GRADIENT = CUBLASLT_EPILOGUE_DRELU_BGRAD & ~CUBLASLT_EPILOGUE_DRELU,
    SUM_OF_A = CUBLASLT_EPILOGUE_BGRADA,
    SUM_OF_B = CUBLASLT_EPILOGUE_BGRADB,

    WITH_BIAS = BIAS | BIAS_GRADIENT | SUM_OF_A | SUM_OF_B,
    WITH_MASK = RELU | RELU_GRADIENT,
};

enum { RUN = 256 }; /* elements of a column that are worked on at a time */

/* What cuBLASLt requires the auxiliary matrix's leading dimension and stride to be multiples of. */
enum { MASK_LD_MULTIPLE = 128, AUX_LD_MULTIPLE = 8 };

static bool is_epilogue(unsigned steps)
{
    unsigned forward = steps & ~(BIAS | AUX), backward = steps & ~BIAS_GRADIENT;
    return steps == CUBLASLT_EPILOGUE_DEFAULT || steps == BIAS || forward == RELU ||
           forward == GELU || backward == CUBLASLT_EPILOGUE_DRELU ||
           backward == CUBLASLT_EPILOGUE_DGELU || steps == SUM_OF_A || steps == SUM_OF_B;
}

void epilogue_check(struct libcall *call, struct lt_matmul *matmul, const struct lt_layout *a,
                    const struct lt_layout *c, const struct lt_layout *d)
{
    libcall_require(call, is_epilogue(matmul->epilogue));
    bool from_8_bit_floats = a->type == ELEMENT_E4M3 || a->type == ELEMENT_E5M2;
    if (matmul->bias_type == -1)
        matmul->bias_type = d->type == ELEMENT_I8    ? matmul->scale_type
                            : !from_8_bit_floats     ? d->type
                            : c->type == ELEMENT_F16 ? ELEMENT_F16
                                                     : ELEMENT_BF16;
    if (matmul->aux_type == -1)
        matmul->aux_type = c->type;
    libcall_require(call, element_size(matmul->bias_type) && element_size(matmul->aux_type));
    bool plain =
        matmul->epilogue == CUBLASLT_EPILOGUE_DEFAULT || matmul->epilogue == CUBLASLT_EPILOGUE_BIAS;
    libcall_require_supported(call, !element_is_complex(d->type) ||
                                        (plain && !matmul->d_maximum && !matmul->scales[SCALE_D]));
}

void epilogue_check_pointers(struct libcall *call, const struct lt_matmul *matmul, int64_t rows)
{
    libcall_require(call, matmul->bias || !(matmul->epilogue & WITH_BIAS));
    if (matmul->epilogue & AUX) {
        int multiple = matmul->epilogue & WITH_MASK ? MASK_LD_MULTIPLE : AUX_LD_MULTIPLE;
        libcall_require(call, matmul->aux && matmul->aux_leading >= rows);
        libcall_require(call,
                        matmul->aux_leading % multiple == 0 && matmul->aux_stride % multiple == 0);
    }
}

double single_scale(const struct lt_matmul *matmul, int which)
{
    if (!matmul->scales[which] ||
        matmul->scale_modes[which] != CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F)
        return 1;
    return *(const float *)routine_reads(matmul->scales[which], sizeof(float));
}

static float *open_maximum(void *pointer)
{
    float *maximum = pointer ? routine_writes(pointer, sizeof *maximum) : NULL;
    if (maximum)
        *maximum = 0;
    return maximum;
}

struct lt_epilogue epilogue_open(const struct lt_matmul *matmul, const struct gemm *gemm)
{
    unsigned steps = matmul->epilogue & ~CUBLASLT_EPILOGUE_DEFAULT;
    struct lt_epilogue epilogue = {steps, .d_scale = single_scale(matmul, SCALE_D),
                                   .aux_scale = single_scale(matmul, SCALE_AUX),
                                   .d_maximum = open_maximum(matmul->d_maximum),
                                   .aux_maximum = open_maximum(matmul->aux_maximum)};
    if (steps & WITH_BIAS) {
        /* With a leading dimension of 0, every column is the same vector. */
        struct matrix bias = {matmul->bias, matmul->bias_type, .stride = matmul->bias_stride};
        epilogue.bias = matrix_access(bias, steps & SUM_OF_B ? gemm->n : gemm->m, 1, gemm->batch,
                                      steps & BIAS ? ACCESS_READ : ACCESS_WRITE);
    }
    if (steps & AUX) {
        int packing = steps & WITH_MASK ? 8 : 1;
        struct matrix aux = {matmul->aux, steps & WITH_MASK ? ELEMENT_U8 : matmul->aux_type,
                             matmul->aux_leading / packing, .stride = matmul->aux_stride / packing};
        epilogue.aux = matrix_access(aux, (gemm->m + packing - 1) / packing, gemm->n, gemm->batch,
                                     steps & (RELU | GELU) ? ACCESS_WRITE : ACCESS_READ);
    }
    if (steps & BIAS_GRADIENT)
        epilogue.bias_gradient = routine_scratch(gemm->m, sizeof(double));
    return epilogue;
}

bool epilogue_reduces(const struct lt_epilogue *epilogue)
{
    return epilogue->steps & BIAS_GRADIENT || epilogue->d_maximum || epilogue->aux_maximum;
}

static bool works_on_elements(const struct lt_epilogue *epilogue)
{
    return epilogue->steps & (RELU | GELU | AUX) || epilogue->d_scale != 1 || epilogue->d_maximum;
}

bool epilogue_is_empty(const struct lt_epilogue *epilogue)
{
    return !(epilogue->steps & BIAS) && !works_on_elements(epilogue);
}

/* cuBLASLt's GELU is the approximation x * (1 + tanh u) / 2, where u is this cubic. */
static const double gelu_linear = 0.7978845608028654, gelu_cubic = 0.7978845608028654 * 0.044715;

static double gelu_weight(double x)
{
    return 1 / (1 + exp(-2 * x * (gelu_linear + gelu_cubic * x * x)));
}

static double gelu_slope(double x)
{
    double weight = gelu_weight(x);
    return weight + 2 * x * weight * (1 - weight) * (gelu_linear + 3 * gelu_cubic * x * x);
}

/* Stores the values times `scale`, and raises `*maximum` to their greatest unscaled magnitude. */
static void store_scaled(void *to, enum element type, const double *values, int count, double scale,
                         float *maximum)
{
    double scaled[RUN];
    for (int i = 0; maximum && i < count; i++)
        *maximum = fmaxf(*maximum, fabsf((float)values[i]));
    for (int i = 0; i < count; i++)
        scaled[i] = values[i] * scale;
    elements_convert(to, type, scaled, ELEMENT_F64, count);
}

/* `aux` starts at the run's first element. Runs begin at multiples of 8, so no two share a byte of
 * a mask. */
static void activate(const struct lt_epilogue *epilogue, double *values, int count,
                     struct matrix aux)
{
    uint8_t *mask = aux.start;
    if (epilogue->steps & RELU) {
        for (int i = 0; mask && i < count; i++)
            mask[i / 8] = (i % 8 ? mask[i / 8] : 0) | (values[i] > 0) << i % 8;
        for (int i = 0; i < count; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
    } else if (epilogue->steps & RELU_GRADIENT) {
        for (int i = 0; i < count; i++)
            values[i] = mask[i / 8] >> i % 8 & 1 ? values[i] : 0;
    } else if (epilogue->steps & GELU) {
        if (aux.start)
            store_scaled(aux.start, aux.type, values, count, epilogue->aux_scale,
                         epilogue->aux_maximum);
        for (int i = 0; i < count; i++)
            values[i] *= gelu_weight(values[i]);
    } else if (epilogue->steps & GELU_GRADIENT) {
        double inputs[RUN];
        elements_convert(inputs, ELEMENT_F64, aux.start, aux.type, count);
        for (int i = 0; i < count; i++)
            values[i] *= gelu_slope(inputs[i]);
    }
}

static void apply_to_run(const struct lt_epilogue *epilogue, const struct gemm_tile *tile,
                         int64_t row, int64_t column)
{
    double values[RUN];
    int count = (int)MIN(tile->rows - row, RUN);
    void *stored = submatrix(tile->values, row, column).start;
    elements_convert(values, ELEMENT_F64, stored, tile->values.type, count);
    struct matrix aux = matrix_member(epilogue->aux, tile->member);
    if (aux.start)
        aux = submatrix(aux, (tile->row + row) / (epilogue->steps & WITH_MASK ? 8 : 1),
                        tile->column + column);
    activate(epilogue, values, count, aux);
    for (int i = 0; epilogue->steps & BIAS_GRADIENT && i < count; i++)
        epilogue->bias_gradient[row + i] =
            (column ? epilogue->bias_gradient[row + i] : 0) + values[i];
    store_scaled(stored, tile->values.type, values, count, epilogue->d_scale, epilogue->d_maximum);
}

void epilogue_apply(const void *context, const struct gemm_tile *tile)
{
    const struct lt_epilogue *epilogue = context;
    struct matrix bias = matrix_member(epilogue->bias, tile->member);
    if (epilogue->steps & BIAS)
        matrix_add(tile->values, 1, submatrix(bias, tile->row, 0), 1, tile->rows, tile->columns);
    for (int64_t column = 0; works_on_elements(epilogue) && column < tile->columns; column++)
        for (int64_t row = 0; row < tile->rows; row += RUN)
            apply_to_run(epilogue, tile, row, column);
    if (epilogue->steps & BIAS_GRADIENT)
        elements_convert(bias.start, bias.type, epilogue->bias_gradient, ELEMENT_F64, tile->rows);
}

void epilogue_sum_inputs(const struct lt_epilogue *epilogue, const struct gemm *gemm)
{
    if (!(epilogue->steps & (SUM_OF_A | SUM_OF_B)))
        return;
    struct matrix ones = {routine_scratch(gemm->k, sizeof(float)), ELEMENT_F32, .leading = gemm->k};
    elements_convert_strided(ones.start, ELEMENT_F32, 1, &(float){1}, ELEMENT_F32, 0, gemm->k);
    bool of_a = epilogue->steps & SUM_OF_A;
    struct gemm sums = {of_a ? gemm->m : gemm->n,
                        1,
                        gemm->k,
                        gemm->batch,
                        gemm->compute,
                        .alpha = 1,
                        .a = of_a ? gemm->a : matrix_transposed(gemm->b),
                        .b = ones,
                        .d = epilogue->bias};
    sums.d.leading = sums.m;
    gemm_run(&sums);
}
