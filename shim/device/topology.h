/* Finds the emulated machine's GPUs. A process's devices are the GPUs that CUDA_VISIBLE_DEVICES
 * shows it. Nothing here counts as using CUDA. */
#pragma once

#include "base/run/gpu_identity.h"
#include "shim/device/device.h"

/* The only GPU whose UUID begins with these characters, or -1. */
int gpu_by_uuid_text(const char *text, size_t length);
/* STATUS_INVALID_VALUE if the text is no bus id, STATUS_INVALID_DEVICE if no GPU is there. */
enum status gpu_by_pci_bus_id(const char *text, int *index);

struct gpu_list {
    int count;
    int indices[MAX_DEVICES];
};

/* Parses a value of CUDA_VISIBLE_DEVICES. NULL means all the GPUs. The list is empty after a
 * failure. */
enum status topology_visible_gpus(const char *text, struct gpu_list *visible);
