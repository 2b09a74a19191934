/* Reads and writes .layout files, and searches an object's unwind table for the static CUDA runtime
 * that a layout describes. */
#include "interpose/detect/runtime_layout.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

enum { LAYOUT_FORMAT = 1, MAX_ENTRIES = 4096 };

uint64_t layout_hash(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

void layout_write(const struct runtime_layout *layout, FILE *file)
{
    fprintf(file, "accel-run layout %d\n", LAYOUT_FORMAT);
    fprintf(file, "release %s\n", layout->release);
    fprintf(file, "functions %x %x %016" PRIx64 "\n", layout->function_count, layout->last_function,
            layout->spacing_hash);
    fprintf(file, "code %x %x %016" PRIx64 "\n", layout->code_offset, layout->code_size,
            layout->code_hash);
    VEC_EACH (entry, &layout->entries)
        fprintf(file, "%" PRIx64 " %s\n", entry->address, entry->name);
    fputs("end\n", file);
}

bool layout_read_header(struct runtime_layout *layout, FILE *file, struct diag *diag)
{
    int format;
    if (fscanf(file, "accel-run layout %d", &format) != 1)
        return diag_fail(diag, "not a layout");
    if (format != LAYOUT_FORMAT)
        return diag_fail(diag, "its format is %d, and this accel-run reads %d", format,
                         LAYOUT_FORMAT);
    int fields =
        fscanf(file, " release %63s functions %x %x %" SCNx64 " code %x %x %" SCNx64,
               layout->release, &layout->function_count, &layout->last_function,
               &layout->spacing_hash, &layout->code_offset, &layout->code_size, &layout->code_hash);
    return (fields == 7 && layout->function_count && layout->code_size) ||
           diag_fail(diag, "its header is damaged");
}

bool layout_read_entries(struct runtime_layout *layout, FILE *file, struct arena *names,
                         struct diag *diag)
{
    char word[32], name[128];
    while (layout->entries.count < MAX_ENTRIES && fscanf(file, "%31s", word) == 1) {
        if (strcmp(word, "end") == 0)
            return layout->entries.count || diag_fail(diag, "it lists no functions");
        char *rest;
        uint64_t offset = strtoull(word, &rest, 16);
        bool rising = !layout->entries.count || offset > VEC_LAST(&layout->entries).address;
        if (*rest || !rising || fscanf(file, "%127s", name) != 1 || !is_runtime_name(name))
            break;
        VEC_PUSH(&layout->entries,
                 (struct entry_point){arena_string(names, name, strlen(name)), offset});
    }
    return diag_fail(diag, "it is damaged after %zu functions", layout->entries.count);
}

static bool has_spacing(const struct runtime_layout *layout, const struct elf_function *functions)
{
    uint32_t origin = (uint32_t)functions[0].start;
    if ((uint32_t)functions[layout->function_count - 1].start - origin != layout->last_function)
        return false;

    uint32_t *offsets = xcalloc(layout->function_count, sizeof *offsets);
    for (size_t i = 0; i < layout->function_count; i++)
        offsets[i] = (uint32_t)functions[i].start - origin;
    uint64_t hash = layout_hash(offsets, layout->function_count * sizeof *offsets);
    free(offsets);
    return hash == layout->spacing_hash;
}

static bool has_code(const struct runtime_layout *layout, const struct elf *elf, uint64_t start)
{
    const void *code = elf_at(elf, start + layout->code_offset, layout->code_size);
    return code && layout_hash(code, layout->code_size) == layout->code_hash;
}

bool layout_find(const struct runtime_layout *layout, const struct elf *elf, uint64_t *address)
{
    struct elf_functions functions = elf_functions(elf);
    for (size_t i = 0; i + layout->function_count <= functions.count; i++) {
        uint64_t start = functions.origin + functions.items[i].start;
        if (start >= *address && has_spacing(layout, &functions.items[i]) &&
            has_code(layout, elf, start)) {
            *address = start;
            return true;
        }
    }
    return false;
}

char *layout_user_directory(void)
{
    const char *data = secure_getenv("XDG_DATA_HOME"), *home = secure_getenv("HOME");
    if (data && *data == '/')
        return text_format("%s/accel-run/layouts", data);
    return home && *home ? text_format("%s/.local/share/accel-run/layouts", home) : NULL;
}
