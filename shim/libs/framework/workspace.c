/* Chooses the size of the workspaces that the libraries ask for, and checks the ones that programs
 * give. */
#include "shim/libs/framework/workspace.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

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

struct routine_with_workspace {
    const char *name;
    void (*run)(const void *arguments);
    struct workspace workspace;
    _Alignas(max_align_t) char arguments[];
};

static void run_with_workspace(const void *arguments)
{
    const struct routine_with_workspace *routine = arguments;
    workspace_use(routine->name, routine->workspace);
    routine->run(routine->arguments);
}

enum status workspace_submit(const void *stream, const struct routine *routine,
                             struct workspace workspace)
{
    if (!workspace.needed && !workspace.stated)
        return routine_submit(stream, routine);
    size_t size = sizeof(struct routine_with_workspace) + routine->size;
    struct routine_with_workspace *both = xcalloc(1, size);
    *both = (struct routine_with_workspace){routine->name, routine->run, workspace};
    memcpy(both->arguments, routine->arguments, routine->size);
    enum status status = routine_submit(
        stream, &(struct routine){routine->name, run_with_workspace, both, .size = size});
    free(both);
    return status;
}
