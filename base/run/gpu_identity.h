/* The number, name, UUIDs and PCI addresses of the emulated machine's GPUs, which are indexed as
 * nvidia-smi numbers them. CUDA, NVML and the driver's files all report these. */
#pragma once

#define DEVICE_NAME "accel-run emulated GPU"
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
