/* Lists and pins the objects that the dynamic loader (ld.so) has loaded.
 *
 * The loader calls libaccel with its lock held, and libaccel calls the loader, so a lock of our own
 * would deadlock against it. The functions in this folder need the loader's lock to be held
 * instead, through loader_exclusively(), unless they say otherwise. */
#pragma once

#include "base/vec.h"
#include "interpose/detect/elf_reader.h"

struct loaded_object {
    const char *name; /* empty for the executable */
    struct elf elf;
};

/* How many objects the process has ever loaded and unloaded. */
struct loader_counts {
    unsigned long long loaded, unloaded;
};

struct loader_counts loader_counts(void);

typedef VEC(struct loaded_object) loaded_objects;

/* The loaded objects, in the order in which they were loaded. */
loaded_objects loader_objects(void);
bool loader_object_at(const void *address, struct loaded_object *object);

/* The object's path, for the caller to free. */
char *loader_path_of(const struct loaded_object *object);

/* Keeps the object loaded for good: dlclose() will not unmap it. */
void loader_pin(const struct loaded_object *object);
