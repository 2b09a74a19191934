/* Starts the compiler with memfds as its standard streams, so that nothing is left on disk and no
 * pipe can fill. */
#include "engine/jit/compiler_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/hidden_child.h"
#include "base/text.h"
#include "engine/ir/serialise.h"

static char *own_compiler;

/* This is done while the library is loaded, since dladdr() takes the dynamic loader's lock, which a
 * thread that waits for compiled code may hold. */
__attribute__((constructor)) static void find_own_compiler(void)
{
    KEEP_ERRNO;
    Dl_info us;
    SCOPED_TEXT library = xstrdup(dladdr(&own_compiler, &us) ? us.dli_fname : "");
    SCOPED_TEXT folder = realpath(dirname(library), NULL);
    own_compiler = text_format("%s/" COMPILER_NAME, folder ?: "");
}

const char *compiler_path(void)
{
    return options()->compiler ?: own_compiler;
}

/* If the host has closed its standard streams, a new descriptor takes their place, and what the
 * host still prints would end up in the code. */
static int create_file(const char *name)
{
    SCOPED_FD lowest = memfd_create(name, MFD_CLOEXEC);
    return lowest < 0 ? -1 : fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Drops whatever the host wrote to the file before it was moved. */
static bool make_empty(int file)
{
    return ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0;
}

static bool write_request(int file, const struct compile_request *request,
                          const struct ir_kernel *kernel)
{
    char *bytes;
    FILE *out = text_open(&bytes);
    fwrite(request, sizeof *request, 1, out);
    ir_write(out, kernel);
    size_t size = (size_t)ftell(out);
    fclose(out);
    bool ok = write_all(file, bytes, size) && lseek(file, 0, SEEK_SET) == 0;
    free(bytes);
    return ok;
}

/* A zero follows the contents, so that they can be used as a string. */
static struct object_code contents_of(int file)
{
    size_t size = (size_t)MAX(lseek(file, 0, SEEK_END), 0);
    char *bytes = xcalloc(size + 1, 1);
    return (struct object_code){bytes, pread(file, bytes, size, 0) == (ssize_t)size ? size : 0};
}

static bool explain_failure(const struct compile_request *request, int status, const char *log,
                            struct diag *diag)
{
    if (status == CHILD_SIGNALLED + SIGPROF)
        return diag_fail(diag, "the compiler did not finish in %u s", request->seconds);
    size_t end = strlen(log) - (strlen(log) > 0);
    const char *newline = memrchr(log, '\n', end), *line = newline ? newline + 1 : log;
    return diag_fail(diag, "the compiler failed with status %d: %.*s", status,
                     (int)(log + end - line), line);
}

bool compiler_run(const struct compile_request *request, const struct ir_kernel *kernel,
                  struct object_code *object, struct diag *diag)
{
    SCOPED_FD input = create_file("kernel");
    SCOPED_FD output = create_file("code");
    SCOPED_FD errors = create_file("log");
    if (!make_empty(input) || !make_empty(output) || !make_empty(errors) ||
        !write_request(input, request, kernel))
        return diag_fail(diag, "the compiler could not be started (%m)");
    int status = hidden_child_run(compiler_path(), (int[]){input, output, errors});
    SCOPED_TEXT log = contents_of(errors).bytes;
    if (request->dumps)
        fputs(log, stderr);
    *object = contents_of(output);
    return (status == 0 && object->size) || explain_failure(request, status, log, diag);
}
