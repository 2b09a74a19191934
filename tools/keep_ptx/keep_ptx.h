/* The steps of NVIDIA's compiler that would lose PTX, and what their handlers share. */
#pragma once

#include "base/vec.h"
#include "engine/fatbin/cubin.h"

struct step {
    const char *program;
    VEC(const char *) arguments; /* from the program's name on, with no NULL at the end */
};

/* Each handler runs the step so that its output has PTX, and returns the step's wait status. */
int run_ptxas(struct step *step);
int run_nvlink(struct step *step);
int run_cicc(struct step *step);
int run_fatbinary(struct step *step);

/* Runs the step as it stands, and returns its wait status. */
int step_run(struct step *step);

/* The value of the option at argument `*index`, if it has either name, else NULL. `*index` is moved
 * to the argument that holds the value. */
const char *step_option(const struct step *step, size_t *index, const char *short_name,
                        const char *long_name);

bool step_has_flag(const struct step *step, const char *flag);

/* Puts the bytes in a file that only this process and the step can see, and returns its path. */
const char *file_in_memory(struct slice bytes);

/* The contents of a regular file, which stay mapped. Empty for anything else. */
struct slice file_contents(const char *path);

/* Says that the PTX could not be kept because of errno, and ends the process with a failure. */
_Noreturn void fail_on(const char *path);
