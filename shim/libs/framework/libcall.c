/* Implements the builder of library calls. A call with a workspace is submitted inside an outer
 * routine, which declares the use of the workspace and then runs the face's routine. */
#include "shim/libs/framework/libcall.h"

#include <stdlib.h>

#include "base/alloc.h"

void libcall_refuse(struct libcall *call, const char *what)
{
    if (!call->status)
        call->status =
            library_error(call->codes, refuse_work(call->codes->not_supported, "%s", what), what);
}

void *libcall_find(struct libcall *call, const struct handle_type *type, const void *handle)
{
    void *object = typed_handle_find(type, handle);
    if (!object && !call->status)
        call->status =
            library_error(call->codes, call->codes->invalid_handle, "a handle is not live");
    return object;
}

struct scalar libcall_scalar(struct libcall *call, enum element type, const void *pointer)
{
    struct scalar scalar = {.type = type};
    if (!call->status)
        libcall_require(call, scalar_take(&scalar, type, pointer, call->scalars_on_device));
    return scalar;
}

void *libcall_host_result(struct libcall *call, void *destination, size_t size)
{
    call->result_destination = destination;
    call->result_size = size;
    return &call->result;
}

/* The arguments of the outer routine. */
struct routine_with_workspace {
    struct routine inner; /* its `arguments` are not used, since a graph moves the copy below */
    struct workspace workspace;
    _Alignas(max_align_t) char arguments[];
};

static void run_with_workspace(const void *arguments)
{
    const struct routine_with_workspace *outer = arguments;
    workspace_use(outer->inner.name, outer->workspace);
    outer->inner.run(outer->arguments);
}

static void retain_inner(const void *arguments)
{
    const struct routine_with_workspace *outer = arguments;
    outer->inner.retain(outer->arguments);
}

static void release_inner(const void *arguments)
{
    const struct routine_with_workspace *outer = arguments;
    outer->inner.release(outer->arguments);
}

static enum status submit_to_stream(const struct libcall *call, const struct routine *routine)
{
    return call->waits || call->result_destination ? routine_submit_and_wait(call->stream, routine)
                                                   : routine_submit(call->stream, routine);
}

static enum status submit_with_workspace(const struct libcall *call, const struct routine *inner)
{
    struct routine outer = *inner;
    outer.size = sizeof(struct routine_with_workspace) + inner->size;
    struct routine_with_workspace *arguments = xcalloc(1, outer.size);
    *arguments = (struct routine_with_workspace){*inner, call->workspace};
    memcpy(arguments->arguments, inner->arguments, inner->size);
    outer.arguments = arguments;
    outer.run = run_with_workspace;
    outer.retain = inner->retain ? retain_inner : NULL;
    outer.release = inner->release ? release_inner : NULL;
    enum status status = submit_to_stream(call, &outer);
    free(arguments);
    return status;
}

int libcall_submit_routine(struct libcall *call, const struct routine *routine)
{
    if (!call->status && call->load_backend && !call->load_backend())
        call->status = call->codes->backend_missing;
    if (call->status)
        return call->status;

    bool has_workspace = call->workspace.needed || call->workspace.stated;
    call->status = library_code_of(call->codes, has_workspace ? submit_with_workspace(call, routine)
                                                              : submit_to_stream(call, routine));
    if (!call->status && call->result_destination)
        memcpy(call->result_destination, &call->result, call->result_size);
    return call->status;
}

int libcall_submit(struct libcall *call, void (*run)(const void *arguments), const void *arguments,
                   size_t size)
{
    const struct routine routine = {
        .name = call->name, .run = run, .arguments = arguments, .size = size};
    return libcall_submit_routine(call, &routine);
}
