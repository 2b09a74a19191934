/* The __cudaRegister* calls, by which a program's constructors register its fatbins, kernels and
 * variables, and the index that finds a kernel or a variable from its host address. */
#include "base/names.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/handle.h"
#include "shim/device/memory/memory.h"
#include "shim/torch/torch.h"

struct symbol {
    const void *host_address;
    struct module *module;
    const char *name;
    const void *function; /* NULL for a variable */
};

struct registration {
    struct module *module;
    VEC(struct symbol) symbols;
    const void *torch_fatbin; /* the wrapper, if it is PyTorch's and the bridge may be needed */
};

static struct mutex lock = MUTEX(LOCK_LEAF);
static VEC(struct registration *) registrations;

/* The index of symbols, keyed by the bytes of the host address. The first lookup after a change
 * builds it, so that registering, which PyTorch does 35,000 times before main, only appends. */
static struct names by_address;
static size_t indexed_registrations;

static struct slice key_of(const void *const *address)
{
    return (struct slice){(const char *)address, sizeof *address};
}

static void drop_index(void)
{
    names_free(&by_address);
    by_address = (struct names){0};
    indexed_registrations = 0;
}

static void extend_index(void)
{
    while (indexed_registrations < registrations.count) {
        struct registration *registration = registrations.items[indexed_registrations++];
        /* A template's stub is registered by every file that uses it. Any of those registrations
         * will do. */
        VEC_EACH (symbol, &registration->symbols)
            if (!names_get(&by_address, key_of(&symbol->host_address)))
                names_set(&by_address, key_of(&symbol->host_address), symbol);
    }
}

static bool find_symbol(const void *host_address, struct symbol *found)
{
    HOLD(&lock);
    extend_index();
    const struct symbol *symbol = names_get(&by_address, key_of(&host_address));
    if (symbol)
        *found = *symbol;
    return symbol;
}

static void add_symbol(struct registration *registration, struct symbol symbol)
{
    HOLD(&lock);
    /* The index points into each registration's array of symbols. This array may already be
     * indexed, and may move as it grows. */
    if (indexed_registrations == registrations.count || registration != VEC_LAST(&registrations))
        drop_index();
    symbol.module = registration->module;
    VEC_PUSH(&registration->symbols, symbol);
}

cudaError_t registry_function(const void *stub, const void **handle)
{
    struct symbol symbol;
    TRY(devices_start());
    *handle = stub;
    if (handle_lookup(HANDLE_FUNCTION, stub))
        return cudaSuccess;
    if (!find_symbol(stub, &symbol) || !symbol.function)
        return cudaErrorInvalidDeviceFunction;
    *handle = symbol.function;
    return cudaSuccess;
}

/* A managed variable has no shadow: the program passes the variable's own address. */
static cudaError_t find_managed_variable(const void *address, struct variable *variable)
{
    struct allocation allocation;
    if (memory_locate(address, 1, &allocation) != PLACE_ALLOCATED ||
        allocation.kind != MEMORY_MANAGED || allocation.owner != OWNER_DEVICE)
        return cudaErrorInvalidSymbol;
    *variable = (struct variable){
        .address = (void *)address,
        .size = allocation.size - ((uintptr_t)address - (uintptr_t)allocation.start),
        .managed = true,
    };
    return cudaSuccess;
}

cudaError_t registry_variable(const void *shadow, struct variable *variable)
{
    struct device *device;
    struct symbol symbol;
    TRY(device_enter(&device));
    if (!find_symbol(shadow, &symbol) || symbol.function)
        return find_managed_variable(shadow, variable);
    enum status status = module_variable(symbol.module, device, symbol.name, variable);
    return status == STATUS_NOT_FOUND ? cudaErrorInvalidSymbol : result_of(status);
}

/* Returns NULL in the forked child of a process that had used CUDA. Registration does nothing
 * there. */
static struct registration *registration_of(void **handle)
{
    return devices_lost_in_fork() ? NULL : (struct registration *)handle;
}

void **rt___cudaRegisterFatBinary(void *wrapper)
{
    if (devices_lost_in_fork())
        return NULL;
    struct registration *registration = xcalloc(1, sizeof *registration);
    registration->module = module_create(wrapper);
    registration->torch_fatbin = torch_add_fatbin(wrapper) ? wrapper : NULL;
    HOLD(&lock);
    VEC_PUSH(&registrations, registration);
    return (void **)registration;
}

void rt___cudaRegisterFatBinaryEnd(void **handle UNUSED)
{
    /* Nothing is left to do, since each symbol took effect when it was registered. */
}

static void remove_registration(const struct registration *registration)
{
    HOLD(&lock);
    drop_index();
    VEC_REMOVE(&registrations, registration);
}

void rt___cudaUnregisterFatBinary(void **handle)
{
    struct registration *registration = registration_of(handle);
    if (!registration)
        return;
    remove_registration(registration);
    if (registration->torch_fatbin)
        torch_remove_fatbin(registration->torch_fatbin);
    module_destroy(registration->module);
    VEC_FREE(&registration->symbols);
    free(registration);
}

void rt___cudaRegisterFunction(void **handle, const char *host_function,
                               char *device_function UNUSED, const char *name,
                               int thread_limit UNUSED, uint3 *thread UNUSED, uint3 *block UNUSED,
                               dim3 *block_size UNUSED, dim3 *grid_size UNUSED,
                               int *warp_size UNUSED)
{
    struct registration *registration = registration_of(handle);
    if (!registration)
        return;
    struct module *substitute = registration->torch_fatbin
                                    ? torch_substitute_module(registration->torch_fatbin, name)
                                    : NULL;
    const void *function =
        module_add_function(substitute ?: registration->module, name, host_function);
    add_symbol(registration, (struct symbol){.host_address = host_function, .function = function});
}

void rt___cudaRegisterVar(void **handle, char *host_variable, char *device_address UNUSED,
                          const char *name, int external UNUSED, size_t size UNUSED,
                          int constant UNUSED, int global UNUSED)
{
    struct registration *registration = registration_of(handle);
    if (registration)
        add_symbol(registration, (struct symbol){.host_address = host_variable, .name = name});
}

void rt___cudaRegisterManagedVar(void **handle, void **host_pointer, char *device_address UNUSED,
                                 const char *name, int external UNUSED, size_t size UNUSED,
                                 int constant UNUSED, int global UNUSED)
{
    struct registration *registration = registration_of(handle);
    if (registration)
        module_add_managed(registration->module, name, host_pointer);
}

/* Host code calls this before it touches a managed variable, until the answer is true. */
char rt___cudaInitModule(void **handle)
{
    struct registration *registration = registration_of(handle);
    struct device *device;
    return registration && device_current(&device) == STATUS_OK &&
           module_bind_managed(registration->module, device) == STATUS_OK;
}
