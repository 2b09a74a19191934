/* The properties that `nvidia-smi --query-gpu` can show, all read through NVML. */
#pragma once

#include <nvml.h>

#include "base/macros.h"

struct value {
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
};

struct field {
    const char *name, *alias; /* the second may be NULL */
    const char *unit;         /* or NULL */
    /* False if the GPU has no such value. */
    bool (*read)(nvmlDevice_t gpu, struct value *value);
};

/* Ends with one that has no name. */
extern const struct field fields[];

/* By either name, or NULL. */
const struct field *field_named(const char *name);
