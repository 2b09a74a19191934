#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "interpose/detect/runtime_layout.h"
#include "interpose/detect/runtime_version.h"
#include "tools/commands/commands.h"

static bool learn_from(const char *path, struct layout *layout, struct arena *names)
{
    struct mapped_file archive = {0};
    struct diag diag;
    bool learned = file_map(path, &archive)
                       ? layout_learn(layout, archive.data, archive.size, names, &diag)
                       : diag_fail(&diag, "%m");
    if (!learned)
        log_message("cannot learn from %s: %s", path, diag.text);
    file_unmap(&archive);
    return learned;
}

static void make_directories(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Under another name first, so that no run reads half of it. */
static bool save(const struct layout *layout, const char *path)
{
    SCOPED_TEXT draft = text_format("%s.%d", path, getpid());
    make_directories(draft);
    FILE *file = fopen(draft, "w");
    if (file)
        layout_write(layout, file);
    if (file && fclose(file) == 0 && rename(draft, path) == 0)
        return true;
    log_message("cannot write %s: %m", path);
    unlink(draft);
    return false;
}

static int learn(const char *archive)
{
    static struct layout layout;
    static struct arena names;
    if (!learn_from(archive, &layout, &names))
        return TOOL_FAILED;
    SCOPED_TEXT directory = layout_user_directory();
    if (!directory) {
        log_message("there is nowhere to keep the layout: set HOME or XDG_DATA_HOME");
        return TOOL_FAILED;
    }
    /* The archive does not say which release it is. */
    snprintf(layout.release, sizeof layout.release, "%u-%016" PRIx64,
             release_major(&layout.entries), layout.spacing_hash ^ layout.code_hash);
    SCOPED_TEXT path = text_format("%s/%s" LAYOUT_SUFFIX, directory, layout.release);
    if (!save(&layout, path))
        return TOOL_FAILED;
    printf("learned %zu functions of a CUDA %u runtime: %s\n", layout.entries.count,
           release_major(&layout.entries), path);
    return TOOL_YES;
}

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "", *file = argc > 2 ? argv[2] : "";
    setvbuf(stdout, NULL, _IOLBF, 0); /* to keep its order with the messages */
    if (strcmp(command, "inspect") == 0)
        return tool_inspect(file);
    if (strcmp(command, "learn") == 0)
        return learn(file);
    if (strcmp(command, "doctor") == 0)
        return tool_doctor();
    if (strcmp(command, "version") == 0)
        return puts("accel-run " ACCEL_VERSION) < 0;
    log_message("accel-tool is for accel-run to call");
    return TOOL_FAILED;
}
