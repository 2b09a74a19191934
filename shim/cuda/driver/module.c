/* Driver calls that load device code and look up its kernels and variables (cuModule* and
 * cuLibrary*). A CUkernel has the same value as its CUfunction, which is valid in every context. */
#include <strings.h>

#include "shim/cuda/driver/common.h"
#include "shim/cuda/jit_options.h"
#include "shim/device/code/library.h"
#include "shim/device/context.h"
#include "shim/device/launch/kernel_attributes.h"

static CUresult load_module(CUmodule *module, struct load_request request,
                            struct jit_options options)
{
    struct device *device;
    struct library *library;
    TRY(driver_device(&device));
    REQUIRE(module);
    request.context = context_current();
    TRY(jit_load(request, options, &library));
    *module = library->module_handle;
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleLoad(CUmodule *module, const char *path)
{
    return load_module(module, (struct load_request){.path = path}, (struct jit_options){0});
}

CUresult drv_cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count,
                                CUjit_option *options, void **values)
{
    return load_module(module, (struct load_request){.code = code},
                       (struct jit_options){count, options, values});
}

CUresult drv_cuModuleLoadData(CUmodule *module, const void *code)
{
    return drv_cuModuleLoadDataEx(module, code, 0, NULL, NULL);
}

CUresult drv_cuModuleUnload(CUmodule module)
{
    struct library *library;
    TRY(library_find_module(module, &library));
    if (!library->context) /* the module belongs to a CUlibrary */
        return CUDA_ERROR_NOT_PERMITTED;
    library_unload(library);
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    const char *asked = getenv("CUDA_MODULE_LOADING");
    REQUIRE(mode);
    *mode = asked && !strcasecmp(asked, "eager") ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    struct library *library;
    void *handle;
    REQUIRE(function && name);
    TRY(library_find_module(module, &library));
    TRY(library_function(library, name, &handle));
    TRY(drv_cuFuncLoad(handle));
    *function = handle;
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    struct library *library;
    REQUIRE(count);
    TRY(library_find_module(module, &library));
    *count = (unsigned)library->kernels.count;
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule module)
{
    struct library *library;
    REQUIRE(functions || !capacity);
    TRY(library_find_module(module, &library));
    library_functions(library, (void **)functions, capacity);
    return CUDA_SUCCESS;
}

CUresult drv_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                                  const char *name)
{
    struct device *device;
    struct library *library;
    TRY(driver_device(&device));
    TRY(library_find_module(module, &library));
    return result_of(
        library_variable(library, device, name, /* managed */ false, (void **)address, size));
}

CUresult drv_cuFuncGetModule(CUmodule *module, CUfunction function)
{
    struct library *library;
    REQUIRE(module);
    TRY(library_of_function(function, &library));
    *module = library->module_handle;
    return CUDA_SUCCESS;
}

/* The CUlibraryOption values are ignored. They are promises about the lifetime of the code, and the
 * code is copied. */
static CUresult load_library(CUlibrary *handle, struct load_request request,
                             struct jit_options options)
{
    struct library *library;
    REQUIRE(handle);
    TRY(jit_load(request, options, &library));
    *handle = library->handle;
    return CUDA_SUCCESS;
}

CUresult drv_cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *options,
                               void **values, unsigned count, CUlibraryOption *library_options,
                               void **library_values UNUSED, unsigned library_option_count)
{
    REQUIRE(library_options || !library_option_count);
    return load_library(library, (struct load_request){.code = code},
                        (struct jit_options){count, options, values});
}

CUresult drv_cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *options,
                                   void **values, unsigned count, CUlibraryOption *library_options,
                                   void **library_values UNUSED, unsigned library_option_count)
{
    REQUIRE(library_options || !library_option_count);
    return load_library(library, (struct load_request){.path = path},
                        (struct jit_options){count, options, values});
}

CUresult drv_cuLibraryUnload(CUlibrary handle)
{
    struct library *library;
    TRY(library_find(handle, &library));
    library_unload(library);
    return CUDA_SUCCESS;
}

CUresult drv_cuLibraryGetModule(CUmodule *module, CUlibrary handle)
{
    struct library *library;
    REQUIRE(module);
    TRY(library_find(handle, &library));
    *module = library->module_handle;
    return CUDA_SUCCESS;
}

CUresult drv_cuLibraryGetKernel(CUkernel *kernel, CUlibrary handle, const char *name)
{
    struct library *library;
    REQUIRE(kernel && name);
    TRY(library_find(handle, &library));
    return result_of(library_function(library, name, (void **)kernel));
}

CUresult drv_cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    CUmodule module;
    TRY(drv_cuLibraryGetModule(&module, library));
    return drv_cuModuleGetFunctionCount(count, module);
}

CUresult drv_cuLibraryEnumerateKernels(CUkernel *kernels, unsigned capacity, CUlibrary library)
{
    CUmodule module;
    TRY(drv_cuLibraryGetModule(&module, library));
    return drv_cuModuleEnumerateFunctions((CUfunction *)kernels, capacity, module);
}

CUresult drv_cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library,
                                const char *name)
{
    CUmodule module;
    TRY(drv_cuLibraryGetModule(&module, library));
    return drv_cuModuleGetGlobal_v2(address, size, module, name);
}

CUresult drv_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary handle,
                                 const char *name)
{
    struct device *device;
    struct library *library;
    TRY(device_current(&device));
    TRY(library_find(handle, &library));
    return result_of(
        library_variable(library, device, name, /* managed */ true, (void **)address, size));
}

/* The device does not have unified function pointers, so no library has such a function. */
CUresult drv_cuLibraryGetUnifiedFunction(void **function, CUlibrary handle, const char *name)
{
    struct library *library;
    REQUIRE(function && name);
    TRY(library_find(handle, &library));
    return CUDA_ERROR_NOT_FOUND;
}

CUresult drv_cuKernelGetLibrary(CUlibrary *handle, CUkernel kernel)
{
    struct library *library;
    REQUIRE(handle);
    TRY(library_of_function(kernel, &library));
    *handle = library->handle;
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult drv_cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    REQUIRE(function);
    TRY(drv_cuFuncLoad((CUfunction)kernel));
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}
