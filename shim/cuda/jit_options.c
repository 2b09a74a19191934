/* Validates the CUjit_option arrays that come with code to load or link, and fills in the logs that
 * they ask for. */
#include "shim/cuda/jit_options.h"

#include <cuda.h>
#include <stdio.h>

#include "shim/device/code/library.h"
#include "shim/device/code/registers.h"
#include "shim/face/refusal.h"

static void **value_of(struct jit_options options, CUjit_option name)
{
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == name)
            return &options.values[i];
    return NULL;
}

enum status jit_options_check(struct jit_options options)
{
    if (options.count && (!options.names || !options.values))
        return STATUS_INVALID_VALUE;
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] >= CU_JIT_NUM_OPTIONS)
            return STATUS_INVALID_VALUE;
    if (value_of(options, CU_JIT_MAX_REGISTERS) || value_of(options, CU_JIT_THREADS_PER_BLOCK))
        registers_note_jit_limit();
    void **bindings = value_of(options, CU_JIT_GLOBAL_SYMBOL_COUNT);
    if (!bindings || !(unsigned)(uintptr_t)*bindings)
        return STATUS_OK;
    return refuse_work(STATUS_NOT_SUPPORTED, "CU_JIT_GLOBAL_SYMBOL_NAMES");
}

/* On entry `*size` is the capacity of the buffer. On return it is the length of the text. */
static void write_log(void *const *buffer, void **size, const char *text)
{
    unsigned capacity = buffer && *buffer && size ? (unsigned)(uintptr_t)*size : 0;
    if (capacity) {
        snprintf(*buffer, capacity, "%s", text);
        *size = (void *)strlen(*buffer);
    }
}

enum status jit_options_write_outputs(struct jit_options options, enum status status,
                                      const struct diag *diag)
{
    write_log(value_of(options, CU_JIT_INFO_LOG_BUFFER),
              value_of(options, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES), "");
    write_log(value_of(options, CU_JIT_ERROR_LOG_BUFFER),
              value_of(options, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES), status ? diag->text : "");
    void **compile_time = value_of(options, CU_JIT_WALL_TIME);
    if (compile_time) /* the float 0: kernels are compiled later, if at all */
        *compile_time = NULL;
    return status;
}

enum status jit_load(struct load_request request, struct jit_options options,
                     struct library **library)
{
    struct diag diag;
    TRY(jit_options_check(options));
    return jit_options_write_outputs(options, library_load(request, library, &diag), &diag);
}
