/* Applies the quirks (see base/run/quirks.h) that depend on what a process is or loads. Those that
 * apply to the whole run are accel-preflight's. */
#pragma once

/* Called before main(), with its arguments. */
void quirks_at_program_start(int argc, char **argv);

/* Called, under the loader's lock, for each object that is loaded. */
void quirks_at_load(const char *path);

/* Called, under the loader's lock, for each kernel that the program registers. `examined` is the
 * set of quirks for which the kernel's fatbin has been examined, and starts as 0. */
void quirks_at_kernel_registration(const char *kernel_name, unsigned *examined);
