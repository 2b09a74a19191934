/* The part of accel-run --inspect that lists an object's fatbins and loads their kernels with the
 * engine, to find those that have no PTX or use something unsupported. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/demangle.h"
#include "base/run/options.h"
#include "base/text.h"
#include "base/vec.h"
#include "engine/engine.h"
#include "engine/fatbin/cubin.h"
#include "engine/fatbin/fatbin.h"
#include "shim/device/code/ptx_units.h"
#include "shim/device/lifecycle/externals.h"
#include "shim/torch/bridge_library.h"
#include "tools/commands/inspect.h"

enum { MAX_SHOWN = 10, DEFAULT_CAPABILITY = 80 };

#define WHOLE_SECTION ".nv_fatbin"
#define RELOCATABLE_SECTION "__nv_relfatbin"

/* How much code --inspect decompresses, and how much of that it parses. Each takes a second or two.
 */
enum { DECOMPRESSED_BYTES = 256 << 20, PARSED_BYTES = 32 << 20 };

typedef VEC(struct fatbin) fatbin_list;

/* Takes one item in every `stride`, starting with the first. */
struct sample {
    size_t stride, seen;
};

struct kernel_inventory {
    struct inspection *inspection;
    const char *path;
    struct arena memory;
    struct names kernels; /* those that have been met, with PTX or without */
    struct sample fatbins_with_ptx, fatbins_without, parsed;
    size_t failures;
    bool has_advised, has_sampled;
    VEC(struct variable_mapping {
        void *start;
        size_t size;
    })
    variables;
};

static bool takes(struct kernel_inventory *inventory, struct sample *sample)
{
    bool is_taken = sample->seen++ % sample->stride == 0;
    inventory->has_sampled |= !is_taken;
    return is_taken;
}

/* The fatbins in a section follow each other, with zero padding between them. Damage ends the list,
 * and is reported if there is an `inspection`. */
static fatbin_list fatbins_in(struct inspection *inspection, const struct elf *elf,
                              const char *name)
{
    fatbin_list fatbins = {0};
    const Elf64_Shdr *section = elf_section_named(elf, name);
    const char *data = elf_section_data(elf, section);
    for (size_t offset = 0; data && offset < section->sh_size;) {
        struct fatbin fatbin;
        struct diag diag;
        if (!data[offset]) {
            offset++;
        } else if (fatbin_open(&fatbin, data + offset, section->sh_size - offset, &diag)) {
            VEC_PUSH(&fatbins, fatbin);
            offset += fatbin.size;
        } else {
            if (inspection)
                INSPECT_OBSTACLE(inspection, "a sound fatbin at offset %#zx: %s",
                                 section->sh_offset + offset, diag.text);
            break;
        }
    }
    return fatbins;
}

/* Adds the architectures of one kind to a list such as "sm_80, sm_90a, ". */
static void list_architectures(const fatbin_list *fatbins, enum fatbin_kind kind, char *list,
                               size_t capacity)
{
    VEC_EACH (fatbin, fatbins) {
        for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
            char name[32];
            snprintf(name, sizeof name, "%s_%u%s, ", kind == FATBIN_PTX ? "compute" : "sm",
                     entry.arch, entry.variant);
            if (entry.kind == kind && !strstr(list, name))
                snprintf(list + strlen(list), capacity - strlen(list), "%s", name);
        }
    }
}

static void show_architectures(struct inspection *inspection, const fatbin_list *whole,
                               const fatbin_list *relocatable, enum fatbin_kind kind)
{
    char list[512] = "";
    list_architectures(whole, kind, list, sizeof list);
    list_architectures(relocatable, kind, list, sizeof list);
    inspect_fact(inspection, kind == FATBIN_PTX ? "PTX" : "SASS", "%.*s",
                 *list ? (int)strlen(list) - 2 : 4, *list ? list : "none");
}

static void fail(struct kernel_inventory *inventory, const char *what, const char *symbol,
                 const char *why)
{
    if (inventory->failures++ >= MAX_SHOWN)
        return;
    SCOPED_TEXT name = demangle_briefly(symbol);
    INSPECT_OBSTACLE(inventory->inspection, "%s %s%s%s", what, name, *why ? ": " : "", why);
}

/* Uses mmap(), because a variable may be large and is seldom written. */
static void *place_variable(void *context, const struct variable *variable)
{
    struct kernel_inventory *inventory = context;
    size_t size = MAX(variable->size, 1);
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    return VEC_PUSH(&inventory->variables, (struct variable_mapping){start, size})->start;
}

