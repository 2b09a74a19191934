/* Finds a GPU by its UUID or PCI address, and parses CUDA_VISIBLE_DEVICES. */
#include "shim/device/topology.h"

#include <stdlib.h>
#include <strings.h>

#include "base/run/options.h"

int gpu_by_uuid_text(const char *text, size_t length)
{
    int found = -1, matches = 0;
    for (int index = 0; index < topology_gpu_count(); index++) {
        char uuid[GPU_UUID_TEXT_BYTES];
        gpu_uuid_text(index, uuid);
        if (strncasecmp(text, uuid, length) == 0) {
            found = index;
            matches++;
        }
    }
    return matches == 1 && length > strlen(GPU_UUID_PREFIX) ? found : -1;
}

/* [domain ':'] bus ':' slot ['.' function], in hexadecimal. */
enum status gpu_by_pci_bus_id(const char *text, int *index)
{
    unsigned long fields[3], function = 0;
    size_t count = 0;
    char *end;
    do {
        fields[count++] = strtoul(text, &end, 16);
        if (end == text)
            return STATUS_INVALID_VALUE;
        text = end + 1;
    } while (*end == ':' && count < COUNT_OF(fields));
    if (*end == '.')
        function = strtoul(text, &end, 16);
    if (*end || count < 2)
        return STATUS_INVALID_VALUE;

    unsigned long domain = count == 3 ? fields[0] : 0;
    unsigned long bus = fields[count - 2], slot = fields[count - 1];
    if (domain || slot || function || bus < 1 || bus > (unsigned long)topology_gpu_count())
        return STATUS_INVALID_DEVICE;
    *index = (int)bus - 1;
    return STATUS_OK;
}

/* The GPU that the entry at the front of a list names, or -1. Like NVIDIA's driver, this ignores
 * whatever follows a number. */
static int gpu_by_entry(const char *entry)
{
    entry += strspn(entry, " \t");
    if (starts_with(entry, GPU_UUID_PREFIX))
        return gpu_by_uuid_text(entry, strcspn(entry, ", \t"));
    char *end;
    long index = strtol(entry, &end, 10);
    return end > entry && index >= 0 && index < topology_gpu_count() ? (int)index : -1;
}

/* The first entry that names no GPU ends the list. Naming a GPU twice makes the whole list
 * invalid. */
enum status topology_visible_gpus(const char *text, struct gpu_list *visible)
{
    visible->count = 0;
    for (int index = 0; !text && index < topology_gpu_count(); index++)
        visible->indices[visible->count++] = index;

    bool named[MAX_DEVICES] = {0};
    for (int index; text && (index = gpu_by_entry(text)) >= 0;) {
        if (named[index]) {
            visible->count = 0;
            return STATUS_INVALID_DEVICE;
        }
        named[index] = true;
        visible->indices[visible->count++] = index;
        const char *comma = strchr(text, ',');
        text = comma ? comma + 1 : NULL;
    }
    return visible->count ? STATUS_OK : STATUS_NO_DEVICE;
}
