/* CUDA's memory locations (a device, the host or a NUMA node), and the access that one may have to
 * memory. */
#pragma once

#include "shim/device/device.h"

/* Laid out and numbered as in CUDA, so that a face can pass the program's struct on unchanged. */
struct __attribute__((may_alias)) location {
    enum location_type {
        LOCATION_NONE,
        LOCATION_DEVICE,
        LOCATION_HOST,
        LOCATION_NUMA_NODE,
        LOCATION_NEAREST_NUMA_NODE,
    } type;
    int id; /* of the device or the node */
};

#define LOCATION_OF(cuda) ((struct location){(enum location_type)(cuda).type, (cuda).id})

enum { HOST_ID = -1, NO_ID = -2 };

/* Older calls name a location by one number: a device's ordinal, or HOST_ID. */
static inline struct location location_of_id(int id)
{
    return (struct location){id == HOST_ID ? LOCATION_HOST : LOCATION_DEVICE, id};
}

/* Validates a location, and rewrites it so that equal locations have equal fields. The emulated
 * machine has one NUMA node. */
static inline enum status location_normalize(struct location *location)
{
    struct device *device;
    switch (location->type) {
    case LOCATION_DEVICE: return device_get(location->id, &device);
    case LOCATION_HOST: location->id = HOST_ID; return STATUS_OK;
    case LOCATION_NUMA_NODE: return location->id == 0 ? STATUS_OK : STATUS_INVALID_VALUE;
    case LOCATION_NEAREST_NUMA_NODE:
        *location = (struct location){LOCATION_NUMA_NODE, 0};
        return STATUS_OK;
    default: return STATUS_INVALID_VALUE;
    }
}

/* The access that a location has to some memory. Numbered as in CUDA. */
enum protection { PROTECTION_NONE = 0, PROTECTION_READ = 1, PROTECTION_READ_WRITE = 3 };

/* A location's slot is an index for arrays: each device's ordinal, and then one for the host. */
enum { HOST_SLOT = MAX_DEVICES, LOCATION_SLOTS };

static inline int location_slot(struct location location)
{
    return location.type == LOCATION_DEVICE ? location.id : HOST_SLOT;
}
