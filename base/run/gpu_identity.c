/* Derives each GPU's UUID and PCI address from its index. */
#include "base/run/gpu_identity.h"

#include <stdio.h>

#include "base/run/options.h"

int topology_gpu_count(void)
{
    return options()->devices ? (int)options()->devices : 1;
}

/* The UUIDs differ within the first group of digits, since people abbreviate them to that group. */
void gpu_uuid(int index, char uuid[GPU_UUID_BYTES])
{
    static const char pattern[GPU_UUID_BYTES] = "\xac\xce\x10\0accel-run";
    memcpy(uuid, pattern, sizeof pattern);
    uuid[3] = (char)index;
}

void gpu_uuid_text(int index, char text[GPU_UUID_TEXT_BYTES])
{
    char uuid[GPU_UUID_BYTES];
    gpu_uuid(index, uuid);
    text = stpcpy(text, GPU_UUID_PREFIX);
    for (int i = 0; i < GPU_UUID_BYTES; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *text++ = '-';
        text += snprintf(text, sizeof "ff", "%02x", (unsigned char)uuid[i]);
    }
}

int gpu_pci_bus(int index)
{
    return index + 1;
}
