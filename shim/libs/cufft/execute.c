/* cuFFT's entry points that execute a plan on one GPU. */
#include "shim/device/stream/routine.h"
#include "shim/libs/cufft/plan.h"

struct fft_execution {
    struct fft_transform transform;
    void *in, *out;
    bool inverse;
};

static void run(const void *arguments)
{
    const struct fft_execution *execution = arguments;
    const struct fft_transform *transform = &execution->transform;
    size_t in_bytes = transform_bytes(transform, &transform->in);
    void *in = transform_overwrites_input(transform)
                   ? routine_updates(execution->in, in_bytes)
                   : (void *)routine_reads(execution->in, in_bytes);
    void *out = routine_writes(execution->out, transform_bytes(transform, &transform->out));
    transform_run(transform, in, out, execution->inverse);
}

cufftResult fft_execute(const struct fft_overload *overload, cufftHandle handle, void *in,
                        void *out, int direction)
{
    struct fft_plan plan;
    TRY(plan_get_to_execute(handle, overload->type, direction, &plan));
    REQUIRE_OR(CUFFT_INVALID_PLAN, !plan.gpu_count);

    /* Even real numbers must be aligned as complex ones are. */
    size_t alignment = 2 * element_size(element_real_type(plan.transform.in.type));
    REQUIRE(in && out && ((uintptr_t)in | (uintptr_t)out) % alignment == 0);

    struct fft_execution execution = {in == out ? transform_in_place(&plan.transform)
                                                : plan.transform,
                                      in, out, direction == CUFFT_INVERSE};
    struct libcall call = libcall_begin(&face_codes, overload->name);
    call.stream = plan.stream;
    call.workspace = plan_work_area(&plan, 0);
    return libcall_submit(&call, run, &execution, sizeof execution);
}

cufftResult fft_execute_real(const struct fft_overload *overload, cufftHandle handle, void *in,
                             void *out)
{
    return fft_execute(overload, handle, in, out, CUFFT_FORWARD);
}
