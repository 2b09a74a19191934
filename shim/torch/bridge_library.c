/* The bridge's library is named by a hash of PyTorch's build ids and of the bridge's sources.
 * bridge/build.sh compiles it, under a lock that makes the ranks of one job share one build. */
#include "shim/torch/bridge_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"
#include "engine/jit/cache.h"

/* Finding the files. */

/* For the caller to free. */
static char *folder_of(const char *path)
{
    SCOPED_TEXT copy = xstrdup(path);
    return xstrdup(dirname(copy));
}

/* The folder from which the process has loaded PyTorch's libraries, or NULL. */
static char *find_torch_libraries(void)
{
    void *handle = dlopen(TORCH_CUDA_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *object;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &object) != 0)
        return NULL;
    SCOPED_TEXT path = realpath(object->l_name, NULL);
    return path ? folder_of(path) : NULL;
}

/* They are installed beside the core library. */
static char *find_sources(void)
{
    Dl_info core;
    SCOPED_TEXT path = dladdr((void *)find_sources, &core) ? realpath(core.dli_fname, NULL) : NULL;
    SCOPED_TEXT folder = folder_of(path ?: ".");
    return text_format("%s/torch-bridge", folder);
}

/* Beside the cache of kernels, or else among the temporary files. NULL if neither can be used. */
static char *find_cache(void)
{
    const char *kernels = cache_of_user()->directory, *temporary = getenv("TMPDIR");
    if (kernels) {
        SCOPED_TEXT parent = folder_of(kernels);
        SCOPED_TEXT folder = text_format("%s/torch", parent);
        if (cache_claim_directory(folder))
            return xstrdup(folder);
    }
    SCOPED_TEXT folder = text_format(
        "%s/accel-run-torch-%u", temporary && *temporary == '/' ? temporary : "/tmp", geteuid());
    struct stat status;
    return cache_claim_directory(folder) && lstat(folder, &status) == 0 && S_ISDIR(status.st_mode)
               ? xstrdup(folder)
               : NULL;
}

/* Naming the library. */

static bool describe_build_id(const struct dl_phdr_info *object, FILE *description)
{
    enum { NOTE_ALIGNMENT = 4 };
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const char *at = (const char *)(object->dlpi_addr + segment->p_vaddr);
        const char *end = at + (segment->p_type == PT_NOTE ? segment->p_memsz : 0);
        while (end - at >= (ptrdiff_t)sizeof(ElfW(Nhdr))) {
            const ElfW(Nhdr) *note = (const void *)at;
            const char *contents = at + sizeof *note + align_up(note->n_namesz, NOTE_ALIGNMENT);
            if (note->n_type == NT_GNU_BUILD_ID)
                return fwrite(contents, 1, note->n_descsz, description);
            at = contents + align_up(note->n_descsz, NOTE_ALIGNMENT);
        }
    }
    return false;
}

/* A library with no build id is known by its size and its time of modification. */
static int describe_if_torch(struct dl_phdr_info *object, UNUSED size_t size, void *description)
{
    const char *slash = strrchr(object->dlpi_name, '/');
    struct stat status;
    if (slash &&
        (!strcmp(slash + 1, "libtorch_cpu.so") || !strcmp(slash + 1, TORCH_CUDA_LIBRARY)) &&
        !describe_build_id(object, description) && stat(object->dlpi_name, &status) == 0)
        fprintf(description, "%jd %jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
    return 0;
}

static void describe_sources(const char *sources, FILE *description)
{
    SCOPED_TEXT pattern = text_format("%s/{,*/}*.{h,cpp,sh}", sources);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct mapped_file file;
        if (!file_map(found.gl_pathv[i], &file))
            continue;
        fwrite(file.data, 1, file.size, description);
        file_unmap(&file);
    }
    globfree(&found);
}

static char *name_library(const char *cache, const char *sources)
{
    char *bytes;
    FILE *description = text_open(&bytes);
    dl_iterate_phdr(describe_if_torch, description);
    describe_sources(sources, description);
    size_t size = (size_t)ftell(description);
    fclose(description);
    struct cache_key key = cache_key_of(bytes, size);
    free(bytes);
    return text_format("%s/bridge-%016" PRIx64 "%016" PRIx64 ".so", cache, key.high, key.low);
}

/* Building it. */

/* The compiler runs outside accel-run. */
static bool spawn_and_wait(const char *const *arguments, int output)
{
    VEC(const char *) variables = {0};
    VEC_PUSH(&variables, "ACCEL_DISABLE=1");
    for (char **variable = environ; variable && *variable; variable++)
        VEC_PUSH(&variables, *variable);
    VEC_PUSH(&variables, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child;
    bool started = posix_spawn(&child, arguments[0], &actions, NULL, (char *const *)arguments,
                               (char *const *)variables.items) == 0;
    posix_spawn_file_actions_destroy(&actions);
    VEC_FREE(&variables);
    /* The program may reap the child first, and then it has ended all the same. */
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return started;
}

static bool build(const char *path, const char *sources, const char *libraries, struct diag *diag)
{
    SCOPED_TEXT script = text_format("%s/build.sh", sources);
    SCOPED_FD output = memfd_create("build.sh", MFD_CLOEXEC);
    if (output < 0 ||
        !spawn_and_wait((const char *[]){"/bin/sh", script, path, libraries, NULL}, output))
        return diag_fail(diag, "cannot start %s", script);
    if (access(path, F_OK) == 0)
        return true;
    char reason[sizeof diag->text] = "";
    if (pread(output, reason, sizeof reason - 1, 0) <= 0)
        return diag_fail(diag, "%s did not finish", script);
    return diag_fail(diag, "%.*s", (int)strcspn(reason, "\n"), reason);
}

bool bridge_library_load(struct bridge_library *library, struct diag *diag)
{
    SCOPED_TEXT libraries = find_torch_libraries();
    if (!libraries)
        return diag_fail(diag, "cannot find the folder of %s", TORCH_CUDA_LIBRARY);
    SCOPED_TEXT cache = find_cache();
    if (!cache)
        return diag_fail(diag, "there is no cache folder that only this user can write to; set "
                               "XDG_CACHE_HOME");
    SCOPED_TEXT sources = find_sources();
    SCOPED_TEXT path = name_library(cache, sources);
    if (access(path, F_OK) != 0 && !build(path, sources, libraries, diag))
        return false;

    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct torch_bridge *bridge = handle ? dlsym(handle, TORCH_BRIDGE_SYMBOL) : NULL;
    if (!bridge)
        return diag_fail(diag, "%s; remove that file to have it built again", dlerror());
    *library = (struct bridge_library){bridge, {folder_of(libraries), xstrdup(sources)}};
    return true;
}
