/* Runs a Fourier transform as one pass of pocketfft along each axis, sliced among the threads. Half
 * precision, and sides that overlap awkwardly, go through scratch memory. */
#include "shim/libs/cufft/transform.h"

#include <stdatomic.h>

#include "base/run/verdict.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/backend/private_library.h"

/* Shapes and layouts. */

size_t transform_length(const struct fft_transform *transform, const struct fft_layout *side,
                        unsigned axis)
{
    bool halved =
        axis == transform->rank && transform_is_real(transform) && element_is_complex(side->type);
    return halved ? transform->shape[axis] / 2 + 1 : transform->shape[axis];
}

static void pack(const struct fft_transform *transform, struct fft_layout *side, size_t row_length)
{
    size_t stride = 1;
    for (unsigned axis = FFT_AXES; axis-- > 0;) {
        side->strides[axis] = stride;
        stride *= axis == transform->rank ? row_length : transform->shape[axis];
    }
}

void transform_pack(struct fft_transform *transform)
{
    pack(transform, &transform->in, transform_length(transform, &transform->in, transform->rank));
    pack(transform, &transform->out, transform_length(transform, &transform->out, transform->rank));
    transform->packed = true;
}

struct fft_transform transform_in_place(const struct fft_transform *transform)
{
    struct fft_transform padded = *transform;
    if (padded.packed && transform_is_real(&padded))
        pack(&padded, element_is_complex(padded.in.type) ? &padded.out : &padded.in,
             2 * (padded.shape[padded.rank] / 2 + 1));
    return padded;
}

size_t transform_bytes(const struct fft_transform *transform, const struct fft_layout *side)
{
    ptrdiff_t count = 1, span, bytes;
    for (unsigned axis = 0; axis < FFT_AXES; axis++)
        if (__builtin_mul_overflow(transform_length(transform, side, axis) - 1, side->strides[axis],
                                   &span) ||
            __builtin_add_overflow(count, span, &count))
            return 0;
    return __builtin_mul_overflow(count, element_size(side->type), &bytes) ? 0 : (size_t)bytes;
}

/* One side of a transform, in memory. */
struct view {
    char *start;
    enum element type;
    size_t shape[FFT_AXES];
    ptrdiff_t strides[FFT_AXES]; /* in bytes, and 0 where there is only one element */
};

static struct view view_of(const struct fft_transform *transform, const struct fft_layout *side,
                           void *start)
{
    struct view view = {.start = start, .type = side->type};
    for (unsigned axis = 0; axis < FFT_AXES; axis++) {
        view.shape[axis] = transform_length(transform, side, axis);
        if (view.shape[axis] > 1)
            view.strides[axis] = (ptrdiff_t)(side->strides[axis] * element_size(side->type));
    }
    return view;
}

/* Allocates packed scratch memory of the same shape, in a type that pocketfft supports. */
static struct view scratch_like(struct view view)
{
    view.type = element_blas_type(view.type);
    size_t size = element_size(view.type), count = 1;
    for (unsigned axis = FFT_AXES; axis-- > 0;) {
        view.strides[axis] = (ptrdiff_t)(count * size);
        count *= view.shape[axis];
    }
    view.start = routine_scratch(count, size);
    return view;
}

static void copy_rows(const struct view *to, const struct view *from, unsigned row_axis)
{
    size_t rows = 1;
    for (unsigned axis = 0; axis < row_axis; axis++)
        rows *= to->shape[axis];
    for (size_t row = 0; row < rows; row++) {
        char *target = to->start, *source = from->start;
        for (size_t axis = row_axis, rest = row; axis-- > 0; rest /= to->shape[axis]) {
            target += rest % to->shape[axis] * to->strides[axis];
            source += rest % to->shape[axis] * from->strides[axis];
        }
        elements_convert_strided(
            target, to->type, to->strides[row_axis] / element_size(to->type), source, from->type,
            from->strides[row_axis] / element_size(from->type), to->shape[row_axis]);
    }
}

/* Passes. */

static fft_pass_function *pocketfft_pass;

bool transform_load(void)
{
    static struct private_library module = {
        .user = "cuFFT",
        .needs = "the package libstdc++6, and a build of accel-run that found pocketfft",
        .file = "$ORIGIN/libaccel-fft.so",
        .symbol = "accel_fft_pass",
        .address = &pocketfft_pass,
    };
    return private_library_load(&module);
}

