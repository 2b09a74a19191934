#include "interpose/patch_target.h"

#include <sys/mman.h>

#include "base/run/verdict.h"
#include "base/text.h"
#include "interpose/dlopen_hook.h"

static struct target *create(const struct loaded_object *object, size_t count, const char *method)
{
    struct target *target = xcalloc(1, sizeof *target);
    target->object = *object;
    target->count = count;
    target->sites = ARENA_NEW(&target->memory, struct site, count);
    target->symbols = ARENA_NEW(&target->memory, struct accel_symbol, count);
    target->hooks = ARENA_NEW(&target->memory, bool, count);

    SCOPED_TEXT path = loader_path_of(object);
    const char *kept_path = arena_string(&target->memory, path, strlen(path));
    for (size_t i = 0; i < count; i++)
        target->symbols[i] = (struct accel_symbol){.object = kept_path, .method = method};
    return target;
}

void target_destroy(struct target *target)
{
    thunks_destroy(&target->thunks);
    arena_free(&target->memory);
    free(target);
}

/* A runtime that we know. */

static void redirect(struct target *target, size_t index, unsigned char *entry, const char *name,
                     unsigned version, const struct face *face)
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
    void *hook = known ? registry_hook(name, &call) : NULL;
    if (hook) {
        target->registrar.functions[SIDE_REAL][call] = entry;
        target->registrar.functions[SIDE_EMULATED][call] = replacement;
        target->hooks[index] = call != CALL_INIT_MODULE; /* which registers nothing */
        replacement = hook;
        position = call == CALL_FAT_BINARY ? EXTRA_SECOND : EXTRA_NONE;
        argument = &target->registrar;
    }
    void *thunk = target->thunks.next;
    target->sites[index] = thunks_add(&target->thunks, entry, replacement, position, argument);
    target->symbols[index].name = name;
    target->symbols[index].original = entry;
    target->symbols[index].replacement = position == EXTRA_INSERTED ? thunk : replacement;
}

static bool is_one_piece(const struct elf *elf, uint64_t first, uint64_t last, struct diag *diag)
{
    return elf_at(elf, first, last + JUMP_SIZE - first) ||
           diag_fail(diag, "its functions are not in one piece of code");
}

static bool has_room_for_jumps(const struct elf *elf, const entry_points *entries,
                               struct diag *diag)
{
    if (!is_one_piece(elf, entries->items[0].address, VEC_LAST(entries).address, diag))
        return false;
    for (size_t i = 1; i < entries->count; i++)
        if (entries->items[i].address - entries->items[i - 1].address < JUMP_SIZE)
            return diag_fail(diag, "%s is too short to be replaced", entries->items[i - 1].name);
    return true;
}

struct target *target_for_runtime(const struct loaded_object *object,
                                  const struct runtime_copy *copy, unsigned version,
                                  const struct face *face, struct diag *diag)
{
    static const char *const methods[] = {
        [METHOD_EXPORT] = "export", [METHOD_SYMTAB] = "symtab", [METHOD_LAYOUT] = "layout"};
    const struct elf *elf = &object->elf;
    const entry_points *entries = &copy->entries;
    if (!has_room_for_jumps(elf, entries, diag))
        return NULL;

    struct target *target = create(object, entries->count, methods[copy->method]);
    target->shared = copy->method == METHOD_EXPORT;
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
    target_destroy(target);
    return NULL;
}

/* Functions that must not run. */

static long refuse(const struct refusal *refusal)
{
    KEEP_ERRNO;
    work_not_done(0, "%s is not supported: %s", refusal->name, refusal->reason);
    return refusal->result;
}

struct target *target_for_refusing(const struct loaded_object *object, const refusals *refused,
                                   struct diag *diag)
{
    const struct elf *elf = &object->elf;
    unsigned char *base = (unsigned char *)elf->bias;
    uint64_t first = refused->items[0].address;
    if (!is_one_piece(elf, first, VEC_LAST(refused).address, diag))
        return NULL;

    struct target *target = create(object, refused->count, "refusal");
    target->protection = PROT_READ | PROT_EXEC;
    if (thunks_create(&target->thunks, refused->count, base + elf_segment(elf, PT_LOAD)->p_vaddr,
                      base + first, diag)) {
        struct refusal *kept = ARENA_NEW(&target->memory, struct refusal, refused->count);
        for (size_t i = 0; i < refused->count; i++) {
            struct refusal *refusal = &kept[i];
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
    target_destroy(target);
    return NULL;
}

/* A runtime that we do not know, or a library that needs a GPU. */

struct target *target_for_watching(const struct loaded_object *object)
{
    uint64_t slot = elf_import_slot(&object->elf, "dlopen");
    if (!slot)
        return NULL;
    struct target *target = create(object, 1, "import");
    void **address = (void **)(object->elf.bias + slot);
    target->protection = elf_protection_at(&object->elf, slot);
    target->hooks[0] = true;
    target->sites[0] = (struct site){(unsigned char *)address, (uintptr_t)*address,
                                     (uintptr_t)watched_dlopen, .size = sizeof *address};
    target->symbols[0].name = "dlopen";
    target->symbols[0].original = *address;
    target->symbols[0].replacement = watched_dlopen;
    return target;
}

bool target_cover(struct target *target, enum coverage coverage, enum traffic traffic,
                  struct diag *diag)
{
    for (size_t i = 0; i < target->count; i++)
        target->sites[i].wanted = coverage >= (target->hooks[i] ? COVER_HOOKS : COVER_ALL);
    if (!rewrite(target->sites, target->count, target->protection, traffic, diag))
        return false;
    target->coverage = coverage;
    if (coverage == COVER_NOTHING) /* we could no longer tell it from a later one in its place */
        loader_pin(&target->object);
    return true;
}

/* There is no traffic, since it is constructors and exit handlers that make registration calls. */
void target_lift_hooks(struct target *target, bool lifted)
{
    for (size_t i = 0; i < target->count; i++) {
        struct site *site = &target->sites[i];
        site->wanted =
            target->hooks[i] ? !lifted && target->coverage >= COVER_HOOKS : site->replaced;
    }
    rewrite(target->sites, target->count, target->protection, TRAFFIC_NONE, &(struct diag){0});
}

bool target_is_loaded(const struct target *target, const loaded_objects *objects)
{
    const struct elf *elf = NULL;
    VEC_EACH (object, objects)
        if (object->elf.segments == target->object.elf.segments)
            elf = &object->elf;
    for (size_t i = 0; elf && i < target->count; i++) {
        const struct site *site = &target->sites[i];
        if (site->replaced)
            return elf_at(elf, (uintptr_t)site->address - elf->bias, site->size) &&
                   site_is_intact(site);
    }
    return elf; /* an object with nothing replaced is pinned */
}
