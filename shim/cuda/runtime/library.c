/* Runtime calls on device code that the program loads itself (cudaLibrary*), and the calls that
 * give access to the driver API, such as cudaGetDriverEntryPoint. */
#include "shim/device/code/library.h"

#include "shim/cuda/driver_symbols.h"
#include "shim/cuda/jit_options.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/launch/kernel_attributes.h"

static cudaError_t load(cudaLibrary_t *handle, struct load_request request,
                        struct jit_options options)
{
    struct library *library;
    REQUIRE(handle);
    TRY(jit_load(request, options, &library));
    *handle = library->handle;
    return cudaSuccess;
}

cudaError_t rt_cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                   enum cudaJitOption *options, void **values, unsigned count,
                                   enum cudaLibraryOption *library_options,
                                   void **library_values UNUSED, unsigned library_option_count)
{
    REQUIRE(library_options || !library_option_count);
    return load(library, (struct load_request){.code = code},
                (struct jit_options){count, options, values});
}

cudaError_t rt_cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path,
                                       enum cudaJitOption *options, void **values, unsigned count,
                                       enum cudaLibraryOption *library_options,
                                       void **library_values UNUSED, unsigned library_option_count)
{
    REQUIRE(library_options || !library_option_count);
    return load(library, (struct load_request){.path = path},
                (struct jit_options){count, options, values});
}

cudaError_t rt_cudaLibraryUnload(cudaLibrary_t handle)
{
    struct library *library;
    TRY(library_find(handle, &library));
    library_unload(library);
    return cudaSuccess;
}

cudaError_t rt_cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t handle, const char *name)
{
    struct library *library;
    REQUIRE(kernel && name);
    TRY(library_find(handle, &library));
    return result_of(library_function(library, name, (void **)kernel));
}

cudaError_t rt_cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t handle)
{
    struct library *library;
    REQUIRE(count);
    TRY(library_find(handle, &library));
    *count = (unsigned)library->kernels.count;
    return cudaSuccess;
}

cudaError_t rt_cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned capacity,
                                           cudaLibrary_t handle)
{
    struct library *library;
    REQUIRE(kernels || !capacity);
    TRY(library_find(handle, &library));
    library_functions(library, (void **)kernels, capacity);
    return cudaSuccess;
}

static cudaError_t find_variable(void **address, size_t *size, cudaLibrary_t handle,
                                 const char *name, bool managed_only)
{
    struct device *device;
    struct library *library;
    TRY(device_enter(&device));
    TRY(library_find(handle, &library));
    return result_of(library_variable(library, device, name, managed_only, address, size));
}

cudaError_t rt_cudaLibraryGetGlobal(void **address, size_t *size, cudaLibrary_t library,
                                    const char *name)
{
    return find_variable(address, size, library, name, false);
}

cudaError_t rt_cudaLibraryGetManaged(void **address, size_t *size, cudaLibrary_t library,
                                     const char *name)
{
    return find_variable(address, size, library, name, true);
}

/* The device does not have unified function pointers, so no library has such a function. */
cudaError_t rt_cudaLibraryGetUnifiedFunction(void **function, cudaLibrary_t handle,
                                             const char *name)
{
    struct library *library;
    REQUIRE(function && name);
    TRY(library_find(handle, &library));
    return cudaErrorSymbolNotFound;
}

cudaError_t rt_cudaKernelSetAttributeForDevice(cudaKernel_t stub, enum cudaFuncAttribute attribute,
                                               int value, int ordinal)
{
    SCOPED_KERNEL kernel = NULL;
    struct device *device;
    const void *function;
    TRY(device_get(ordinal, &device));
    TRY(registry_function(stub, &function));
    TRY(function_acquire(function, device, &kernel));
    return result_of(kernel_set_attribute(kernel, (enum kernel_attribute)attribute, value));
}

cudaError_t rt_cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub)
{
    struct device *device;
    REQUIRE(function);
    TRY(device_enter(&device));
    return registry_function(stub, (const void **)function);
}

cudaError_t rt_cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                                unsigned long long flags,
                                                enum cudaDriverEntryPointQueryResult *outcome)
{
    /* The driver function that is returned needs the devices started. If they cannot start, that
     * function reports the failure. */
    devices_start();
    return result_of(driver_symbol_find(name, function, version, flags, outcome));
}

cudaError_t rt_cudaGetDriverEntryPoint(unsigned own_version, const char *name, void **function,
                                       unsigned long long flags,
                                       enum cudaDriverEntryPointQueryResult *outcome)
{
    return rt_cudaGetDriverEntryPointByVersion(name, function, own_version ?: CUDART_VERSION, flags,
                                               outcome);
}
