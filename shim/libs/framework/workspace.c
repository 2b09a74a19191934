/* Chooses the size of the workspaces that the libraries ask for, and checks the ones that programs
 * give. */
#include "shim/libs/framework/workspace.h"

#include <stdio.h>

#include "base/alloc.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"

enum { LEAST_BYTES = 256, MOST_BYTES = 16 << 20, GRAIN_BYTES = 16 };

size_t workspace_size_for(double elements)
{
    return align_up((size_t)MIN(LEAST_BYTES + elements, MOST_BYTES), GRAIN_BYTES);
}

void workspace_use(const char *routine_name, struct workspace workspace)
{
    size_t size = MAX(workspace.needed, workspace.stated);
    if (!size)
        return;
    if (memory_locate(workspace.start, size, &(struct allocation){0}) != PLACE_INVALID) {
        routine_writes((void *)workspace.start, workspace.needed);
        return;
    }
    char action[128];
    snprintf(action, sizeof action, "%s uses a workspace of", routine_name);
    memory_report_bad_range(FINDING_OUT_OF_BOUNDS, action, workspace.start, size);
}
