/* The part of accel-run --inspect that lists an object's fatbins and loads each kernel with the
 * engine, to find the kernels that have no PTX or use something unsupported. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/demangle.h"
#include "base/run/options.h"
#include "base/text.h"
#include "base/vec.h"
#include "engine/engine.h"
#include "engine/fatbin/fatbin.h"
#include "shim/device/lifecycle/externals.h"
#include "tools/commands/inspect.h"

enum { MAX_SHOWN = 10, DEFAULT_CAPABILITY = 80 };

typedef VEC(struct fatbin) fatbin_list;
typedef VEC(struct ptx_text) unit_list;

struct kernel_inventory {
    struct inspection *inspection;
    struct arena memory;
    struct names kernels; /* those in the PTX */
    size_t failures;
    VEC(struct variable_mapping {
        void *start;
        size_t size;
    })
    variables;
};

/* The fatbins in a section follow each other, with zero padding between them. */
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
    SCOPED_TEXT name = demangle(symbol);
    if (inventory->failures++ < MAX_SHOWN)
        INSPECT_OBSTACLE(inventory->inspection, "%s %.200s: %s", what, name, why);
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

static void load_kernels(struct kernel_inventory *inventory, struct program *program)
{
    for (size_t i = 0; i < program_kernel_count(program); i++) {
        const char *name = program_kernel_name(program, i);
        struct kernel *kernel;
        struct diag diag = {.text = "its variables do not fit in memory"};
        if (program_kernel(program, name, &kernel, &diag) != LOOKUP_FOUND)
            fail(inventory, "what is needed by the kernel", name, diag.text);
        char *kept = arena_string(&inventory->memory, name, strlen(name));
        names_set(&inventory->kernels, slice_of(kept), kept);
    }
}

/* Links the PTX of these fatbins into one program. */
static void load_program(struct kernel_inventory *inventory, const struct fatbin *fatbins,
                         size_t count)
{
    unsigned capability = options()->arch ? options()->arch : DEFAULT_CAPABILITY;
    unit_list units = {0};
    struct diag diag;
    for (size_t i = 0; i < count; i++) {
        struct fatbin_entry entry;
        if (!fatbin_choose_ptx(&fatbins[i], capability, &entry))
            continue;
        char *text = fatbin_read_ptx(&entry, &diag);
        if (text)
            VEC_PUSH(&units, (struct ptx_text){.name = "PTX", .text = text});
        else
            fail(inventory, "a sound", "fatbin", diag.text);
    }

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
    VEC_EACH (unit, &units)
        free((char *)unit->text);
    VEC_FREE(&units);
}

/* A fatbin with no PTX is not an error in itself: nvcc adds one to every executable, and with -rdc
 * the PTX is elsewhere. So this checks each kernel, whose name is taken from the name of its
 * parameter section in the cubin. */
static void find_kernels_without_ptx(struct kernel_inventory *inventory,
                                     const struct fatbin *fatbin)
{
    static const char marker[] = ".nv.constant0.";
    struct fatbin_entry entry = {0};
    while (fatbin_next(fatbin, &entry) && entry.kind != FATBIN_CUBIN)
        ;
    if (fatbin_lowest_ptx(fatbin) || entry.kind != FATBIN_CUBIN)
        return;
    SCOPED_TEXT cubin = fatbin_read_ptx(&entry, &(struct diag){0});
    if (!cubin)
        return;
    SCOPED_TEXT advice = text_format(
        "rebuild it with nvcc -gencode arch=compute_%u,code=compute_%u", entry.arch, entry.arch);
    const char *end = cubin + entry.uncompressed_size;
    for (const char *name = cubin;
         (name = memmem(name, (size_t)(end - name), marker, strlen(marker)));) {
        name += strlen(marker);
        if (!names_get(&inventory->kernels, slice_of(name))) {
            char *kept = arena_string(&inventory->memory, name, strlen(name));
            names_set(&inventory->kernels, slice_of(kept), kept);
            fail(inventory, "PTX for the kernel", name, advice);
        }
    }
}

void inspect_device_code(struct inspection *inspection, const struct elf *elf)
{
    fatbin_list whole = fatbins_in(inspection, elf, ".nv_fatbin");
    fatbin_list relocatable = fatbins_in(inspection, elf, "__nv_relfatbin");
    if (!whole.count && !relocatable.count)
        return;
    show_architectures(inspection, &whole, &relocatable, FATBIN_PTX);
    show_architectures(inspection, &whole, &relocatable, FATBIN_CUBIN);

    struct kernel_inventory inventory = {.inspection = inspection};
    VEC_EACH (fatbin, &whole)
        load_program(&inventory, fatbin, 1);
    load_program(&inventory, relocatable.items, relocatable.count);
    VEC_EACH (fatbin, &whole)
        find_kernels_without_ptx(&inventory, fatbin);
    if (inventory.failures > MAX_SHOWN)
        INSPECT_OBSTACLE(inspection, "the like for %zu more", inventory.failures - MAX_SHOWN);
    inspect_fact(inspection, "kernels", "%zu", inventory.kernels.count);

    names_free(&inventory.kernels);
    arena_free(&inventory.memory);
    VEC_FREE(&whole);
    VEC_FREE(&relocatable);
}
