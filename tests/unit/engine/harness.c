/* The test harness's side of struct program_callbacks: variables and a heap from malloc(), and
 * output collected in strings. */
#include "tests/unit/engine/harness.h"

#include <string.h>

enum { MAX_VARIABLE_BYTES = 64 << 20, STACK_BYTES = 8 << 10, MULTIPROCESSORS = 8 };

static void *place(void *context, const struct variable *variable)
{
    struct harness *harness = context;
    if (variable->size > MAX_VARIABLE_BYTES || variable->alignment > MAX_VARIABLE_BYTES)
        return NULL;

    void *storage;
    if (posix_memalign(&storage, MAX(variable->alignment, sizeof(void *)), MAX(variable->size, 1)))
        return NULL;
    VEC_PUSH(&harness->variables, storage);
    return memset(storage, 0, variable->size);
}

static void collect(struct harness *harness, struct text *output, const char *text, size_t length)
{
    pthread_mutex_lock(&harness->output_lock);
    text_add(output, "%.*s", (int)length, text);
    pthread_mutex_unlock(&harness->output_lock);
}

static void print(void *context, const char *text, size_t length)
{
    struct harness *harness = context;
    collect(harness, &harness->printed, text, length);
}

static void print_assertion(void *context, const char *text, size_t length)
{
    struct harness *harness = context;
    collect(harness, &harness->assertions, text, length);
}

static void *heap_alloc(UNUSED void *context, size_t size)
{
    return malloc(size);
}

static void heap_free(UNUSED void *context, void *memory)
{
    free(memory);
}

static const struct external_function *find_function(void *context, const char *name)
{
    const struct external_function *external = ((struct harness *)context)->external;
    return external && strcmp(name, external->name) == 0 ? external : NULL;
}

bool harness_link(struct harness *harness, const struct ptx_text *units, size_t unit_count)
{
    pthread_mutex_init(&harness->output_lock, NULL);
    harness->host = (struct program_callbacks){
        .context = harness,
        .place = place,
        .find_function = find_function,
        .print = print,
        .print_assertion = print_assertion,
        .heap_alloc = heap_alloc,
        .heap_free = heap_free,
    };
    harness->program = program_create(units, unit_count, &harness->host, &harness->diag);
    return harness->program != NULL;
}

bool harness_load(struct harness *harness, const char *text)
{
    harness->only_unit = (struct ptx_text){.name = "test.ptx", .text = text};
    return harness_link(harness, &harness->only_unit, 1);
}

enum lookup harness_find(struct harness *harness, const char *kernel_name)
{
    harness->fault.kind = FAULT_NONE;
    enum lookup lookup =
        program_kernel(harness->program, kernel_name, &harness->kernel, &harness->diag);
    if (lookup == LOOKUP_ABSENT)
        diag_fail(&harness->diag, "no kernel is named %s", kernel_name);
    return lookup;
}

bool harness_launch(struct harness *harness, struct extent grid, struct extent block,
                    const void *params)
{
    struct launch launch = {
        .grid = grid,
        .block = block,
        .cluster = harness->cluster,
        .params = params,
        .dynamic_shared_bytes = harness->dynamic_shared_bytes,
        .stack_bytes = STACK_BYTES,
        .multiprocessors = MULTIPROCESSORS,
        .resident_blocks = MULTIPROCESSORS,
        .reaches_host = true,
    };
    harness->fault.kind = FAULT_NONE;
    return kernel_launch(harness->kernel, &launch, &harness->fault);
}

bool harness_run(struct harness *harness, const char *kernel_name, struct extent grid,
                 struct extent block, void *data)
{
    return harness_find(harness, kernel_name) == LOOKUP_FOUND &&
           harness_launch(harness, grid, block, &data);
}

void *harness_variable(struct harness *harness, const char *name)
{
    const struct variable *variable;
    enum lookup lookup = program_variable(harness->program, name, &variable, &harness->diag);
    return lookup == LOOKUP_FOUND ? variable->address : NULL;
}

const char *harness_error(const struct harness *harness)
{
    return harness->fault.kind != FAULT_NONE ? harness->fault.description : harness->diag.text;
}

void harness_free(struct harness *harness)
{
    if (harness->program)
        program_destroy(harness->program);
    VEC_EACH (storage, &harness->variables)
        free(*storage);
    VEC_FREE(&harness->variables);
    text_free(&harness->printed);
    text_free(&harness->assertions);
    *harness = (struct harness){0};
}
