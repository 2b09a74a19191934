#include "shim/libs/cublas/vector_op.h"

#include <stdlib.h>

#include "shim/libs/backend/parallel.h"

enum { CHUNK_BYTES = 16 << 10 };

struct pass {
    const struct sweep *sweep;
    enum element type;
    int64_t chunk_length;
    void *firsts[2];
    number scalars[ROTM_PARAMETERS];
    struct partial *partials;
};

static void run_chunk(const void *context, size_t index)
{
    const struct pass *pass = context;
    const struct sweep *sweep = pass->sweep;
    int64_t first = (int64_t)index * pass->chunk_length;
    int n = (int)MIN(sweep->n - first, pass->chunk_length);

    struct any_element buffers[2][CHUNK_BYTES / sizeof(struct any_element)];
    void *stored[2] = {0}, *dense[2] = {0};
    for (unsigned i = 0; i < sweep->vector_count; i++) {
        const struct vector *vector = &sweep->vectors[i];
        stored[i] = element_at(vector->type, pass->firsts[i], first * vector->step);
        dense[i] = vector->type == pass->type && vector->step == 1 ? stored[i] : buffers[i];
        if (dense[i] != stored[i] && vector->access != ACCESS_WRITE)
            elements_convert_strided(dense[i], pass->type, 1, stored[i], vector->type, vector->step,
                                     n);
    }
    struct partial partial =
        sweep->work(&(struct chunk){pass->type, n, dense[0], dense[1], pass->scalars});
    for (unsigned i = 0; i < sweep->vector_count; i++) {
        const struct vector *vector = &sweep->vectors[i];
        if (dense[i] != stored[i] && vector->access != ACCESS_READ)
            elements_convert_strided(stored[i], vector->type, vector->step, dense[i], pass->type, 1,
                                     n);
    }
    if (pass->partials)
        pass->partials[index] = (struct partial){partial.value, first + partial.place};
}

static size_t result_size(const struct sweep *sweep)
{
    return sweep->place_size ?: element_size(sweep->result_type);
}

static void run_sweep(const void *arguments)
{
    const struct sweep *sweep = arguments;
    enum element stored = sweep->vectors[0].type;
    struct pass pass = {.sweep = sweep, .type = sweep->as_stored ? stored : element_native(stored)};
    workspace_use(sweep->name, sweep->workspace);
    pass.chunk_length = CHUNK_BYTES / element_size(pass.type);
    for (unsigned i = 0; i < sweep->scalar_count; i++)
        pass.scalars[i] = scalar_value(&sweep->scalars[i]);
    for (unsigned i = 0; i < sweep->vector_count; i++) {
        struct vector vector = sweep->vectors[i];
        struct matrix row = single(vector.start, vector.type, labs(vector.step));
        row = matrix_reach(row, 1, sweep->n, 1, vector.access);
        pass.firsts[i] = matrix_from(row, 0, vector.step < 0 ? sweep->n - 1 : 0).start;
    }
    size_t chunks = sweep->n / pass.chunk_length + (sweep->n % pass.chunk_length != 0);
    if (sweep->combine)
        pass.partials = routine_scratch(chunks, sizeof *pass.partials);
    parallel_for(chunks, CHUNK_BYTES / 16. * sweep->vector_count, run_chunk, &pass);
    if (!sweep->combine)
        return;

    struct partial total = chunks ? pass.partials[0] : (struct partial){0};
    for (size_t i = 1; i < chunks; i++)
        sweep->combine(&total, pass.partials[i]);
    void *result =
        sweep->result_on_host ? sweep->result : routine_writes(sweep->result, result_size(sweep));
    if (sweep->place_size)
        memcpy(result, &total.place, sweep->place_size);
    else
        element_put(sweep->result_type, result, total.value);
}

cublasStatus_t sweep_submit(const char *name, const struct caller *caller, struct sweep *sweep)
{
    sweep->n = MAX(sweep->n, 0);
    if (!sweep->combine && !sweep->n)
        return CUBLAS_STATUS_SUCCESS;
    REQUIRE(!sweep->combine || sweep->result);
    sweep->result_on_host = sweep->combine && !caller->scalars_on_device;
    sweep->name = name;
    if (sweep->combine)
        sweep->workspace = workspace_of(caller, 0);
    if (!sweep->result_on_host)
        return SUBMIT(*caller, name, run_sweep, *sweep);

    /* The caller's own thread stores the result, and so is the one that a bad pointer stops. */
    struct any_element result;
    void *destination = sweep->result;
    sweep->result = &result;
    TRY(submit_routine(caller->stream, ROUTINE(name, run_sweep, *sweep), true));
    memcpy(destination, &result, result_size(sweep));
    return CUBLAS_STATUS_SUCCESS;
}
