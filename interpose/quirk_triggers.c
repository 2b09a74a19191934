/* Recognises the programs and library builds that need a quirk, and sets its variables in this
 * process. A library registers its kernels from its constructors, so the variables are set before
 * any of its functions can read them. */
#include "interpose/quirk_triggers.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/run/compiler_steps.h"
#include "base/run/quirks.h"
#include "base/text.h"
#include "interpose/dynamic_loader.h"
#include "interpose/process/environment.h"

/* The step is recognised once it has started, so it does not matter how it was found or started. */
void quirks_at_program_start(int argc, char **argv)
{
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    program[MAX(length, 0)] = '\0';
    if (compiler_step_of(program) == COMPILER_STEP_COUNT || !environment_libraries() ||
        !quirk_is_enabled(QUIRK_NVCC_NATIVE) ||
        strtol(getenv(COMPILER_STEP_PARENT) ?: "-1", NULL, 10) == getppid())
        return;
    SCOPED_TEXT keeper = text_format("%s/accel-keep-ptx", environment_libraries());
    char **command = xcalloc((size_t)argc + 3, sizeof *command);
    command[0] = keeper;
    command[1] = program;
    memcpy(command + 2, argv, (size_t)argc * sizeof *argv);
    execv(keeper, command);
    log_message("cannot start %s, so %s will not keep the PTX: %m", keeper, program);
    free(command);
}

/* PyCUDA does not create a cache folder that it is given. */
void quirks_at_load(const char *path)
{
    const char *name = quirks[QUIRK_PYCUDA_CACHE].variables[0].name;
    if (strstr(path, "/pycuda/_driver") && getenv(name) && !quirk_variable_is_users(name))
        make_directories(getenv(name), S_IRWXU);
}

/* Only .rodata is searched, because the segment that holds it also holds the fatbins, which can be
 * hundreds of megabytes. A file that cannot be read counts as affected, which is the safe answer.
 */
static bool is_affected_build(const struct quirk *quirk, const char *path)
{
    if (!quirk->has_string)
        return true;
    struct mapped_file file = {0};
    struct elf elf;
    bool is_readable = file_map(path, &file) &&
                       elf_open(&elf, file.data, file.size, &(struct diag){0}) &&
                       elf_section_named(&elf, ".rodata");
    bool is_affected =
        !is_readable || (elf_section_has_string(&elf, ".rodata", quirk->has_string) &&
                         !elf_section_has_string(&elf, ".rodata", quirk->lacks_string));
    file_unmap(&file);
    return is_affected;
}

/* The user's own value for the flag wins. A variable that does not start with a flag is left alone,
 * since XLA then takes it for the name of a file. */
static bool lacks_flag(const struct quirk *quirk)
{
    if (!quirk->flag)
        return false;
    const char *flags = getenv(quirk->flag_variable) ?: "";
    flags += strspn(flags, " \t\r\n");
    return (!*flags || starts_with(flags, "--")) &&
           !memmem(flags, strlen(flags), quirk->flag, strcspn(quirk->flag, "="));
}

static void add_flag(const struct quirk *quirk)
{
    SCOPED_TEXT flags = text_format("%s %s", quirk->flag, getenv(quirk->flag_variable) ?: "");
    environment_set_for_this_program(quirk->flag_variable, flags);
}

/* Once the variables are set there are none left to set, so the notice is printed only once. */
static void apply_if_affected(enum quirk_id id, const char *kernel_name)
{
    const struct quirk *quirk = &quirks[id];
    const struct quirk_variable *missing = NULL;
    EACH_QUIRK_VARIABLE (variable, id)
        if (!missing && !quirk_variable_is_users(variable->name))
            missing = variable;
    struct loaded_object object;
    if (!(missing || lacks_flag(quirk)) || !quirk_is_enabled(id) ||
        !loader_object_at(kernel_name, &object))
        return;
    SCOPED_TEXT path = loader_path_of(&object);
    if (!is_affected_build(quirk, path))
        return;
    if (quirk->notice)
        log_message("%s %s (%s=%s; --no-quirks %s prevents this)", basename(path), quirk->notice,
                    missing ? missing->name : quirk->flag_variable,
                    missing ? missing->value : quirk->flag, quirk->name);
    if (lacks_flag(quirk))
        add_flag(quirk);
    EACH_QUIRK_VARIABLE (variable, id)
        if (!quirk_variable_is_users(variable->name))
            environment_set_for_this_program(variable->name, variable->value);
}

void quirks_at_kernel_registration(const char *kernel_name, unsigned *examined)
{
    for (enum quirk_id id = 0; kernel_name && id < QUIRK_COUNT; id++) {
        const char *prefix = quirks[id].kernel_prefix;
        if (prefix && !(*examined & 1u << id) && starts_with(kernel_name, prefix)) {
            *examined |= 1u << id;
            apply_if_affected(id, kernel_name);
        }
    }
}
