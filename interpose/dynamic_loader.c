/* Lists the loaded objects with dl_iterate_phdr(), and pins one by opening it again. */
#include "interpose/dynamic_loader.h"

#include <dlfcn.h>
#include <link.h>

static int take_counts(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    *(struct loader_counts *)context = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct loader_counts loader_counts(void)
{
    struct loader_counts counts;
    dl_iterate_phdr(take_counts, &counts);
    return counts;
}

static int add_object(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct elf elf = {
        .bias = info->dlpi_addr, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
    VEC_PUSH((loaded_objects *)context, (struct loaded_object){info->dlpi_name, elf});
    return 0;
}

loaded_objects loader_objects(void)
{
    loaded_objects objects = {0};
    dl_iterate_phdr(add_object, &objects);
    return objects;
}

bool loader_object_at(const void *address, struct loaded_object *object)
{
    loaded_objects objects = loader_objects();
    bool found = false;
    for (size_t i = 0; !found && i < objects.count; i++) {
        *object = objects.items[i];
        found = elf_at(&object->elf, (uintptr_t)address - object->elf.bias, 1);
    }
    VEC_FREE(&objects);
    return found;
}

char *loader_path_of(const struct loaded_object *object)
{
    if (*object->name)
        return xstrdup(object->name);
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : xstrdup("/proc/self/exe");
}

void loader_pin(const struct loaded_object *object)
{
    void *handle =
        *object->name ? dlopen(object->name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : NULL;
    if (handle)
        dlclose(handle);
}
