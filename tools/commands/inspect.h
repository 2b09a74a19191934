/* What the source files of accel-run --inspect share: the printing and counting of findings. */
#pragma once

#include "tools/commands/inspect_target.h"

struct inspection {
    const char *unannounced; /* the object being looked at, until its name has been printed */
    size_t facts, obstacles;
    bool cannot_start;

    unsigned capability;
    bool is_full;     /* every kernel is to be loaded, however long that takes */
    size_t code_size; /* of all the objects' fatbins, in the measure of inspect_survey_code() */
    bool has_sampled;
    bool has_cpu_kernels;                  /* PyTorch's, in place of its CUDA kernels */
    size_t sound_kernels, lacking_kernels; /* estimates, where a sample was taken */
};

void inspect_fact(struct inspection *inspection, const char *topic, const char *format, ...)
    PRINTF_LIKE(3);

/* Prints a fact that would keep some CUDA work from being done. */
#define INSPECT_OBSTACLE(inspection, ...) \
    ((inspection)->obstacles++, inspect_fact(inspection, "LACKING", __VA_ARGS__))

/* Sets `capability` as a run would, and `code_size`. It reads only the fatbins' headers. */
void inspect_survey_code(struct inspection *inspection, const struct inspect_target *target);

/* Lists the object's PTX and SASS, and loads its kernels. */
void inspect_device_code(struct inspection *inspection, const struct inspected_object *object);
