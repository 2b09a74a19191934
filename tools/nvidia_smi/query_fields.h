/* The properties that `nvidia-smi --query-gpu` can show, all read through NVML. */
#pragma once

#include <nvml.h>

#include "base/macros.h"

struct smi_value {
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
};

struct smi_field {
    const char *name, *alias; /* `alias` may be NULL */
    const char *unit;         /* or NULL */
    /* False if the GPU has no such value. */
    bool (*read)(nvmlDevice_t gpu, struct smi_value *value);
};

/* Ends with an entry that has no name. */
extern const struct smi_field smi_fields[];

/* Finds a field by its name or alias, or returns NULL. */
const struct smi_field *smi_field_named(const char *name);
