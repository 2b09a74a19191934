/* Checks an executable for static linking and for setuid, and searches its machine code for
 * exit_group system calls that bypass the C library. */
#include "interpose/detect/executable.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "arch/machine_code.h"
#include "base/file.h"

typedef const unsigned char *code_search(const unsigned char *code, size_t size);

static const unsigned char *search_code(const struct elf *elf, code_search *search)
{
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + elf->segment_count; s++) {
        const unsigned char *code =
            s->p_type == PT_LOAD && s->p_flags & PF_X ? elf_at(elf, s->p_vaddr, s->p_filesz) : NULL;
        const unsigned char *found = code ? search(code, s->p_filesz) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const unsigned char *executable_cgo_exit(const struct elf *elf)
{
    return elf_exports(elf, "_cgo_topofstack") ? search_code(elf, arch_find_go_exit) : NULL;
}

/* Every run waits for this search, so it covers only the start of a large program. A false match
 * costs only a supervisor. */
static const unsigned char *find_any_exit(const unsigned char *code, size_t size)
{
    enum { MAX_SEARCHED = 8 << 20 };
    return arch_find_exit_group(code, MIN(size, MAX_SEARCHED));
}

static const char *obstacle_of_privilege(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid";
    if ((status.st_mode & S_ISGID) && status.st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static struct executable_info examine_elf(const char *path, const struct elf *elf)
{
    bool is_the_loader = elf_dynamic_string(elf, DT_SONAME, 0);
    bool has_loader = elf_segment(elf, PT_INTERP);
    struct executable_info program = {
        .obstacle =
            has_loader || is_the_loader ? obstacle_of_privilege(path) : "is statically linked",
        .has_kernels = elf_section_named(elf, ".nv_fatbin"),
    };
    program.needs_supervisor = program.obstacle || (has_loader && !executable_cgo_exit(elf) &&
                                                    search_code(elf, find_any_exit));
    return program;
}

enum { MAX_SHEBANG = 256 };

static bool read_interpreter(const struct mapped_file *file, char *interpreter)
{
    char line[MAX_SHEBANG] = {0};
    memcpy(line, file->data, MIN(file->size, sizeof line - 1));
    if (!starts_with(line, "#!"))
        return false;
    const char *name = line + 2 + strspn(line + 2, " \t");
    *(char *)mempcpy(interpreter, name, strcspn(name, " \t\n")) = '\0';
    return true;
}

struct executable_info executable_examine(const char *path)
{
    KEEP_ERRNO;
    struct executable_info program = {0};
    char interpreter[MAX_SHEBANG];
    struct mapped_file file;
    if (!file_map(path, &file))
        return program;
    if (read_interpreter(&file, interpreter)) {
        file_unmap(&file);
        if (!file_map(path = interpreter, &file))
            return program;
    }
    struct elf elf;
    struct diag diag;
    if (elf_open(&elf, file.data, file.size, &diag))
        program = examine_elf(path, &elf);
    file_unmap(&file);
    return program;
}

static bool is_runnable(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *executable_locate(const char *name, char *buffer, size_t size)
{
    KEEP_ERRNO;
    if (!buffer || strchr(name, '/'))
        return is_runnable(name) ? name : NULL;
    for (const char *next = getenv("PATH") ?: "/bin:/usr/bin";; next++) {
        int length = (int)strcspn(next, ":");
        snprintf(buffer, size, "%.*s%s/%s", length, next, length ? "" : ".", name);
        if (is_runnable(buffer))
            return buffer;
        if (!*(next += length))
            return NULL;
    }
}