/* False if the kernel has been met before. */
static bool meet_kernel(struct kernel_inventory *inventory, const char *name)
{
    if (names_get(&inventory->kernels, slice_of(name)))
        return false;
    char *kept = arena_string(&inventory->memory, name, strlen(name));
    names_set(&inventory->kernels, slice_of(kept), kept);
    return true;
}

static void load_kernels(struct kernel_inventory *inventory, struct program *program)
{
    struct inspection *inspection = inventory->inspection;
    for (size_t i = 0; i < program_kernel_count(program); i++) {
        const char *name = program_kernel_name(program, i);
        size_t weight = meet_kernel(inventory, name) * inventory->fatbins_with_ptx.stride;
        struct kernel *kernel;
        struct diag diag = {.text = "its variables do not fit in memory"};
        if (!takes(inventory, &inventory->parsed) ||
            program_kernel(program, name, &kernel, &diag) == LOOKUP_FOUND) {
            inspection->sound_kernels += weight;
        } else {
            inspection->lacking_kernels += weight;
            fail(inventory, "what is needed by the kernel", name, diag.text);
        }
    }
}

/* Links the PTX of these fatbins into one program. */
static void load_program(struct kernel_inventory *inventory, const struct fatbin *fatbins,
                         size_t count)
{
    ptx_list texts = {0};
    struct diag diag;
    for (size_t i = 0; i < count; i++)
        if (!ptx_extract((struct slice){fatbins[i].data, fatbins[i].size},
                         inventory->inspection->capability, &texts, &diag))
            fail(inventory, "a sound", "fatbin", diag.text);
    VEC(struct ptx_text) units = {0};
    VEC_EACH (text, &texts)
        VEC_PUSH(&units, (struct ptx_text){.name = "PTX", .text = *text});

    struct program_callbacks host = {
        .context = inventory, .place = place_variable, .find_function = externals_find};
    struct program *program =
        units.count ? program_create(units.items, units.count, &host, &diag) : NULL;
    if (program) {
        load_kernels(inventory, program);
        program_destroy(program);
    } else if (units.count) {
        fail(inventory, "what is needed by a", "module", diag.text);
    }
    VEC_EACH (variable, &inventory->variables)
        munmap(variable->start, variable->size);
    VEC_FREE(&inventory->variables);
    VEC_FREE(&units);
    ptx_list_free(&texts);
}

/* Its `kind` is 0 if the fatbin has no cubin. */
static struct fatbin_entry first_cubin(const struct fatbin *fatbin)
{
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);)
        if (entry.kind == FATBIN_CUBIN)
            return entry;
    return (struct fatbin_entry){0};
}

/* A fatbin with no PTX is not an error in itself: nvcc adds one to every executable, and with -rdc
 * the PTX is elsewhere. So this checks each kernel, whose name is taken from the name of its
 * parameter section in the cubin. */
static void find_kernels_without_ptx(struct kernel_inventory *inventory,
                                     const struct fatbin *fatbin)
{
    static const char marker[] = ".nv.constant0.";
    struct fatbin_entry entry = first_cubin(fatbin);
    SCOPED_TEXT cubin = entry.kind ? fatbin_read_ptx(&entry, &(struct diag){0}) : NULL;
    if (!cubin)
        return;
    SCOPED_TEXT advice = ptx_units_advice(fatbin, inventory->path);
    const char *end = cubin + entry.uncompressed_size;
    for (const char *name = cubin;
         (name = memmem(name, (size_t)(end - name), marker, strlen(marker)));) {
        name += strlen(marker);
        if (meet_kernel(inventory, name)) {
            inventory->inspection->lacking_kernels += inventory->fatbins_without.stride;
            fail(inventory, "PTX for the kernel", name, inventory->has_advised ? "" : advice);
            inventory->has_advised = true;
        }
    }
}

/* The bytes that are decompressed to examine the fatbin. */
static size_t code_size(const struct fatbin *fatbin, unsigned capability)
{
    struct fatbin_entry entry;
    return fatbin_choose_ptx(fatbin, capability, &entry)
               ? entry.uncompressed_size
               : 2 * first_cubin(fatbin).uncompressed_size;
}

/* As in a run, units that were linked together need the lowest of their capabilities. */
void inspect_survey_code(struct inspection *inspection, const struct inspect_target *target)
{
    unsigned needed = DEFAULT_CAPABILITY;
    VEC_EACH (object, &target->objects) {
        fatbin_list whole = fatbins_in(NULL, &object->elf, WHOLE_SECTION);
        fatbin_list relocatable = fatbins_in(NULL, &object->elf, RELOCATABLE_SECTION);
        unsigned linked = 0;
        VEC_EACH (fatbin, &relocatable) {
            unsigned lowest = fatbin_lowest_ptx(fatbin);
            linked = lowest && (!linked || lowest < linked) ? lowest : linked;
            inspection->code_size += code_size(fatbin, needed);
        }
        needed = MAX(needed, linked);
        VEC_EACH (fatbin, &whole) {
            needed = MAX(needed, fatbin_lowest_ptx(fatbin));
            inspection->code_size += code_size(fatbin, needed);
        }
        VEC_FREE(&whole);
        VEC_FREE(&relocatable);
    }
    inspection->capability = options()->arch ?: needed;
}

