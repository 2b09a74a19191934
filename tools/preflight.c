/* accel-preflight PROGRAM: the accel-run script runs this first, for what a shell cannot do. It
 * checks the options and the program, creates the run's record, and prints shell commands for the
 * script to evaluate. */
#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/run/options.h"
#include "base/run/quirks.h"
#include "base/run/suppressions.h"
#include "base/text.h"
#include "interpose/detect/elf_reader.h"
#include "interpose/detect/executable.h"
#include "interpose/detect/search_paths.h"
#include "tools/new_run.h"

/* The exit statuses, on which scripts/accel-run acts. */
enum { GO = 0, STEP_ASIDE = 3, FAILED = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };

/* The driver is tried in this process, since a program that had initialised it could no longer
 * fork. */
static bool has_working_gpu(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (driver && dlsym(driver, "accel_private_stand_in")) /* an outer accel-run's libcuda */
        return false;
    int (*init)(unsigned flags) = driver ? dlsym(driver, "cuInit") : NULL;
    int (*get_count)(int *count) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    return init && get_count && init(0) == 0 && get_count(&count) == 0 && count > 0;
}

/* An old report is deleted now, so that a run which is killed does not seem to have written one. */
static bool prepare_report(const char *option, const char *path)
{
    if (!path)
        return true;
    struct stat status;
    SCOPED_TEXT copy = xstrdup(path);
    bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        errno = EISDIR;
    else if (in_place ||
             (access(dirname(copy), W_OK) == 0 && (unlink(path) == 0 || errno == ENOENT)))
        return true;
    log_message("%s: cannot write %s: %m", option, path);
    return false;
}

static bool keep_first(const char *path, void *found)
{
    *(char **)found = xstrdup(path);
    return true;
}

/* The file that the shell will try to run, for the caller to free, or NULL if there is none. */
static char *locate(const char *program)
{
    if (strchr(program, '/'))
        return xstrdup(program);
    char *path = path_of_command(program);
    if (!path && *program)
        paths_in_list(getenv("PATH"), program, keep_first, &path);
    return path;
}

static int check_runnable(const char *program, const char *path, struct stat *status)
{
    if (!path && *program && access(program, X_OK) == 0) {
        log_message("%s: not found on PATH; did you mean ./%s?", program, program);
        return NOT_FOUND;
    }
    if (!path)
        errno = ENOENT;
    else if (stat(path, status) == 0 && S_ISDIR(status->st_mode))
        errno = EISDIR;
    else if (access(path, X_OK) == 0)
        return GO;
    log_message("%s: %m", program);
    return errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

static void warn_of_damage(const char *path)
{
    struct mapped_file file = {0};
    struct elf elf;
    struct diag diag;
    if (file_map(path, &file) && file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0 &&
        !elf_open(&elf, file.data, file.size, &diag))
        log_message("%s: %s", path, diag.text);
    file_unmap(&file);
}

/* A program into which nothing can be preloaded may only be a launcher of others, so it is refused
 * only if it holds kernels. */
static bool check_preloadable(const char *path, const struct stat *status,
                              struct executable_info program)
{
    warn_of_damage(path);
    if (program.obstacle)
        log_message("%s %s, so nothing can be preloaded into it and %s", path, program.obstacle,
                    program.has_kernels ? "its kernels cannot be run"
                                        : "any CUDA in it is not emulated");
    else if (status->st_mode & (S_ISUID | S_ISGID))
        log_message("%s is setuid or setgid: it can be preloaded into only when its owner runs it",
                    path);
    return !program.obstacle || !program.has_kernels;
}

static void print_quoted(const char *text)
{
    putchar('\'');
    for (const char *c = text; *c; c++)
        *c == '\'' ? fputs("'\\''", stdout) : putchar(*c);
    putchar('\'');
}

static bool is_shell_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c != '_' && !(c == name ? isalpha : isalnum)((unsigned char)*c))
            return false;
    return true;
}

/* Some shells drop the variables whose names they could not use themselves, such as bash's exported
 * functions. This prints a command that runs the program through env(1) to put them back. */
static void print_lost_variables(void)
{
    SCOPED_TEXT path =
        text_format("/proc/%d/environ", getppid()); /* the accel-run script's initial one */
    FILE *file = fopen(path, "r");
    char *entry = NULL;
    bool has_lost = false;
    for (size_t capacity = 0; file && getdelim(&entry, &capacity, '\0', file) > 0;) {
        SCOPED_TEXT name = text_format("%.*s", (int)strcspn(entry, "="), entry);
        if (!*name || *name == '-' || !entry[strlen(name)] || is_shell_name(name) || getenv(name))
            continue;
        fputs(has_lost ? " " : "set -- /usr/bin/env ", stdout);
        print_quoted(entry);
        has_lost = true;
    }
    if (has_lost)
        puts(" \"$@\"");
    free(entry);
    if (file)
        fclose(file);
}

/* Prints the commands that set the variables of the quirks which apply to the whole run. The shell
 * expands $accel_cache and $accel_lib in their values. What an enclosing accel-run set is replaced.
 */
static void print_quirk_variables(void)
{
    bool has_cache = false;
    puts("unset ACCEL_ADDED");
    for (enum quirk_id id = 0; id < QUIRK_COUNT; id++) {
        if (quirks[id].kernel_prefix)
            continue;
        EACH_QUIRK_VARIABLE (v, id) {
            bool is_users = quirk_variable_is_users(v->name);
            if (!quirk_is_enabled(id)) {
                if (!is_users)
                    printf("unset %s " QUIRK_COPY_PREFIX "%s\n", v->name, v->name);
            } else if (is_users) {
                printf("keep_variable %s\n", v->name);
            } else {
                if (!has_cache && (has_cache = strstr(v->value, "$accel_cache")))
                    puts("find_cache");
                printf("add_variable %s \"%s\"\n", v->name, v->value);
            }
        }
    }
}

int main(int argc, char **argv)
{
    struct options options = {0};
    struct diag diag;
    if (argc != 2) {
        log_message("accel-preflight is for accel-run to call");
        return FAILED;
    }
    static suppression_list suppressions;
    if (!options_parse(&options, &diag) ||
        (options.suppressions && !suppressions_load(&suppressions, options.suppressions, &diag))) {
        log_message("%s", diag.text);
        return FAILED;
    }

    SCOPED_TEXT path = locate(argv[1]);
    struct stat status = {0};
    int runnable = check_runnable(argv[1], path, &status);
    if (runnable != GO)
        return runnable;
    if (!prepare_report("--report", options.report) || !prepare_report("--junit", options.junit))
        return FAILED;
    if (!strchr(argv[1], '=')) /* env would take such a program for a variable */
        print_lost_variables();
    if (options.gpu == GPU_AUTO && has_working_gpu()) {
        log_message("a GPU is present, so %s runs on it", argv[1]);
        return STEP_ASIDE;
    }
    struct executable_info program = executable_examine(path);
    if (!check_preloadable(path, &status, program))
        return CANNOT_RUN;
    if (program.needs_supervisor)
        puts("set -- \"$accel_lib/" SUPERVISOR "\" \"$1\" \"$@\"");

    print_quirk_variables();
    SCOPED_TEXT run = new_run(getppid());
    fputs("export ACCEL_RUN=", stdout);
    print_quoted(run);
    putchar('\n');
    return GO;
}
