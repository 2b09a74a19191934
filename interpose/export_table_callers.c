/* Tells the driver's face who is calling cuGetExportTable. NVIDIA's runtime and libraries cannot
 * work without their tables. Its compilers only lose a cache, and other callers can choose. */
#include <execinfo.h>

#include "base/threads/loader_lock.h"
#include "interpose/nvrtc_hooks.h"
#include "interpose/patch_table.h"
#include "interpose/static_compilers.h"

struct call_stack {
    void *frames[64];
    int depth;
    bool needs_table;
};

static bool is_ours(const struct loaded_object *object)
{
    return starts_with(basename(object->name), "libaccel");
}

static bool is_nvidias_library(const struct loaded_object *object)
{
    const char *soname = elf_dynamic_string(&object->elf, DT_SONAME, 0) ?: "";
    if (is_rtc_library(object))
        return false;
    /* These two prefixes cover the libraries that accel-run has never heard of. */
    if (library_needs_gpu(soname) || library_prefix(soname) || starts_with(soname, "libcu") ||
        starts_with(soname, "libnv"))
        return true;
    /* NVIDIA's static code opens the driver with dlopen(), so an import is the program's own. */
    return may_hold_static_library(&object->elf) && !may_hold_static_compiler(&object->elf) &&
           !elf_import_slot(&object->elf, "cuGetExportTable");
}

static void examine(void *context)
{
    struct call_stack *stack = context;
    bool has_found_caller = false;
    for (int i = 0; i < stack->depth && !stack->needs_table; i++) {
        struct loaded_object object;
        if (!loader_object_at(stack->frames[i], &object) || is_ours(&object))
            continue;
        stack->needs_table = patch_table_is_in_runtime(&object, stack->frames[i]) ||
                             (!has_found_caller && is_nvidias_library(&object));
        has_found_caller = true;
    }
}

EXPORT bool accel_private_caller_needs_export_table(void)
{
    struct call_stack stack = {0};
    stack.depth = backtrace(stack.frames, COUNT_OF(stack.frames));
    loader_exclusively(examine, &stack);
    return stack.needs_table;
}
