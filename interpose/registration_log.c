/* The hooks on the __cudaRegister* functions. Each call is logged under its module (one fatbin), so
 * that it can be replayed to either the emulation or the real runtime. */
#include "interpose/registration_log.h"

#include "base/threads/loader_lock.h"
#include "interpose/dynamic_loader.h"
#include "interpose/patch_table.h"
#include "interpose/quirk_triggers.h"

/* Every registration call takes a handle and then at most nine integers or pointers. Reading and
 * passing more of them than a call has does no harm in the System V ABI. */
enum { MAX_ARGUMENTS = 9 };
enum { KERNEL_NAME_ARGUMENT = 2 }; /* of __cudaRegisterFunction, not counting the handle */
typedef uintptr_t word;
typedef word any_call(const void *, word, word, word, word, word, word, word, word, word);

struct logged_call {
    enum registration_call call;
    word arguments[MAX_ARGUMENTS];
};

struct logged_module {
    const void *wrapper; /* first, as in the structure that the real runtime's handles point at */
    const struct registration_functions *registration;
    const void *handle; /* the handle that the program holds */
    VEC(struct logged_call) calls;
    bool has_managed_variables, pinned;
    unsigned examined_quirks;
    struct {
        bool registered;
        const void *handle;
        size_t calls_replayed;
    } sides[SIDE_COUNT];
};

static VEC(struct logged_module *) modules;
static _Atomic enum runtime_side active;

enum runtime_side registration_active_side(void)
{
    return active;
}

static word forward_call(const struct logged_module *module, enum runtime_side side,
                         const void *first, const struct logged_call *logged)
{
    any_call *function = module->registration->functions[side][logged->call];
    const word *a = logged->arguments;
    return function ? function(first, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]) : 0;
}

static word forward_module_call(const struct logged_module *module, enum runtime_side side,
                                enum registration_call call)
{
    return forward_call(module, side, module->sides[side].handle,
                        &(struct logged_call){.call = call});
}

static void replace_words(const void **word, const void **end, const void *old, const void *new)
{
    for (; word < end; word++)
        if (*word == old)
            *word = new;
}

/* Once unpatched, the program passes its handle straight to the real runtime, at exit if not
 * before, so it must hold the real runtime's handle. Compilers keep the handle in static variables
 * of the object that has the fatbin, so we search its writable segments. Our handle is the address
 * of our own `struct logged_module`, which nothing else there can equal. */
static void hand_over(struct logged_module *module, const void *real_handle)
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

static void catch_up(struct logged_module *module, enum runtime_side side)
{
    __auto_type view = &module->sides[side];
    if (!view->registered) {
        view->registered = true;
        view->handle = (const void *)forward_call(module, side, module->wrapper,
                                                  &(struct logged_call){.call = CALL_FAT_BINARY});
        if (side == SIDE_REAL && view->handle)
            hand_over(module, view->handle);
    }
    while (view->calls_replayed < module->calls.count)
        forward_call(module, side, view->handle, &module->calls.items[view->calls_replayed++]);
}

/* Our hooks are written over the real runtime's functions, so they are lifted while we call it. */
static void enter(enum runtime_side side)
{
    if (side == SIDE_REAL)
        patch_table_lift_hooks();
}

static void leave(enum runtime_side side)
{
    if (side == SIDE_REAL)
        patch_table_restore_hooks();
}

void registration_switch_side(enum runtime_side side)
{
    active = side;
    enter(side);
    for (size_t i = 0; i < modules.count; i++) {
        struct logged_module *module = modules.items[i];
        catch_up(module, side);
        if (module->has_managed_variables && side == SIDE_EMULATED)
            forward_module_call(module, side, CALL_INIT_MODULE);
    }
    leave(side);
}

managed_bindings registration_managed_bindings(void)
{
    managed_bindings list = {0};
    VEC_EACH (module, &modules) {
        void *bind = (*module)->registration->functions[SIDE_REAL][CALL_INIT_MODULE];
        if ((*module)->has_managed_variables && bind)
            VEC_PUSH(&list, (struct managed_binding){bind, (*module)->handle});
    }
    return list;
}

void registration_pin_objects(void)
{
    VEC_EACH (module, &modules) {
        struct loaded_object object;
        if (!(*module)->pinned && loader_object_at((*module)->wrapper, &object))
            loader_pin(&object);
        (*module)->pinned = true;
    }
}

