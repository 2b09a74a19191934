/* Builds the jumps and thunks that send an object's CUDA functions to the faces (or to a refusal),
 * and applies or removes them. */
#include "interpose/patch_target.h"

#include <sys/mman.h>

#include "base/run/verdict.h"
#include "base/text.h"
#include "interpose/dlopen_hook.h"

static struct patch_target *create(const struct loaded_object *object, size_t count,
                                   const char *method)
{
    struct patch_target *target = xcalloc(1, sizeof *target);
    target->object = *object;
    target->count = count;
    target->sites = ARENA_NEW(&target->memory, struct patch_site, count);
    target->symbols = ARENA_NEW(&target->memory, struct accel_symbol, count);
    target->hooks = ARENA_NEW(&target->memory, bool, count);

    SCOPED_TEXT path = loader_path_of(object);
    const char *kept_path = arena_string(&target->memory, path, strlen(path));
    for (size_t i = 0; i < count; i++)
        target->symbols[i] = (struct accel_symbol){.object = kept_path, .method = method};
    return target;
}

void patch_target_destroy(struct patch_target *target)
{
    thunks_destroy(&target->thunks);
    arena_free(&target->memory);
    free(target);
}

/* Runtimes and libraries that have a face. */

static void redirect(struct patch_target *target, size_t index, unsigned char *entry,
                     const char *name, unsigned version, const struct face *face)
{
    const struct face_entry *known = face_find(face, name);
    void *replacement = known ? known->function : (void *)face->refuse_unknown;
    name = known ? known->name : arena_string(&target->memory, name, strlen(name));
    enum extra_argument position = known ? EXTRA_NONE : EXTRA_FIRST;
    const void *argument = name;
    if (known && known->takes_version) {
        position = EXTRA_INSERTED;
        argument = (const void *)(uintptr_t)version;
    }

    enum registration_call call;
    void *hook = known ? registration_hook(name, &call) : NULL;
    if (hook) {
        target->registration.functions[SIDE_REAL][call] = entry;
        target->registration.functions[SIDE_EMULATED][call] = replacement;
        target->hooks[index] = call != CALL_INIT_MODULE; /* that call registers nothing */
        replacement = hook;
        position = call == CALL_FAT_BINARY ? EXTRA_SECOND : EXTRA_NONE;
        argument = &target->registration;
    }
    void *thunk = target->thunks.next;
    target->sites[index] = thunks_add(&target->thunks, entry, replacement, position, argument);
    target->symbols[index].name = name;
    target->symbols[index].original = entry;
    target->symbols[index].replacement = position == EXTRA_INSERTED ? thunk : replacement;
}

static bool is_one_piece(const struct elf *elf, uint64_t first, uint64_t last, struct diag *diag)
{
    return elf_at(elf, first, last + ARCH_JUMP_BYTES - first) ||
           diag_fail(diag, "its functions are not in one piece of code");
}

static bool has_room_for_jumps(const struct elf *elf, const entry_points *entries,
                               struct diag *diag)
{
    if (!is_one_piece(elf, entries->items[0].address, VEC_LAST(entries).address, diag))
        return false;
    for (size_t i = 1; i < entries->count; i++)
        if (entries->items[i].address - entries->items[i - 1].address < ARCH_JUMP_BYTES)
            return diag_fail(diag, "%s is too short to be replaced", entries->items[i - 1].name);
    return true;
}

struct patch_target *patch_target_for_runtime(const struct loaded_object *object,
                                              const struct runtime_copy *copy, unsigned version,
                                              const struct face *face, struct diag *diag)
{
    static const char *const methods[] = {
        [FOUND_BY_EXPORT] = "export", [FOUND_BY_SYMTAB] = "symtab", [FOUND_BY_LAYOUT] = "layout"};
    const struct elf *elf = &object->elf;
    const entry_points *entries = &copy->entries;
    if (!has_room_for_jumps(elf, entries, diag))
        return NULL;

    struct patch_target *target = create(object, entries->count, methods[copy->method]);
    target->shared = copy->method == FOUND_BY_EXPORT;
    target->protection = PROT_READ | PROT_EXEC;
    unsigned char *base = (unsigned char *)elf->bias;
    if (thunks_create(&target->thunks, entries->count, base + elf_segment(elf, PT_LOAD)->p_vaddr,
                      base + entries->items[0].address, diag)) {
        for (size_t i = 0; i < entries->count; i++) {
            const struct entry_point *entry = &entries->items[i];
            redirect(target, i, base + entry->address, entry->name, version, face);
        }
        if (thunks_seal(&target->thunks, diag))
            return target;
    }
    patch_target_destroy(target);
    return NULL;
}