/* Whether shim/torch/torch.c would run CPU kernels in place of the object's. */
static bool is_replaced_by_cpu_kernels(const char *path, const fatbin_list *fatbins)
{
    size_t with_ptx = 0;
    VEC_EACH (fatbin, fatbins)
        with_ptx += fatbin_lowest_ptx(fatbin) != 0;
    bool is_pytorchs = strcmp(basename(path), TORCH_CUDA_LIBRARY) == 0 ||
                       strcmp(basename(path), "libtorch_cuda_linalg.so") == 0;
    if (is_pytorchs && options()->torch_kernels == TORCH_KERNELS_CPU)
        return true;
    return (is_pytorchs || strstr(path, "/torchvision/")) &&
           options()->torch_kernels != TORCH_KERNELS_CUDA && 2 * with_ptx < fatbins->count;
}

/* The strides come from the size of all the objects, so that they share the time. Fatbins without
 * PTX are sampled apart, or a few among many with PTX would be missed. */
static void plan_samples(struct kernel_inventory *inventory, const fatbin_list *relocatable)
{
    const struct inspection *inspection = inventory->inspection;
    size_t size = inspection->is_full ? 0 : inspection->code_size, linked = 0;
    size_t stride = 1 + size / DECOMPRESSED_BYTES;
    VEC_EACH (fatbin, relocatable)
        linked += inspection->is_full ? 0 : code_size(fatbin, inspection->capability);
    inventory->fatbins_with_ptx.stride = inventory->fatbins_without.stride = stride;
    inventory->parsed.stride = 1 + MAX(size / stride, linked) / PARSED_BYTES;
}

static void check_kernels(struct kernel_inventory *inventory, const fatbin_list *whole,
                          const fatbin_list *relocatable)
{
    struct inspection *inspection = inventory->inspection;
    fatbin_list without_ptx = {0};
    plan_samples(inventory, relocatable);
    VEC_EACH (fatbin, whole) {
        bool has_ptx = fatbin_lowest_ptx(fatbin);
        if (!has_ptx && !first_cubin(fatbin).kind)
            continue;
        if (!takes(inventory, has_ptx ? &inventory->fatbins_with_ptx : &inventory->fatbins_without))
            continue;
        load_program(inventory, fatbin, 1); /* a cubin may carry PTX */
        if (!has_ptx)
            VEC_PUSH(&without_ptx, *fatbin);
    }
    load_program(inventory, relocatable->items, relocatable->count);
    VEC_EACH (fatbin, &without_ptx)
        find_kernels_without_ptx(inventory, fatbin);
    VEC_FREE(&without_ptx);

    if (inventory->failures > MAX_SHOWN)
        INSPECT_OBSTACLE(inspection, "the like for %zu more", inventory->failures - MAX_SHOWN);
    bool has_met_all = inventory->fatbins_with_ptx.stride == 1 || !inventory->has_sampled;
    inspect_fact(inspection, "kernels", "%s%zu", has_met_all ? "" : "at least ",
                 inventory->kernels.count);
    inspection->has_sampled |= inventory->has_sampled;
}

void inspect_device_code(struct inspection *inspection, const struct inspected_object *object)
{
    fatbin_list whole = fatbins_in(inspection, &object->elf, WHOLE_SECTION);
    fatbin_list relocatable = fatbins_in(inspection, &object->elf, RELOCATABLE_SECTION);
    if (!whole.count && !relocatable.count)
        return;
    show_architectures(inspection, &whole, &relocatable, FATBIN_PTX);
    show_architectures(inspection, &whole, &relocatable, FATBIN_CUBIN);

    struct kernel_inventory inventory = {.inspection = inspection, .path = object->path};
    if (is_replaced_by_cpu_kernels(object->path, &whole)) {
        inspect_fact(inspection, "kernels", "PyTorch's CPU kernels run in their place");
        inspection->has_cpu_kernels = true;
    } else {
        check_kernels(&inventory, &whole, &relocatable);
    }
    names_free(&inventory.kernels);
    arena_free(&inventory.memory);
    VEC_FREE(&whole);
    VEC_FREE(&relocatable);
}
