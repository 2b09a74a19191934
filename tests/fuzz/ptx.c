/* A fuzz target for the PTX parser, every pass, and the translation for the interpreter. No kernel
 * is run. */
#include "base/run/options.h"
#include "base/vec.h"
#include "engine/engine.h"
#include "tests/fuzz/fuzz.h"

static VEC(void *) variables;

static void *place(UNUSED void *context, const struct variable *variable)
{
    enum { DEVICE_BYTES = 1 << 20 };
    return variable->size <= DEVICE_BYTES ? *VEC_PUSH(&variables, xcalloc(variable->size, 1))
                                          : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of_input(data, size);
    struct program_callbacks host = {.checks = size % 2 ? ALL_CHECKS : 0, .place = place};
    struct diag diag;
    struct program *program =
        program_create(&(struct ptx_text){.name = "fuzz.ptx", .text = text}, 1, &host, &diag);
    for (size_t i = 0; program && i < program_kernel_count(program); i++)
        program_kernel(program, program_kernel_name(program, i), &(struct kernel *){0}, &diag);
    program_destroy(program);
    while (variables.count)
        free(VEC_POP(&variables));
    free(text);
    return 0;
}
