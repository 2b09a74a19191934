/* rotg and rotmg, which construct Givens rotations. All their operands are scalars, in host or
 * device memory according to the pointer mode. */
#include <complex.h>
#include <math.h>

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cublas/vector_op.h"

enum { MAX_OPERANDS = 4 + ROTM_PARAMETERS };

struct construction {
    void (*construct)(number *values, bool is_complex);
    unsigned count;
    struct givens_operand {
        void *start;
        enum element type;
        enum access access;
    } operands[MAX_OPERANDS];
    bool on_device;
};

static void run_construction(const void *arguments)
{
    struct construction job = *(const struct construction *)arguments;
    number values[MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < job.count; i++) {
        struct givens_operand *operand = &job.operands[i];
        if (job.on_device)
            operand->start =
                bytes_access(operand->start, element_size(operand->type), operand->access);
        values[i] = element_get(operand->type, operand->start);
    }
    job.construct(values, element_is_complex(job.operands[0].type));
    for (unsigned i = 0; i < job.count; i++)
        if (job.operands[i].access != ACCESS_READ)
            element_put(job.operands[i].type, job.operands[i].start, values[i]);
}

static cublasStatus_t submit_construction(struct libcall *call, struct construction *job)
{
    for (unsigned i = 0; i < job->count; i++) {
        libcall_require(call, job->operands[i].start);
        libcall_require_supported(call, element_size(job->operands[i].type));
    }
    TRY(call->status);
    job->on_device = call->scalars_on_device;
    if (job->on_device)
        return libcall_submit(call, run_construction, job, sizeof *job);

    /* The routine works on copies, so that only the caller's thread touches the host's operands and
     * a bad pointer crashes that thread. */
    struct construction on_copies = *job;
    struct any_element copies[MAX_OPERANDS];
    for (unsigned i = 0; i < job->count; i++)
        on_copies.operands[i].start =
            memcpy(&copies[i], job->operands[i].start, element_size(job->operands[i].type));
    call->waits = true;
    TRY(libcall_submit(call, run_construction, &on_copies, sizeof on_copies));
    for (unsigned i = 0; i < job->count; i++)
        if (job->operands[i].access != ACCESS_READ)
            memcpy(job->operands[i].start, &copies[i], element_size(job->operands[i].type));
    return CUBLAS_STATUS_SUCCESS;
}

/* `values` are a, b, the cosine and the sine. As in BLAS, r replaces a, and z replaces a real b. */
static void construct_rotation(number *values, bool is_complex)
{
    number a = values[0], b = values[1];
    double length = hypot(cabs(a), cabs(b));
    if (is_complex) {
        number direction = a == 0 ? 1 : a / cabs(a);
        values[0] = a == 0 ? b : direction * length;
        values[2] = a == 0 ? 0 : cabs(a) / length;
        values[3] = a == 0 ? 1 : direction * conj(b) / length;
        return;
    }
    bool a_is_greater = cabs(a) > cabs(b);
    double r = copysign(length, creal(a_is_greater ? a : b));
    double cosine = r == 0 ? 1 : creal(a) / r, sine = r == 0 ? 0 : creal(b) / r;
    values[0] = r;
    values[1] = a_is_greater || r == 0 ? sine : cosine == 0 ? 1 : 1 / cosine;
    values[2] = cosine;
    values[3] = sine;
}

cublasStatus_t blas_rotg_ex(const struct blas_overload *overload, cublasHandle_t handle, void *a,
                            void *b, int type, void *cosine, void *sine, int sine_type,
                            UNUSED int compute)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    libcall_require_supported(&call, element_size(sine_type) &&
                                         element_is_complex(sine_type) == element_is_complex(type));
    take_handle(&call, handle);
    struct construction job = {construct_rotation, 4,
                               .operands = {{a, type, ACCESS_UPDATE},
                                            {b, type, ACCESS_UPDATE},
                                            {cosine, element_real_type(sine_type), ACCESS_WRITE},
                                            {sine, sine_type, ACCESS_WRITE}}};
    return submit_construction(&call, &job);
}

cublasStatus_t blas_rotg(const struct blas_overload *overload, cublasHandle_t handle, void *a,
                         void *b, void *cosine, void *sine)
{
    return blas_rotg_ex(overload, handle, a, b, overload->type, cosine, sine, overload->type,
                        overload->type);
}

static void construct_modified(number *values, UNUSED bool is_complex)
{
    double reals[MAX_OPERANDS];
    elements_convert(reals, ELEMENT_D, values, ELEMENT_Z, MAX_OPERANDS);
    BLAS(ELEMENT_D, "rotmg", &reals[0], &reals[1], &reals[2], &reals[3], &reals[4]);
    elements_convert(values, ELEMENT_Z, reals, ELEMENT_D, MAX_OPERANDS);
}

cublasStatus_t blas_rotmg_ex(const struct blas_overload *overload, cublasHandle_t handle, void *d1,
                             int d1_type, void *d2, int d2_type, void *x1, int x1_type,
                             const void *y1, int y1_type, void *parameters, int parameter_type,
                             UNUSED int compute)
{
    struct libcall call = begin_call(overload, handle);
    struct construction job = {construct_modified, MAX_OPERANDS,
                               .operands = {{d1, d1_type, ACCESS_UPDATE},
                                            {d2, d2_type, ACCESS_UPDATE},
                                            {x1, x1_type, ACCESS_UPDATE},
                                            {(void *)y1, y1_type, ACCESS_READ}}};
    for (int i = 0; i < ROTM_PARAMETERS; i++)
        job.operands[4 + i] = (struct givens_operand){element_at(parameter_type, parameters, i),
                                                      parameter_type, ACCESS_WRITE};
    return submit_construction(&call, &job);
}

cublasStatus_t blas_rotmg(const struct blas_overload *overload, cublasHandle_t handle, void *d1,
                          void *d2, void *x1, const void *y1, void *parameters)
{
    const enum element type = overload->type;
    return blas_rotmg_ex(overload, handle, d1, type, d2, type, x1, type, y1, type, parameters, type,
                         type);
}