struct sliced_pass {
    struct fft_pass whole;
    unsigned axis; /* the axis along which the pass is sliced */
    size_t thickness;
    atomic_bool *failed;
};

static void run_slice(const void *context, size_t index)
{
    const struct sliced_pass *sliced = context;
    struct fft_pass slice = sliced->whole;
    size_t first = index * sliced->thickness;
    slice.shape[sliced->axis] = MIN(sliced->thickness, slice.shape[sliced->axis] - first);
    slice.in += first * slice.in_strides[sliced->axis];
    slice.out += first * slice.out_strides[sliced->axis];
    if (!pocketfft_pass(&slice))
        *sliced->failed = true;
}

static void run_pass(enum pass_kind kind, unsigned axis, const struct view *in,
                     const struct view *out)
{
    /* pocketfft transforms neighbouring lines together in a vector, and NEIGHBOURS of them fill a
     * cache line. */
    enum { NEIGHBOURS = 8, SLICES_PER_THREAD = 4 };
    const double nanoseconds_per_element = 6;

    struct fft_pass pass = {kind, element_real_type(in->type) == ELEMENT_F64, axis, .in = in->start,
                            .out = out->start};
    unsigned longest = axis ? 0 : 1;
    double nanoseconds = nanoseconds_per_element;
    for (unsigned other = 0; other < FFT_AXES; other++) {
        pass.shape[other] = (kind == PASS_TO_REAL ? out : in)->shape[other];
        pass.in_strides[other] = in->strides[other];
        pass.out_strides[other] = out->strides[other];
        nanoseconds *= (double)pass.shape[other];
        if (other != axis && in->shape[other] > in->shape[longest])
            longest = other;
    }

    size_t length = pass.shape[longest], threads = parallel_width(nanoseconds);
    size_t thickness = threads == 1 ? length : (length - 1) / (threads * SLICES_PER_THREAD) + 1;
    if (length >= threads * NEIGHBOURS)
        thickness = align_up(thickness, NEIGHBOURS);
    size_t slices = (length - 1) / thickness + 1;
    atomic_bool failed = false;
    parallel_for(slices, nanoseconds / (double)slices, run_slice,
                 &(struct sliced_pass){pass, longest, thickness, &failed});
    if (failed)
        routine_fault(
            work_not_done(STATUS_LAUNCH_FAILED, "the host lacks the memory for cuFFT to work in"),
            "was not done");
}

static void run_passes(unsigned rank, const struct view *in, const struct view *out, bool inverse)
{
    if (!element_is_complex(out->type)) {
        for (unsigned axis = 1; axis < rank; axis++)
            run_pass(PASS_INVERSE, axis, in, in);
        run_pass(PASS_TO_REAL, rank, in, out);
        return;
    }
    bool from_real = !element_is_complex(in->type);
    enum pass_kind kind = inverse && !from_real ? PASS_INVERSE : PASS_FORWARD;
    run_pass(from_real ? PASS_FROM_REAL : kind, rank, in, out);
    for (unsigned axis = rank - 1; axis > 0; axis--)
        run_pass(kind, axis, out, out);
}

/* Whether writing a row of the output could change any row of the input but its own. */
static bool rows_collide(const struct fft_transform *transform, const struct view *in,
                         const struct view *out)
{
    if (in->start >= out->start + transform_bytes(transform, &transform->out) ||
        out->start >= in->start + transform_bytes(transform, &transform->in))
        return false;
    unsigned last = transform->rank;
    size_t step = transform->in.strides[last];
    return in->start != out->start ||
           memcmp(in->strides, out->strides, last * sizeof *in->strides) != 0 ||
           step != transform->out.strides[last] || (transform_is_real(transform) && step != 1);
}

void transform_run(const struct fft_transform *transform, void *in, void *out, bool inverse)
{
    const struct view source = view_of(transform, &transform->in, in);
    const struct view target = view_of(transform, &transform->out, out);
    struct view from = source, to = target;

    bool narrow = source.type != element_blas_type(source.type);
    if (narrow || rows_collide(transform, &source, &target)) {
        from = scratch_like(source);
        copy_rows(&from, &source, transform->rank);
    }
    if (narrow)
        to = transform_is_real(transform) ? scratch_like(target) : from;
    run_passes(transform->rank, &from, &to, inverse);
    if (narrow)
        copy_rows(&target, &to, transform->rank);
}
