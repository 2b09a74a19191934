/* Calls OpenBLAS and its LAPACK, in an instance that the host program neither sees nor shares.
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

/* Loads OpenBLAS, and must have succeeded before anything below is used. If OpenBLAS is missing,
 * the user is told once which package to install, and the run fails. */
bool openblas_load(void);
/* Loads OpenBLAS if it is there, for a routine that may turn out to call openblas_load(). */
void openblas_preload(void);

/* Runs on the calling thread alone. Any number of threads may make such calls. */
#define BLAS(type, name, ...) BLAS_THREADED(0, type, name, __VA_ARGS__)

/* Runs on as many threads as --threads allows, if that many floating-point operations are worth it
 * and the caller is not inside parallel_for(). */
#define BLAS_THREADED(operations, type, name, ...)                                      \
    openblas_call(openblas_find(type, name), operations, (const void *[]){__VA_ARGS__}, \
                  sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

/* An integer argument, which Fortran takes by address. */
#define INT(value) (&(const int){(int)(value)})

/* A routine's address. `name` must be a string constant, because the result is cached under the
 * string's address. A `?` in it marks the place of the type's letter, as in "i?amax". */
void *openblas_find(enum element type, const char *name);

/* Bracket a direct call, which a routine that returns a value needs. openblas_enter() waits while
 * OpenBLAS has as many callers as it was built for. */
void openblas_enter(void);
void openblas_leave(void);

/* A rough time on one thread, for parallel_for. */
static inline double openblas_nanoseconds(double operations)
{
    return 100 + operations / 40;
}

/* What BLAS() and BLAS_THREADED() expand to. */
void openblas_call(void *function, double operations, const void *const *arguments, size_t count);
