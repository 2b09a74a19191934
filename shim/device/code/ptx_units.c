/* Chooses and decompresses the PTX of each fatbin. It finds the ELF object that holds the fatbin,
 * to bound its size and to name it in messages. */
#include "shim/device/code/ptx_units.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/log.h"
#include "base/run/quirks.h"
#include "base/text.h"
#include "engine/fatbin/cubin.h"

/* The loaded ELF object that some bytes are in. */
struct origin {
    uintptr_t address;
    const char *path, *file;
    size_t file_offset;
    size_t available; /* to the end of the segment, which a damaged size must not take us past */
};

static int search_object(struct dl_phdr_info *object, size_t size UNUSED, void *data)
{
    struct origin *origin = data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        size_t offset = origin->address - (object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || offset >= segment->p_memsz)
            continue;
        origin->path = *object->dlpi_name ? object->dlpi_name : program_invocation_name;
        origin->file = basename(origin->path);
        origin->file_offset = segment->p_offset + offset;
        origin->available = segment->p_memsz - offset;
        return true;
    }
    return false;
}

static struct origin origin_of(const void *data)
{
    struct origin origin = {
        .address = (uintptr_t)data,
        .path = "memory",
        .file = "memory",
        .available = UINTPTR_MAX - (uintptr_t)data,
    };
    dl_iterate_phdr(search_object, &origin);
    return origin;
}

const char *ptx_units_file_name(const void *wrapper)
{
    return origin_of(wrapper).file;
}

/* Takes the lowest of the units' needs, since units that were linked together were built for one
 * GPU. A unit whose PTX is newer is a library's, such as NVIDIA's device runtime, which has machine
 * code for older GPUs. */
unsigned ptx_units_needed_capability(const void *wrapper)
{
    unsigned needed = 0;
    const void *data;
    for (size_t i = 0; (data = fatbin_unwrap(wrapper, i)); i++) {
        struct fatbin fatbin;
        struct diag ignored; /* damage is reported if the code is ever needed */
        if (!fatbin_open(&fatbin, data, origin_of(data).available, &ignored))
            continue;
        unsigned lowest = fatbin_lowest_ptx(&fatbin);
        if (lowest && (!needed || lowest < needed))
            needed = lowest;
    }
    return needed;
}

static const char *keep(struct ptx_units *units, const char *text)
{
    return arena_string(&units->names, text, strlen(text));
}

char *ptx_units_advice(const struct fatbin *fatbin, const char *path)
{
    struct fatbin_entry first = {0};
    unsigned arch = fatbin_next(fatbin, &first) ? first.arch : 80;
    char held[256];
    fatbin_describe(fatbin, held, sizeof held);
    const char *file = basename(path);
    const struct quirk *quirk = quirk_with_advice_for(file);
    if (quirk)
        return text_format("this build of %s has no PTX, only %s, %s", quirk->application, held,
                           quirk->advice);
    if (strstr(path, "/site-packages/") || strstr(path, "/dist-packages/"))
        return text_format("%s has code with no PTX, only %s; try conda-forge's build of its "
                           "package or an older release, or build it from source under accel-run, "
                           "as in `accel-run pip install .`",
                           file, held);
    return text_format("%s has code with no PTX, only %s; rebuild it under accel-run, as in "
                       "`accel-run make -B`, or with nvcc -gencode arch=compute_%u,code=compute_%u "
                       "(in CMake, add %u-virtual to CUDA_ARCHITECTURES)",
                       file, held, arch, arch, arch);
}

static void warn_once_of_newer_ptx(const struct origin *origin, unsigned arch, unsigned capability)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        log_message("%s has PTX for compute_%u, but the device is sm_%u, so the program may choose "
                    "kernels that were compiled to do nothing; use --arch sm_%u",
                    origin->file, arch, capability, arch);
}

static const char *name_unit(const struct fatbin_entry *entry, const struct origin *origin,
                             struct ptx_units *units)
{
    struct slice stem = entry->source.length ? entry->source : slice_of(origin->file);
    char name[512];
    snprintf(name, sizeof name, "%.*s.ptx", SLICE_ARG(stem));
    return keep(units, name);
}

/* Adds the PTX that cubins carry beside their machine code. Returns false if they are damaged. */
static bool read_carried(const struct origin *origin, unsigned capability, struct ptx_units *units,
                         struct diag *damage)
{
    ptx_list carried = {0};
    struct slice code = {(const char *)origin->address, MIN(origin->available, SIZE_UNKNOWN)};
    bool sound = ptx_extract(code, capability, &carried, damage);
    VEC_EACH (text, &carried) {
        char name[32];
        snprintf(name, sizeof name, "unit%zu.ptx", units->texts.count + 1);
        VEC_PUSH(&units->texts,
                 (struct ptx_text){keep(units, name), *text, ptx_is_marked_unfused(*text)});
    }
    VEC_FREE(&carried);
    return sound;
}

/* Whether the unit was built with -fmad=false. nvcc leaves inline PTX as it is, and passes the
 * option on to whatever compiles the PTX. */
static bool never_fuses(const struct fatbin_entry *entry)
{
    static const char *const spellings[] = {"-fmad false", "-fmad=false"};
    for (size_t i = 0; i < COUNT_OF(spellings) && entry->options.length; i++)
        if (memmem(entry->options.start, entry->options.length, spellings[i], strlen(spellings[i])))
            return true;
    return false;
}

/* Adds the PTX of one fatbin or cubin. Returns false if that is damaged. */
static bool read_unit(const struct origin *origin, unsigned capability, bool is_newer,
                      struct ptx_units *units, struct diag *damage)
{
    struct fatbin fatbin;
    struct fatbin_entry entry;
    if (is_elf((const void *)origin->address))
        return read_carried(origin, capability, units, damage);
    if (!fatbin_open(&fatbin, (const void *)origin->address, origin->available, damage))
        return false;
    if (!fatbin_choose_ptx(&fatbin, capability, &entry)) {
        size_t before = units->texts.count;
        read_carried(origin, capability, units, damage);
        if (units->texts.count == before && !units->skipped) {
            SCOPED_TEXT advice = ptx_units_advice(&fatbin, origin->path);
            units->skipped = keep(units, advice);
        }
        return true;
    }
    char *text = fatbin_read_ptx(&entry, damage);
    if (!text)
        return false;
    if (is_newer)
        warn_once_of_newer_ptx(origin, entry.arch, capability);
    VEC_PUSH(&units->texts,
             (struct ptx_text){name_unit(&entry, origin, units), text, never_fuses(&entry)});
    return true;
}

enum status ptx_units_read(const void *wrapper, unsigned capability, struct ptx_units *units,
                           struct diag *diag)
{
    bool is_newer = ptx_units_needed_capability(wrapper) > capability;
    const void *data;
    for (size_t i = 0; (data = fatbin_unwrap(wrapper, i)); i++) {
        struct origin origin = origin_of(data);
        struct diag damage;
        if (!read_unit(&origin, capability, is_newer, units, &damage)) {
            diag_fail(diag, "the fatbin at offset 0x%zx in %s is damaged: %s", origin.file_offset,
                      origin.file, damage.text);
            return STATUS_INVALID_IMAGE;
        }
    }
    if (units->texts.count)
        return STATUS_OK;
    diag_fail(diag, "%s", units->skipped ? units->skipped : "its binary holds no device code");
    return STATUS_NO_IMAGE_FOR_DEVICE;
}

void ptx_units_free(struct ptx_units *units)
{
    VEC_EACH (unit, &units->texts)
        free((char *)unit->text);
    VEC_FREE(&units->texts);
    arena_free(&units->names);
}
