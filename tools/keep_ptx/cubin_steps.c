/* Runs ptxas or nvlink, and adds the PTX of the inputs to the cubin that it writes. */
#include <ar.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/fatbin/elf_file.h"
#include "tools/keep_ptx/keep_ptx.h"

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A pipe can be read only once, and the step has to read it too. */
static const char *copy_of_stream(const char *path)
{
    FILE *stream = strcmp(path, "-") == 0 ? fdopen(STDIN_FILENO, "r") : fopen(path, "re");
    char *text = NULL;
    if (!stream)
        fail_on(path);
    ssize_t length = getdelim(&text, &(size_t){0}, '\0', stream);
    const char *copy = file_in_memory((struct slice){text, (size_t)MAX(length, 0)});
    fclose(stream);
    return copy;
}

/* The step, with the words of each options file after its own arguments. Only for reading. */
static struct step with_options_files(const struct step *step)
{
    struct step whole = {0};
    VEC_EACH (argument, &step->arguments)
        VEC_PUSH(&whole.arguments, *argument);
    for (size_t i = 1; i < step->arguments.count; i++) {
        const char *list = step_option(step, &i, "-optf", "--options-file");
        for (const char *path; list && (path = text_next_part(&list, ','));) {
            const char *at = text_format("%.*s", SLICE_ARG(file_contents(path)));
            while (*(at += strspn(at, " \t\r\n"))) {
                bool is_quoted = *at == '"';
                size_t length = strcspn(at += is_quoted, is_quoted ? "\"" : " \t\r\n");
                VEC_PUSH(&whole.arguments, strndup(at, length));
                at += length + (at[length] != '\0');
            }
        }
    }
    return whole;
}

static void write_file(const char *path, struct slice bytes)
{
    SCOPED_FD fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0 || !write_all(fd, bytes.start, bytes.length))
        fail_on(path);
}

static int run_and_add(struct step *step, const char *output, const ptx_list *units)
{
    if (!units->count || !output)
        return step_run(step);
    const char *written = output;
    for (size_t i = 1; i < step->arguments.count && is_stream(output); i++) {
        const char *value = step_option(step, &i, "-o", "--output-file");
        const char **argument = &step->arguments.items[i];
        if (value == output) {
            written = file_in_memory(slice_of(""));
            *argument = text_format("%.*s%s", (int)(value - *argument), *argument, written);
        }
    }
    int status = step_run(step);
    struct slice cubin = file_contents(written);
    struct elf_file file;
    if (status == 0 && open_elf(cubin, &file) && file.header.e_machine == EM_CUDA)
        write_file(output, cubin_with_ptx(cubin, units));
    return status;
}

/* Options' values are not told from inputs by a list of the options, which every release extends,
 * but by whether they name a file of PTX. */
static void add_if_ptx(ptx_list *units, struct slice text)
{
    if (text.length && !begins_with(text, ELFMAG) &&
        memmem(text.start, text.length, ".target", strlen(".target")))
        VEC_PUSH(units, strndup(text.start, text.length));
}

int run_ptxas(struct step *step)
{
    if (step_has_flag(step, "--version") || step_has_flag(step, "-V"))
        return step_run(step);
    const char *output = "elf.o", *value;
    ptx_list units = {0};
    bool never_fuses = false;
    struct step whole = with_options_files(step);
    for (size_t i = 1; i < whole.arguments.count; i++) {
        const char *argument = whole.arguments.items[i];
        if ((value = step_option(&whole, &i, "-o", "--output-file"))) {
            output = value;
        } else if ((value = step_option(&whole, &i, "-fmad", "--fmad"))) {
            never_fuses = strcmp(value, "false") == 0;
        } else if ((value = step_option(&whole, &i, "-ias", "--input-as-string"))) {
            add_if_ptx(&units, slice_of(value));
        } else if (!step_option(&whole, &i, "-optf", "--options-file")) {
            if (i < step->arguments.count && (strcmp(argument, "-") == 0 || is_stream(argument)))
                argument = step->arguments.items[i] = copy_of_stream(argument);
            add_if_ptx(&units, file_contents(argument));
        }
    }
    if (never_fuses)
        VEC_EACH (unit, &units)
            *unit = ptx_marked_unfused(*unit);
    return run_and_add(step, output, &units);
}

static void add_linked(ptx_list *units, struct slice code, unsigned capability)
{
    if (begins_with(code, ELFMAG) || begins_with(code, ARMAG) || is_packaged(code))
        ptx_extract(code, capability, units, &(struct diag){0});
}

static struct slice find_library(const struct step *step, const char *name)
{
    struct slice found = {0};
    for (size_t i = 1; i < step->arguments.count && !found.length; i++) {
        const char *argument = step->arguments.items[i];
        const char *folder = step_option(step, &i, "-L", "--library-path");
        if (folder || starts_with(argument, "-L"))
            found = file_contents(text_format("%s/lib%s.a", folder ?: argument + 2, name));
    }
    return found;
}

int run_nvlink(struct step *step)
{
    /* A program registers the inputs of its link along with the output. */
    if (step_has_flag(step, "--register-link-binaries"))
        return step_run(step);
    struct step whole = with_options_files(step);
    const char *output = NULL, *value;
    unsigned capability = 0;
    for (size_t i = 1; i < whole.arguments.count; i++)
        if ((value = step_option(&whole, &i, "-arch", "--arch")))
            capability = (unsigned)strtoul(value + strcspn(value, "0123456789"), NULL, 10);

    ptx_list units = {0};
    for (size_t i = 1; i < whole.arguments.count; i++) {
        const char *argument = whole.arguments.items[i];
        if ((value = step_option(&whole, &i, "-o", "--output-file"))) {
            output = value;
        } else if ((value = step_option(&whole, &i, "-l", "--library")) ||
                   starts_with(argument, "-l")) {
            /* nvcc names the device runtime in every link, and accel-run has its own. */
            if (strcmp(value ?: argument + 2, "cudadevrt") != 0)
                add_linked(&units, find_library(&whole, value ?: argument + 2), capability);
        } else {
            add_linked(&units, file_contents(argument), capability);
        }
    }
    return run_and_add(step, output, &units);
}
