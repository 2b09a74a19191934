/* Takes the dynamic loader's lock by way of an ifunc resolver, and lists the loaded objects with
 * dl_iterate_phdr(). */
#include "interpose/dynamic_loader.h"

#include <dlfcn.h>
#include <link.h>

/* The loader calls libaccel with its lock held, and libaccel calls the loader, so a lock of our own
 * would deadlock against it. We use the loader's lock instead. No function exists to take that
 * lock, but dlsym() holds it while it runs the resolver of an indirect function. */

struct task {
    void (*work)(void *context);
    void *context;
};

static _Thread_local struct task pending;

static void run_pending(void)
{
    struct task task = pending;
    pending.work = NULL;
    if (task.work)
        task.work(task.context);
}

__attribute__((used)) static void (*resolve_by_running_pending(void))(void)
{
    run_pending();
    return run_pending;
}

EXPORT void accel_private_exclusively(void) __attribute__((ifunc("resolve_by_running_pending")));

void loader_exclusively(void (*work)(void *context), void *context)
{
    KEEP_ERRNO;
    pending = (struct task){work, context};
    /* dlsym() is called through a pointer, because glibc declares it as never calling back. */
    void *(*volatile look_up)(void *, const char *) = dlsym;
    look_up(RTLD_DEFAULT, "accel_private_exclusively");
    run_pending(); /* in case another copy of this library answered */
}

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
