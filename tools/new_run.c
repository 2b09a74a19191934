/* Chooses secret paths for a new run's record and creates it, and deletes the records that killed
 * runs have left behind. */
#include "tools/new_run.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/random.h"
#include "base/run/run_record.h"
#include "base/text.h"

/* The leading dot keeps the directory out of the way of `rm -rf *`. */
#define PREFIX ".accel-run."

/* The last component of the path is the secret. The one before it names the run's first process. */
static char *name_record(const char *place, const struct run_identity *run)
{
    return text_format("%s/" PREFIX "%d.%" PRIu64 ".%016" PRIx64 "/%016" PRIx64 "%016" PRIx64,
                       place, run->first_process, run->pid_namespace, random_number(),
                       random_number(), random_number());
}

static void erase_if_ours(const char *path)
{
    struct stat status;
    bool is_ours =
        lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    DIR *directory = is_ours ? opendir(path) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        SCOPED_TEXT record = text_format("%s/%s", path, entry->d_name);
        if (*entry->d_name != '.')
            run_record_erase_at(record);
    }
    closedir(directory);
    rmdir(path);
}

/* A run's first process leaves its record behind if it is killed, or has changed its user id. */
static void erase_old_records(const char *place)
{
    DIR *directory = opendir(place);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct run_identity run = {0};
        if (sscanf(entry->d_name, PREFIX "%d.%" SCNu64, &run.first_process, &run.pid_namespace) !=
                2 ||
            !run_has_ended(&run))
            continue;
        SCOPED_TEXT path = text_format("%s/%s", place, entry->d_name);
        erase_if_ours(path);
    }
    closedir(directory);
}

static char *make_record(const struct run_identity *run)
{
    static const char *const places[] = {"/dev/shm", "/var/tmp", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = name_record(places[i], run);
        if (run_record_create_at(path)) {
            erase_old_records(places[i]);
            return path;
        }
        free(path);
    }
    return xstrdup("");
}

static const char *place_for_spare(void)
{
    const char *place = getenv("TMPDIR");
    bool will_do = place && *place == '/' && strlen(place) < MAX_RECORD_PATH / 2 &&
                   !strpbrk(place, ":;") && access(place, W_OK) == 0;
    return will_do ? place : "/tmp";
}

char *new_run(pid_t first_process)
{
    struct run_identity run = {first_process, .pid_namespace = pid_namespace()};
    const struct run_identity *outer = options()->run_count ? options()->runs : NULL;
    /* If one accel-run has exec'ed another, they share a run, since a process can finalize only
     * one. */
    if (outer && outer->first_process == run.first_process &&
        outer->pid_namespace == run.pid_namespace)
        return xstrdup(getenv("ACCEL_RUN"));

    SCOPED_TEXT record = make_record(&run);
    SCOPED_TEXT spare = name_record(place_for_spare(), &run);
    return text_format("%d:%" PRIu64 ":%s:%s%s%s", run.first_process, run.pid_namespace, record,
                       spare, outer ? ";" : "", outer ? getenv("ACCEL_RUN") : "");
}