static void discard(struct logged_module *module)
{
    VEC_REMOVE(&modules, module);
    VEC_FREE(&module->calls);
    free(module);
}

void registration_forget(const struct registration_functions *registration)
{
    for (size_t i = modules.count; i-- > 0;) {
        struct logged_module *module = modules.items[i];
        if (module->registration != registration)
            continue;
        if (module->sides[SIDE_EMULATED].registered)
            forward_module_call(module, SIDE_EMULATED, CALL_UNREGISTER);
        discard(module);
    }
}

/* The hooks. */

struct registration_request {
    const void *first; /* a handle, or for CALL_FAT_BINARY the wrapper */
    struct logged_call logged;
    word result;
};

static void create_module(void *context)
{
    struct registration_request *request = context;
    struct logged_module *module = xcalloc(1, sizeof *module);
    module->wrapper = request->first;
    module->registration = (const struct registration_functions *)request->logged.arguments[0];
    VEC_PUSH(&modules, module);

    enter(active);
    catch_up(module, active);
    leave(active);
    if (!module->handle)
        module->handle = module;
    request->result = (word)module->handle;
}

/* Searches from the newest, which is usually the module being registered or unregistered. */
static struct logged_module *find_module(const void *handle)
{
    for (size_t i = modules.count; i-- > 0;)
        if (modules.items[i]->handle == handle || modules.items[i] == handle)
            return modules.items[i];
    return NULL;
}

static void log_call(void *context)
{
    const struct registration_request *request = context;
    struct logged_module *module = find_module(request->first);
    if (!module)
        return;
    VEC_PUSH(&module->calls, request->logged);
    module->has_managed_variables |= request->logged.call == CALL_MANAGED_VAR;
    if (request->logged.call == CALL_FUNCTION)
        quirks_at_kernel_registration((const char *)request->logged.arguments[KERNEL_NAME_ARGUMENT],
                                      &module->examined_quirks);

    /* Lifting the hooks is too slow to do for each of thousands of kernels. */
    if (active == SIDE_EMULATED || request->logged.call == CALL_FAT_BINARY_END) {
        enter(active);
        catch_up(module, active);
        leave(active);
    }
}

/* If the process has just been unpatched, the result is false, and the program will call again. */
static void init_module(void *context)
{
    struct registration_request *request = context;
    struct logged_module *module = find_module(request->first);
    if (module && active == SIDE_EMULATED)
        request->result = forward_module_call(module, active, CALL_INIT_MODULE);
}

static void unregister_module(void *context)
{
    const struct registration_request *request = context;
    struct logged_module *module = find_module(request->first);
    if (!module)
        return;
    for (enum runtime_side side = 0; side < SIDE_COUNT; side++) {
        if (module->sides[side].registered) {
            enter(side);
            forward_module_call(module, side, CALL_UNREGISTER);
            leave(side);
        }
    }
    discard(module);
}

/* Each row has the call, the runtime's name for it, and the function that handles it. */
#define HOOKS(X)                                                 \
    X(CALL_FAT_BINARY, __cudaRegisterFatBinary, create_module)   \
    X(CALL_FUNCTION, __cudaRegisterFunction, log_call)           \
    X(CALL_VAR, __cudaRegisterVar, log_call)                     \
    X(CALL_MANAGED_VAR, __cudaRegisterManagedVar, log_call)      \
    X(CALL_HOST_VAR, __cudaRegisterHostVar, log_call)            \
    X(CALL_UNIFIED_TABLE, __cudaRegisterUnifiedTable, log_call)  \
    X(CALL_TEXTURE, __cudaRegisterTexture, log_call)             \
    X(CALL_SURFACE, __cudaRegisterSurface, log_call)             \
    X(CALL_FAT_BINARY_END, __cudaRegisterFatBinaryEnd, log_call) \
    X(CALL_INIT_MODULE, __cudaInitModule, init_module)           \
    X(CALL_UNREGISTER, __cudaUnregisterFatBinary, unregister_module)

#define DEFINE_HOOK(call, name, work)                                                          \
    static word hook##name(const void *first, word a, word b, word c, word d, word e, word f,  \
                           word g, word h, word i)                                             \
    {                                                                                          \
        struct registration_request request = {first, {call, {a, b, c, d, e, f, g, h, i}}, 0}; \
        loader_exclusively(work, &request);                                                    \
        return request.result;                                                                 \
    }
HOOKS(DEFINE_HOOK)

void *registration_hook(const char *name, enum registration_call *call)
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
