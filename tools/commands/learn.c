/* accel-run --learn: computes the layout of a libcudart_static.a and saves it in the user's data
 * directory, so that this release of the runtime is recognised in stripped programs. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "interpose/detect/runtime_layout.h"
#include "interpose/detect/runtime_version.h"
#include "tools/commands/commands.h"

static bool learn_from(const char *path, struct runtime_layout *layout, struct arena *names)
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

/* Writes under a temporary name and renames, so that no run reads half a file. */
static bool save(const struct runtime_layout *layout, const char *path)
{
    SCOPED_TEXT draft = text_format("%s.%d", path, getpid());
    SCOPED_TEXT directory = text_format("%.*s", (int)(basename(path) - path), path);
    make_directories(directory, 0777);
    FILE *file = fopen(draft, "w");
    if (file)
        layout_write(layout, file);
    if (file && fclose(file) == 0 && rename(draft, path) == 0)
        return true;
    log_message("cannot write %s: %m", path);
    unlink(draft);
    return false;
}

int tool_learn(const char *archive)
{
    static struct runtime_layout layout;
    static struct arena names;
    if (!learn_from(archive, &layout, &names))
        return TOOL_FAILED;
    SCOPED_TEXT directory = layout_user_directory();
    if (!directory) {
        log_message("there is nowhere to keep the layout: set HOME or XDG_DATA_HOME");
        return TOOL_FAILED;
    }
    /* The archive does not say which release it is, so the layout is named by its hashes. */
    snprintf(layout.release, sizeof layout.release, "%u-%016" PRIx64,
             runtime_major_version(&layout.entries), layout.spacing_hash ^ layout.code_hash);
    SCOPED_TEXT path = text_format("%s/%s" LAYOUT_SUFFIX, directory, layout.release);
    if (!save(&layout, path))
        return TOOL_FAILED;
    printf("learned %zu functions of a CUDA %u runtime: %s\n", layout.entries.count,
           runtime_major_version(&layout.entries), path);
    return TOOL_YES;
}
