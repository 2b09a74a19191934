/* Reads and writes the files of the run's record (the directory that a run's processes share),
 * using only async-signal-safe calls, since a process may be ending in a signal handler. */
#include "base/run/run_record.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"

static const char *const prefixes[] = {
    [RUN_RECORD_UNDONE] = "undone",    [RUN_RECORD_BUG] = "bug",
    [RUN_RECORD_DEVICE_USED] = "used", [RUN_RECORD_FAULT] = "fault.",
    [RUN_RECORD_DROPPED] = "dropped.", [RUN_RECORD_REPORT_PENDING] = "due.",
    [RUN_RECORD_REPORT] = "report.",   [RUN_RECORD_JUNIT] = "junit.",
};

#define EACH_RUN(run)                                      \
    for (const struct run_identity *run = options()->runs; \
         run < options()->runs + options()->run_count; run++)

uint64_t pid_namespace(void)
{
    KEEP_ERRNO;
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

bool run_has_ended(const struct run_identity *run)
{
    KEEP_ERRNO;
    return run->pid_namespace && kill(run->first_process, 0) != 0 && errno == ESRCH &&
           run->pid_namespace == pid_namespace();
}

bool run_record_is_ours(void)
{
    const struct run_identity *run = options()->runs;
    if (!options()->run_count || run->first_process != getpid())
        return false;
    uint64_t ours = pid_namespace();
    return !ours || !run->pid_namespace || ours == run->pid_namespace;
}

/* Names. */

struct path {
    char text[MAX_RECORD_PATH + 64];
};

static struct path parent_of(const char *path)
{
    struct path parent;
    snprintf(parent.text, sizeof parent.text, "%.*s", (int)(strrchr(path, '/') - path), path);
    return parent;
}

/* A random number for this process's file names. A process id alone is not unique: it recurs in
 * other pid namespaces, over time, and after an exec. */
static uint64_t own_number(void)
{
    static _Atomic uint64_t number;
    if (!number)
        atomic_compare_exchange_strong(&number, &(uint64_t){0}, random_number());
    return number;
}

static struct path own_file(const char *record, enum run_record_kind kind)
{
    struct path path;
    if (kind < RUN_RECORD_FAULT)
        snprintf(path.text, sizeof path.text, "%s/%s", record, prefixes[kind]);
    else
        snprintf(path.text, sizeof path.text, "%s/%s%d.%" PRIx64, record, prefixes[kind], getpid(),
                 own_number());
    return path;
}

/* Writing. */

/* chmod() sets the mode, because mkdir() would apply the umask. */
static bool make_own_directory(const char *path, mode_t mode)
{
    struct stat status;
    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           chmod(path, mode) == 0;
}

bool run_record_create_at(const char *path)
{
    KEEP_ERRNO;
    return make_own_directory(parent_of(path).text, 0711) && make_own_directory(path, 0777);
}

static bool put(const char *record, enum run_record_kind kind, const char *text, size_t length)
{
    struct path path = own_file(record, kind), draft;
    if (!text)
        return mknod(path.text, S_IFREG | 0644, 0) == 0 || errno == EEXIST;

    snprintf(draft.text, sizeof draft.text, "%s/draft.%" PRIx64, record, random_number());
    SCOPED_FD fd = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && fchmod(fd, 0644) == 0 && write_all(fd, text, length) &&
        rename(draft.text, path.text) == 0)
        return true;
    KEEP_ERRNO;
    unlink(draft.text);
    unlink(path.text); /* an earlier version would be out of date */
    return false;
}

void run_record_write(enum run_record_kind kind, const char *text, size_t length)
{
    KEEP_ERRNO;
    static atomic_flag told;
    EACH_RUN(run)
    {
        if ((run->record && put(run->record, kind, text, length)) || run_has_ended(run))
            continue;
        run_record_create_at(run->spare_record);
        if (!put(run->spare_record, kind, text, length) && !atomic_flag_test_and_set(&told))
            log_message("cannot write to %s (%m), so this process is missing from the run's exit "
                        "status and report; let it write to the run's /dev/shm or TMPDIR",
                        parent_of(run->spare_record).text);
    }
}

void run_record_mark(enum run_record_kind kind)
{
    run_record_write(kind, NULL, 0);
}

void run_record_remove(enum run_record_kind kind)
{
    KEEP_ERRNO;
    EACH_RUN(run)
    {
        if (run->record)
            unlink(own_file(run->record, kind).text);
        unlink(own_file(run->spare_record, kind).text);
    }
}

/* Reading. */

static int open_record(const char *path)
{
    return path ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
}

/* Lists a directory as readdir() does, but without calling malloc(). */
struct directory_listing {
    int directory;
    ssize_t offset, size;
    _Alignas(struct dirent64) char buffer[1024];
};

static const char *next_name(struct directory_listing *listing)
{
    if (listing->offset >= listing->size) {
        listing->offset = 0;
        listing->size = getdents64(listing->directory, listing->buffer, sizeof listing->buffer);
        if (listing->size <= 0)
            return NULL;
    }
    const struct dirent64 *entry = (const void *)(listing->buffer + listing->offset);
    listing->offset += entry->d_reclen;
    return entry->d_name;
}

static size_t each_in(const char *record, enum run_record_kind kind,
                      void (*visit)(int fd, void *context), void *context)
{
    if (kind < RUN_RECORD_FAULT)
        return record && access(own_file(record, kind).text, F_OK) == 0;
    SCOPED_FD directory = open_record(record);
    struct directory_listing listing = {.directory = directory};
    size_t count = 0;
    for (const char *name; directory >= 0 && (name = next_name(&listing));) {
        if (!starts_with(name, prefixes[kind]))
            continue;
        count++;
        SCOPED_FD fd = visit ? openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (fd >= 0)
            visit(fd, context);
    }
    return count;
}

size_t run_record_each(enum run_record_kind kind, void (*visit)(int fd, void *context),
                       void *context)
{
    KEEP_ERRNO;
    const struct run_identity *run = options()->runs;
    return each_in(run->record, kind, visit, context) +
           each_in(run->spare_record, kind, visit, context);
}

bool run_record_is_lost(void)
{
    KEEP_ERRNO;
    const char *record = options()->runs->record;
    return record && access(record, F_OK) != 0 && errno == ENOENT;
}

/* Removing. */

void run_record_erase_at(const char *path)
{
    KEEP_ERRNO;
    SCOPED_FD directory = open_record(path);
    if (directory < 0)
        return;
    struct directory_listing listing = {.directory = directory};
    for (const char *name; (name = next_name(&listing));)
        if (*name != '.')
            unlinkat(directory, name, 0);
    rmdir(path);
    rmdir(parent_of(path).text);
}

void run_record_close(void)
{
    run_record_erase_at(options()->runs->record);
    run_record_erase_at(options()->runs->spare_record);
}
