/* Our dealings with the dynamic loader. */
#pragma once

#include "base/vec.h"
#include "interpose/detect/elf_reader.h"
#include "shim/core.h"

/* Runs `work` while no other thread can load or unload an object, or be in here. It may nest, and
 * it keeps errno. This is the interposer's only lock: the rest of this header, and of interpose/
 * where it does not say otherwise, is called under it. */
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

/* Oldest first. */
loaded_objects loader_objects(void);
bool loader_object_at(const void *address, struct loaded_object *object);

/* Its path, for the caller to free. */
char *loader_path_of(const struct loaded_object *object);

/* From now on dlclose() leaves the object where it is. */
void loader_pin(const struct loaded_object *object);

/* Loads the core on first use. NULL, with a message, if it cannot be. */
const struct core *loader_core(void);
/* NULL if nothing has needed it. Takes no lock. */
const struct core *loader_core_if_loaded(void);