/* Functions of unsupported libraries. */

static long refuse(const struct unsupported_function *refusal)
{
    KEEP_ERRNO;
    work_not_done(0, "%s is not supported: %s", refusal->name, refusal->reason);
    return refusal->result;
}

struct patch_target *patch_target_for_unsupported(const struct loaded_object *object,
                                                  const unsupported_functions *refused,
                                                  struct diag *diag)
{
    const struct elf *elf = &object->elf;
    unsigned char *base = (unsigned char *)elf->bias;
    uint64_t first = refused->items[0].address;
    if (!is_one_piece(elf, first, VEC_LAST(refused).address, diag))
        return NULL;

    struct patch_target *target = create(object, refused->count, "refusal");
    target->protection = PROT_READ | PROT_EXEC;
    if (thunks_create(&target->thunks, refused->count, base + elf_segment(elf, PT_LOAD)->p_vaddr,
                      base + first, diag)) {
        struct unsupported_function *kept =
            ARENA_NEW(&target->memory, struct unsupported_function, refused->count);
        for (size_t i = 0; i < refused->count; i++) {
            struct unsupported_function *refusal = &kept[i];
            *refusal = refused->items[i];
            refusal->name = arena_string(&target->memory, refusal->name, strlen(refusal->name));
            unsigned char *entry = base + refusal->address;
            target->sites[i] = thunks_add(&target->thunks, entry, refuse, EXTRA_FIRST, refusal);
            target->symbols[i].name = refusal->name;
            target->symbols[i].original = entry;
            target->symbols[i].replacement = refuse;
        }
        if (thunks_seal(&target->thunks, diag))
            return target;
    }
    patch_target_destroy(target);
    return NULL;
}

/* The dlopen import of an unknown runtime, or of a library that needs a GPU. */

struct patch_target *patch_target_for_dlopen(const struct loaded_object *object)
{
    uint64_t slot = elf_import_slot(&object->elf, "dlopen");
    if (!slot)
        return NULL;
    struct patch_target *target = create(object, 1, "import");
    void **address = (void **)(object->elf.bias + slot);
    target->protection = elf_protection_at(&object->elf, slot);
    target->hooks[0] = true;
    target->sites[0] = (struct patch_site){(unsigned char *)address, (uintptr_t)*address,
                                           (uintptr_t)watched_dlopen, .size = sizeof *address};
    target->symbols[0].name = "dlopen";
    target->symbols[0].original = *address;
    target->symbols[0].replacement = watched_dlopen;
    return target;
}

bool patch_target_apply(struct patch_target *target, enum patch_level level,
                        enum concurrent_calls calls, struct diag *diag)
{
    for (size_t i = 0; i < target->count; i++)
        target->sites[i].wanted = level >= (target->hooks[i] ? PATCH_HOOKS : PATCH_ALL);
    if (!rewrite(target->sites, target->count, target->protection, calls, diag))
        return false;
    target->level = level;
    /* Without patches, the object could not be told from a later one at its address. */
    if (level == PATCH_NOTHING)
        loader_pin(&target->object);
    return true;
}

/* No other thread is in these functions: only constructors and exit handlers call them. */
void patch_target_lift_hooks(struct patch_target *target, bool lifted)
{
    for (size_t i = 0; i < target->count; i++) {
        struct patch_site *site = &target->sites[i];
        site->wanted = target->hooks[i] ? !lifted && target->level >= PATCH_HOOKS : site->replaced;
    }
    rewrite(target->sites, target->count, target->protection, CONCURRENT_CALLS_NONE,
            &(struct diag){0});
}

bool patch_target_is_loaded(const struct patch_target *target, const loaded_objects *objects)
{
    const struct elf *elf = NULL;
    VEC_EACH (object, objects)
        if (object->elf.segments == target->object.elf.segments)
            elf = &object->elf;
    for (size_t i = 0; elf && i < target->count; i++) {
        const struct patch_site *site = &target->sites[i];
        if (site->replaced)
            return elf_at(elf, (uintptr_t)site->address - elf->bias, site->size) &&
                   patch_site_is_intact(site);
    }
    return elf; /* an object with no patches is pinned, so it must be the same */
}
