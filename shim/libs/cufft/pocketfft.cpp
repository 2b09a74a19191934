/* Gives pocketfft, which is all templates, a C interface. This is built as a module of its own, so
 * that only a program that transforms something loads the C++ library. */
#define POCKETFFT_NO_MULTITHREADING /* passes come already divided among our threads */
#define POCKETFFT_CACHE_SIZE 16
#include <pocketfft_hdronly.h>

extern "C" {
#include "shim/libs/cufft/pass.h"

fft_pass_function accel_fft_pass;

/* The cache of twiddle factors must outlive exit handlers, which may still transform. */
int __wrap___cxa_atexit(void (*)(void *), void *, void *)
{
    return 0;
}
}

template <typename Real> static void run(const fft_pass &pass)
{
    using namespace pocketfft;
    using Complex = std::complex<Real>;
    const shape_t shape(pass.shape, pass.shape + FFT_AXES);
    const stride_t from(pass.in_strides, pass.in_strides + FFT_AXES);
    const stride_t to(pass.out_strides, pass.out_strides + FFT_AXES);
    const size_t axis = pass.axis;
    const Real unscaled = 1;

    if (pass.kind == fft_pass::PASS_FROM_REAL)
        r2c(shape, from, to, axis, FORWARD, (const Real *)pass.in, (Complex *)pass.out, unscaled);
    else if (pass.kind == fft_pass::PASS_TO_REAL)
        c2r(shape, from, to, axis, BACKWARD, (const Complex *)pass.in, (Real *)pass.out, unscaled);
    else
        c2c(shape, from, to, {axis}, pass.kind == fft_pass::PASS_FORWARD, (const Complex *)pass.in,
            (Complex *)pass.out, unscaled);
}

bool accel_fft_pass(const fft_pass *pass)
{
    try {
        pass->double_precision ? run<double>(*pass) : run<float>(*pass);
        return true;
    } catch (const std::exception &) {
        return false;
    }
}
