/* Searches PATH, the usual toolkit directories, ld.so.cache and the loader's run paths for
 * files. */
#include "interpose/detect/search_paths.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <link.h>
#include <sys/stat.h>

#include "arch/host.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

char *path_beside_us(const char *name)
{
    /* Resolved once, because the loader's name for us may be relative. */
    static char *directory;
    if (!directory) {
        Dl_info symbol;
        struct link_map *object = NULL;
        dladdr1(path_beside_us, &symbol, (void **)&object, RTLD_DL_LINKMAP);
        char *self = realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
        directory = self ? dirname(self) : "";
    }
    return text_format("%s/%s", directory, name);
}

static bool visit_in(const char *directory, const char *name, path_visitor *visit, void *context)
{
    SCOPED_TEXT path = text_format("%s/%s", *directory ? directory : ".", name);
    return access(path, F_OK) == 0 && visit(path, context);
}

bool paths_in_list(const char *list, const char *name, path_visitor *visit, void *context)
{
    while (list) {
        SCOPED_TEXT directory = text_next_part(&list, ':');
        if (visit_in(directory, name, visit, context))
            return true;
    }
    return false;
}

static bool keep_if_executable(const char *path, void *context)
{
    struct stat status;
    if (access(path, X_OK) != 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *(char **)context = xstrdup(path);
    return true;
}

char *path_of_command(const char *name)
{
    const char *list = secure_getenv("PATH");
    char *path = NULL;
    paths_in_list(list ? list : "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                  name, keep_if_executable, &path);
    return path;
}

static bool visit_toolkit(const char *root, const char *library, path_visitor *visit, void *context)
{
    static const char *const folders[] = {"lib64", "lib", ("targets/" ARCH_CUDA_TARGET "/lib"),
                                          ("lib/" ARCH_MULTIARCH)};
    for (size_t i = 0; root && *root && i < COUNT_OF(folders); i++) {
        SCOPED_TEXT directory = text_format("%s/%s", root, folders[i]);
        if (visit_in(directory, library, visit, context))
            return true;
    }
    return false;
}

bool paths_in_toolkits(const char *library, path_visitor *visit, void *context)
{
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (visit_toolkit(secure_getenv(variables[i]), library, visit, context))
            return true;

    SCOPED_TEXT command = path_of_command("nvcc");
    SCOPED_TEXT nvcc = command ? realpath(command, NULL) : NULL;
    if (nvcc && visit_toolkit(dirname(dirname(nvcc)), library, visit, context))
        return true;

    glob_t roots = {0};
    glob("{/usr/local/cuda*,/opt/cuda*,/usr}", GLOB_BRACE, NULL, &roots);
    bool found = false;
    for (size_t i = 0; !found && i < roots.gl_pathc; i++)
        found = visit_toolkit(roots.gl_pathv[i], library, visit, context);
    globfree(&roots);
    return found;
}

/* Every format of ld.so.cache holds whole paths as C strings, so it is searched without being
 * parsed. */
bool paths_in_loader_cache(const char *soname, path_visitor *visit, void *context)
{
    struct mapped_file cache;
    if (!file_map("/etc/ld.so.cache", &cache))
        return false;
    SCOPED_TEXT ending = text_format("/%s", soname);
    const char *start = (const char *)cache.data, *end = start + cache.size;
    bool found = false;
    for (const char *at = start;
         !found && (at = memmem(at, (size_t)(end - at), ending, strlen(ending) + 1)); at++) {
        const char *before = memrchr(start, '\0', (size_t)(at - start));
        found = before && access(before + 1, F_OK) == 0 && visit(before + 1, context);
    }
    file_unmap(&cache);
    return found;
}

/* Searches the RPATH, LD_LIBRARY_PATH, RUNPATH and system directories of one object. */
static bool search_as(struct link_map *object, const char *soname, path_visitor *visit,
                      void *context)
{
    Dl_serinfo size;
    if (dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0)
        return false;
    Dl_serinfo *search = memcpy(xcalloc(MAX(size.dls_size, sizeof size), 1), &size, sizeof size);
    const Dl_serpath *directories = search->dls_serpath;
    unsigned count = dlinfo(object, RTLD_DI_SERINFO, search) == 0 ? search->dls_cnt : 0;
    bool found = false;
    for (unsigned i = 0; !found && i < count; i++)
        found = paths_in_list(directories[i].dls_name, soname, visit, context);
    free(search);
    return found;
}

bool paths_as_loader(const char *soname, path_visitor *visit, void *context)
{
    for (struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (search_as(object, soname, visit, context))
            return true;
    return paths_in_loader_cache(soname, visit, context);
}
