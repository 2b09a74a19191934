/* The GPUs of the emulated machine, with their UUIDs and PCI addresses, numbered by index as
 * nvidia-smi numbers them. A process's devices are the GPUs that CUDA_VISIBLE_DEVICES shows it.
 * Nothing here counts as using CUDA. */
#pragma once

#include "shim/device/device.h"

#define GPU_UUID_PREFIX "GPU-"

enum {
    GPU_UUID_BYTES = 16,
    GPU_UUID_DASHES = 4,
    GPU_UUID_TEXT_BYTES = sizeof GPU_UUID_PREFIX + 2 * GPU_UUID_BYTES + GPU_UUID_DASHES,
};

int topology_gpu_count(void);

void gpu_uuid(int index, char uuid[GPU_UUID_BYTES]);
void gpu_uuid_text(int index, char text[GPU_UUID_TEXT_BYTES]);
int gpu_pci_bus(int index);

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
