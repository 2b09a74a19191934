#include "interpose/registration_log.h"

#include "interpose/dynamic_loader.h"
#include "interpose/patch_table.h"
#include "interpose/quirk_triggers.h"

/* Every registration call takes a handle and then at most nine integers or pointers. Reading and
 * passing more of them than a call has does no harm in the System V ABI. */
enum { MAX_ARGUMENTS = 9 };
enum { KERNEL_NAME_ARGUMENT = 2 }; /* of __cudaRegisterFunction, not counting the handle */
typedef uintptr_t word;
typedef word any_call(const void *, word, word, word, word, word, word, word, word, word);

struct note {
    enum registration_call call;
    word arguments[MAX_ARGUMENTS];
};

struct module {
    const void *wrapper; /* first, as in what the real runtime's handles point at */
    const struct registrar *registrar;
    const void *handle; /* the one that the program holds */
    VEC(struct note) notes;
    bool has_managed_variables, pinned;
    unsigned examined_quirks;
    struct {
        bool registered;
        const void *handle;
        size_t notes_heard;
    } sides[SIDE_COUNT];
};

static VEC(struct module *) modules;
static _Atomic enum side active;

enum side registry_side(void)
{
    return active;
}

static word tell(const struct module *module, enum side side, const void *first,
                 const struct note *note)
{
    any_call *function = module->registrar->functions[side][note->call];
    const word *a = note->arguments;
    return function ? function(first, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]) : 0;
}

static word tell_module(const struct module *module, enum side side, enum registration_call call)
{
    return tell(module, side, module->sides[side].handle, &(struct note){.call = call});
}

static void replace_words(const void **word, const void **end, const void *old, const void *new)
{
    for (; word < end; word++)
        if (*word == old)
            *word = new;
}

/* Once unpatched, the program passes its handle straight to the real runtime, at exit if not
 * before, so it must hold the real one. Compilers keep it in static variables beside the fatbin.
 * Ours is the address of our own record, which nothing else there can equal. */
static void hand_over(struct module *module, const void *real_handle)
{
    struct loaded_object object;
    if (module->handle && loader_object_at(module->wrapper, &object)) {
        for (size_t i = 0; i < object.elf.segment_count; i++) {
            const Elf64_Phdr *segment = &object.elf.segments[i];
            uintptr_t start = object.elf.bias + segment->p_vaddr, end = start + segment->p_memsz;
            if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
                replace_words((const void **)align_up(start, sizeof(void *)),
                              (const void **)(end - end % sizeof(void *)), module->handle,
                              real_handle);
        }
    }
    module->handle = real_handle;
}

static void catch_up(struct module *module, enum side side)
{
    __auto_type view = &module->sides[side];
    if (!view->registered) {
        view->registered = true;
        view->handle = (const void *)tell(module, side, module->wrapper,
                                          &(struct note){.call = CALL_FAT_BINARY});
        if (side == SIDE_REAL && view->handle)
            hand_over(module, view->handle);
    }
    while (view->notes_heard < module->notes.count)
        tell(module, side, view->handle, &module->notes.items[view->notes_heard++]);
}

/* The real functions are the ones that we have hooked, so the hooks come off around a call. */
static void enter(enum side side)
{
    if (side == SIDE_REAL)
        table_lift_hooks();
}

static void leave(enum side side)
{
    if (side == SIDE_REAL)
        table_restore_hooks();
}

void registry_switch(enum side side)
{
    active = side;
    enter(side);
    for (size_t i = 0; i < modules.count; i++) {
        struct module *module = modules.items[i];
        catch_up(module, side);
        if (module->has_managed_variables && side == SIDE_EMULATED)
            tell_module(module, side, CALL_INIT_MODULE);
    }
    leave(side);
}

bindings registry_real_bindings(void)
{
    bindings list = {0};
    VEC_EACH (module, &modules) {
        void *bind = (*module)->registrar->functions[SIDE_REAL][CALL_INIT_MODULE];
        if ((*module)->has_managed_variables && bind)
            VEC_PUSH(&list, (struct binding){bind, (*module)->handle});
    }
    return list;
}

void registry_pin_objects(void)
{
    VEC_EACH (module, &modules) {
        struct loaded_object object;
        if (!(*module)->pinned && loader_object_at((*module)->wrapper, &object))
            loader_pin(&object);
        (*module)->pinned = true;
    }
}

static void discard(struct module *module)
{
    VEC_REMOVE(&modules, module);
    VEC_FREE(&module->notes);
    free(module);
}

