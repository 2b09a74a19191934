/* A replacement for dlopen() in objects that cannot be emulated, such as an unknown CUDA runtime.
 * It stops them from opening libcuda.so and reports the undone work. Many programs link such code
 * and never call it, so nothing is reported until the code looks for the driver. */
#pragma once

/* What such an object imports in place of dlopen(). It takes the loader's lock itself. */
void *watched_dlopen(const char *name, int flags);
