/* OpenBLAS with its LAPACK, in an instance that the host neither sees nor shares.
 *
 * Routines are called by their Fortran names less the type's letter, and every argument is a
 * pointer. Integers are `int`. Where the complex routine has a name of its own, it follows a slash:
 *
 *     BLAS(type, "getrf", &m, &n, a, &lda, pivots, &info);
 *     BLAS(type, "syevd/heevd", "V", "L", INT(n), ...);
 *
 * Check the arguments first: OpenBLAS only prints its complaints. */
#pragma once

#include "shim/libs/backend/elements.h"

/* Loads it, and must have succeeded before anything below is used. If it is missing, the user is
 * told once which package to install, and the run fails. */
bool blas_load(void);

/* Runs on the calling thread alone. Any number of threads may make such calls. */
#define BLAS(type, name, ...) BLAS_SPREAD(0, type, name, __VA_ARGS__)

/* Runs on as many threads as --threads allows, if so many floating-point operations repay them and
 * the caller is not in parallel_for. */
#define BLAS_SPREAD(operations, type, name, ...)                                \
    blas_call(blas_find(type, name), operations, (const void *[]){__VA_ARGS__}, \
              sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

#define INT(value) (&(const int){(int)(value)})

/* A routine's address. `name` must be a string constant, since the answer is remembered by where
 * that lies. A `?` in it places the letter, as in "i?amax". */
void *blas_find(enum element type, const char *name);

/* These go around a direct call, as of a routine with a result. The first waits while OpenBLAS has
 * as many callers as it was built for. */
void blas_enter(void);
void blas_leave(void);

/* A rough time on one thread, for parallel_for. */
static inline double blas_nanoseconds(double operations)
{
    return 100 + operations / 40;
}

void blas_call(void *function, double operations, const void *const *arguments, size_t count);
