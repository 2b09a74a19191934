/* accel-keep-ptx PROGRAM ARG0 [ARG]...: runs one step of NVIDIA's compiler, such as ptxas, so
 * that its output keeps the PTX. libaccel starts this in place of the step. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/run/compiler_steps.h"
#include "base/text.h"
#include "tools/keep_ptx/keep_ptx.h"

void fail_on(const char *path)
{
    log_message("cannot keep the PTX: %s: %m", path);
    exit(EXIT_FAILURE);
}

const char *file_in_memory(struct slice bytes)
{
    int fd = memfd_create("device-code", 0);
    if (fd < 0 || !write_all(fd, bytes.start, bytes.length))
        fail_on("a file in memory");
    lseek(fd, 0, SEEK_SET);
    return text_format("/proc/self/fd/%d", fd);
}

struct slice file_contents(const char *path)
{
    struct mapped_file file = {0};
    file_map(path, &file);
    return (struct slice){(const char *)file.data, file.size};
}

const char *step_option(const struct step *step, size_t *index, const char *short_name,
                        const char *long_name)
{
    const char *argument = step->arguments.items[*index];
    struct slice name = {argument, strcspn(argument, "=")};
    if (!slice_is(name, short_name) && !slice_is(name, long_name))
        return NULL;
    if (argument[name.length])
        return argument + name.length + 1;
    return *index + 1 < step->arguments.count ? step->arguments.items[++*index] : NULL;
}

bool step_has_flag(const struct step *step, const char *flag)
{
    VEC_EACH (argument, &step->arguments)
        if (slice_is((struct slice){*argument, strcspn(*argument, "=")}, flag))
            return true;
    return false;
}

int step_run(struct step *step)
{
    pid_t parent = getpid();
    SCOPED_TEXT mark = text_format("%d", parent);
    setenv(COMPILER_STEP_PARENT, mark, true);
    VEC_PUSH(&step->arguments, NULL);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            execv(step->program, (char *const *)step->arguments.items);
        fail_on(step->program);
    }
    step->arguments.count--;
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        fail_on(step->program);
    return status;
}

int main(int argc, char **argv)
{
    static int (*const handlers[COMPILER_STEP_COUNT])(struct step *) = {
        [COMPILER_STEP_CICC] = run_cicc,
        [COMPILER_STEP_PTXAS] = run_ptxas,
        [COMPILER_STEP_NVLINK] = run_nvlink,
        [COMPILER_STEP_FATBINARY] = run_fatbinary,
    };
    enum compiler_step kind = argc > 2 ? compiler_step_of(argv[1]) : COMPILER_STEP_COUNT;
    if (kind == COMPILER_STEP_COUNT) {
        log_message("accel-keep-ptx is for accel-run to call");
        return EXIT_FAILURE;
    }
    program_invocation_short_name = basename(argv[1]);
    struct step step = {.program = argv[1]};
    for (int i = 2; i < argc; i++)
        VEC_PUSH(&step.arguments, argv[i]);

    int status = handlers[kind](&step);
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, false); /* only the step's own core dump is wanted */
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* This program ends too soon for freeing to matter. */
EXPORT const char *__lsan_default_options(void)
{
    return "detect_leaks=0";
}
