/* Joins the processes' parts of the JSON and JUnit reports into whole files. It uses neither the
 * heap nor stdio's streams, since it may run in a signal handler. */
#include "interpose/process/report_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "base/run/options.h"
#include "base/run/run_record.h"
#include "base/run/verdict.h"

enum { REPORT_FORMAT = 1 };

struct merge {
    int fd;
    bool sound;
    const char *separator, *next_separator;
    int exit_status;
    unsigned verdict;
};

static void put(struct merge *merge, const char *text, size_t length)
{
    merge->sound = merge->sound && write_all(merge->fd, text, length);
}

static void put_process(int fd, void *context)
{
    struct merge *merge = context;
    put(merge, merge->separator, strlen(merge->separator));
    merge->separator = merge->next_separator;
    char chunk[4096];
    for (ssize_t size; (size = read(fd, chunk, sizeof chunk)) > 0;)
        put(merge, chunk, (size_t)size);
}

#define PUT_FORMATTED(merge, ...)                                           \
    do {                                                                    \
        char text[1024];                                                    \
        put(merge, text, (size_t)snprintf(text, sizeof text, __VA_ARGS__)); \
    } while (0)

static void put_json(struct merge *merge)
{
    PUT_FORMATTED(merge,
                  "{\n  \"format\": %d,\n  \"accel_run\": \"" ACCEL_VERSION "\",\n"
                  "  \"exit_status\": %d,\n  \"work_not_done\": %s,\n  \"bug_found\": %s,\n"
                  "  \"device_used\": %s,\n  \"processes\": [",
                  REPORT_FORMAT, merge->exit_status,
                  merge->verdict & VERDICT_WORK_NOT_DONE ? "true" : "false",
                  merge->verdict & VERDICT_BUG_FOUND ? "true" : "false",
                  run_record_each(RUN_RECORD_DEVICE_USED, NULL, NULL) ? "true" : "false");
    merge->separator = "\n";
    merge->next_separator = ",\n";
    run_record_each(RUN_RECORD_REPORT, put_process, merge);
    PUT_FORMATTED(merge, "\n  ]\n}\n");
}

/* The last test suite stands for the run itself, so that the report shows a failure even if the
 * process to blame was killed before it wrote its part. */
static void put_junit(struct merge *merge)
{
    PUT_FORMATTED(merge,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"accel-run\">\n");
    merge->separator = merge->next_separator = "";
    run_record_each(RUN_RECORD_JUNIT, put_process, merge);
    PUT_FORMATTED(merge,
                  "  <testsuite name=\"accel-run\" tests=\"1\" failures=\"%d\" errors=\"0\">\n"
                  "    <testcase classname=\"accel-run\" name=\"exit status\">",
                  merge->exit_status != 0);
    if (merge->exit_status)
        PUT_FORMATTED(merge, "<failure message=\"the exit status is %d\"/>", merge->exit_status);
    PUT_FORMATTED(merge, "</testcase>\n  </testsuite>\n</testsuites>\n");
}

/* If the path names a file that is already open, as /dev/stdout does, returns a duplicate of that
 * descriptor, or else -1. Opening the file again would truncate a log or write over it. */
static int duplicate_if_open(const char *path)
{
    enum { SHELL_DESCRIPTORS = 10 };
    struct stat wanted, status;
    if (stat(path, &wanted) != 0)
        return -1;
    for (int fd = STDOUT_FILENO; fd < SHELL_DESCRIPTORS; fd++)
        if (fstat(fd, &status) == 0 && status.st_dev == wanted.st_dev &&
            status.st_ino == wanted.st_ino && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return -1;
}

static int open_in_place(const char *path)
{
    int fd = duplicate_if_open(path);
    return fd >= 0 ? fd : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

/* A regular file is written under another name and renamed, so that it appears whole or not at all.
 * A link or a device must not be replaced, and is written in place. */
static void write_report(const char *path, void (*put_all)(struct merge *), struct merge merge)
{
    struct stat status;
    bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.%08x", path, (unsigned)random_number());

    SCOPED_FD fd =
        in_place ? open_in_place(path) : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    merge.fd = fd;
    merge.sound = fd >= 0;
    put_all(&merge);
    if (merge.sound && (in_place || rename(draft, path) == 0))
        return;
    log_message("cannot write the report to %s: %m", path);
    if (!in_place && fd >= 0)
        unlink(draft);
}

void report_files_write(int exit_status, unsigned verdict)
{
    struct merge merge = {.exit_status = exit_status, .verdict = verdict};
    if (options()->report)
        write_report(options()->report, put_json, merge);
    if (options()->junit)
        write_report(options()->junit, put_junit, merge);
}
