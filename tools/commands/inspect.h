/* What the source files of accel-run --inspect share: the printing and counting of findings. */
#pragma once

#include "interpose/detect/elf_reader.h"

struct inspection {
    const char *unannounced; /* the object being looked at, until its name has been printed */
    size_t facts, obstacles;
};

void inspect_fact(struct inspection *inspection, const char *topic, const char *format, ...)
    PRINTF_LIKE(3);

/* Prints a fact that would keep some CUDA work from being done. */
#define INSPECT_OBSTACLE(inspection, ...) \
    ((inspection)->obstacles++, inspect_fact(inspection, "LACKING", __VA_ARGS__))

/* Lists the object's PTX and SASS, and loads every kernel. */
void inspect_device_code(struct inspection *inspection, const struct elf *elf);
