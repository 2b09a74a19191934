/* libaccel's use of the dynamic loader (ld.so): taking its lock, and listing and pinning the
 * objects that it has loaded. */
#pragma once

#include "base/vec.h"
#include "interpose/detect/elf_reader.h"

/* Runs `work` under the dynamic loader's lock, so that no other thread can load or unload an object
 * meanwhile. Calls may nest, and errno is kept. This is the interposer's only lock: the other
 * functions in this folder need it to be held, unless they say otherwise. */
void loader_exclusively(void (*work)(void *context), void *context);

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