void registry_forget(const struct registrar *registrar)
{
    for (size_t i = modules.count; i-- > 0;) {
        struct module *module = modules.items[i];
        if (module->registrar != registrar)
            continue;
        if (module->sides[SIDE_EMULATED].registered)
            tell_module(module, SIDE_EMULATED, CALL_UNREGISTER);
        discard(module);
    }
}

/* The hooks. */

struct request {
    const void *first; /* a handle, or for CALL_FAT_BINARY the wrapper */
    struct note note;
    word result;
};

static void create_module(void *context)
{
    struct request *request = context;
    struct module *module = xcalloc(1, sizeof *module);
    module->wrapper = request->first;
    module->registrar = (const struct registrar *)request->note.arguments[0];
    VEC_PUSH(&modules, module);

    enter(active);
    catch_up(module, active);
    leave(active);
    if (!module->handle)
        module->handle = module;
    request->result = (word)module->handle;
}

/* Newest first, because that is the one being registered or unregistered. */
static struct module *find_module(const void *handle)
{
    for (size_t i = modules.count; i-- > 0;)
        if (modules.items[i]->handle == handle || modules.items[i] == handle)
            return modules.items[i];
    return NULL;
}

static void add_note(void *context)
{
    const struct request *request = context;
    struct module *module = find_module(request->first);
    if (!module)
        return;
    VEC_PUSH(&module->notes, request->note);
    module->has_managed_variables |= request->note.call == CALL_MANAGED_VAR;
    if (request->note.call == CALL_FUNCTION)
        quirks_at_kernel_registration((const char *)request->note.arguments[KERNEL_NAME_ARGUMENT],
                                      &module->examined_quirks);

    /* Lifting the hooks is too slow to do for each of thousands of kernels. */
    if (active == SIDE_EMULATED || request->note.call == CALL_FAT_BINARY_END) {
        enter(active);
        catch_up(module, active);
        leave(active);
    }
}

/* If the patch has just come off, the answer is false, and the program will ask again. */
static void init_module(void *context)
{
    struct request *request = context;
    struct module *module = find_module(request->first);
    if (module && active == SIDE_EMULATED)
        request->result = tell_module(module, active, CALL_INIT_MODULE);
}

static void unregister_module(void *context)
{
    const struct request *request = context;
    struct module *module = find_module(request->first);
    if (!module)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (module->sides[side].registered) {
            enter(side);
            tell_module(module, side, CALL_UNREGISTER);
            leave(side);
        }
    }
    discard(module);
}

/* The call, the runtime's name for it, and what we do about it. */
#define HOOKS(X)                                                 \
    X(CALL_FAT_BINARY, __cudaRegisterFatBinary, create_module)   \
    X(CALL_FUNCTION, __cudaRegisterFunction, add_note)           \
    X(CALL_VAR, __cudaRegisterVar, add_note)                     \
    X(CALL_MANAGED_VAR, __cudaRegisterManagedVar, add_note)      \
    X(CALL_HOST_VAR, __cudaRegisterHostVar, add_note)            \
    X(CALL_UNIFIED_TABLE, __cudaRegisterUnifiedTable, add_note)  \
    X(CALL_TEXTURE, __cudaRegisterTexture, add_note)             \
    X(CALL_SURFACE, __cudaRegisterSurface, add_note)             \
    X(CALL_FAT_BINARY_END, __cudaRegisterFatBinaryEnd, add_note) \
    X(CALL_INIT_MODULE, __cudaInitModule, init_module)           \
    X(CALL_UNREGISTER, __cudaUnregisterFatBinary, unregister_module)

#define DEFINE_HOOK(call, name, work)                                                         \
    static word hook##name(const void *first, word a, word b, word c, word d, word e, word f, \
                           word g, word h, word i)                                            \
    {                                                                                         \
        struct request request = {first, {call, {a, b, c, d, e, f, g, h, i}}, 0};             \
        loader_exclusively(work, &request);                                                   \
        return request.result;                                                                \
    }
HOOKS(DEFINE_HOOK)

void *registry_hook(const char *name, enum registration_call *call)
{
    static const struct {
        const char *name;
        any_call *hook;
    } hooks[CALL_COUNT] = {
#define ROW(call, name, work) [call] = {#name, hook##name},
        HOOKS(ROW)
#undef ROW
    };
    for (*call = 0; *name == '_' && *call < CALL_COUNT; ++*call)
        if (strcmp(hooks[*call].name, name) == 0)
            return hooks[*call].hook;
    return NULL;
}
