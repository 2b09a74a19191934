/* Loads programs: indexes PTX text, and on first use turns a kernel into IR and then into the
 * interpreter's code. Each kernel is built in memory of its own, under a lock of its own. */
#include "arch/fpmode.h"
#include "base/run/options.h"
#include "base/threads/lock.h"
#include "engine/check/subscribe.h"
#include "engine/ptx/lower/link.h"
#include "engine/run/kernel.h"

enum { MAX_REGISTERS = 255, MIN_REGISTERS = 8, REGISTERS_PER_BLOCK = 65536 };

/* A GPU allocates registers for multiples of this many threads, and of this many registers. */
enum { THREAD_GRANULE = 128, REGISTER_GRANULE = 8 };

/* Calls a function that reads PTX, and catches the longjmp() with which it reports bad text. */
static enum lookup attempt(struct program *program, struct diag *diag,
                           void (*read)(struct program *, struct ptx_failure *, void *),
                           void *argument)
{
    struct ptx_failure failure = {.diag = diag, .result = LOOKUP_INVALID};
    if (setjmp(failure.escape))
        return *(volatile enum lookup *)&failure.result;
    read(program, &failure, argument);
    return LOOKUP_FOUND;
}

struct unit_list {
    const struct ptx_text *units;
    size_t count;
};

static void read_index(struct program *program, struct ptx_failure *failure, void *argument)
{
    const struct unit_list *list = argument;
    ptx_index(&program->module, list->units, list->count, failure);
}

struct program *program_create(const struct ptx_text *units, size_t unit_count,
                               const struct program_callbacks *callbacks, struct diag *diag)
{
    struct program *program = xcalloc(1, sizeof *program);
    program->module.callbacks = *callbacks;
    unsigned host_mode = fpmode_enter();
    enum lookup result = attempt(program, diag, read_index, &(struct unit_list){units, unit_count});
    fpmode_leave(host_mode);
    if (result == LOOKUP_FOUND)
        return program;
    program_destroy(program);
    return NULL;
}

void kernel_release(struct kernel *kernel)
{
    if (!kernel || --kernel->references)
        return;
    tiering_free_variants(kernel);
    free(kernel->declined);
    code_free(kernel->code);
    ir_kernel_free(&kernel->ir);
    free(kernel);
}

void program_destroy(struct program *program)
{
    if (!program)
        return;
    VEC_EACH (symbol, &program->module.kernels)
        kernel_release((*symbol)->loaded);
    ptx_module_free(&program->module);
    free(program);
}

size_t program_kernel_count(const struct program *program)
{
    return program->module.kernels.count;
}

const char *program_kernel_name(const struct program *program, size_t index)
{
    return program->module.kernels.items[index]->name;
}

size_t program_kernel_index(const struct program *program, uint64_t address)
{
    const ptx_symbols *kernels = &program->module.kernels;
    size_t index = 0;
    while (index < kernels->count && (uintptr_t)kernels->items[index] != address)
        index++;
    return index;
}

static void read_variable(struct program *program, struct ptx_failure *failure, void *argument)
{
    struct ptx_symbol *symbol = argument;
    struct lexer lex = {.source = &symbol->unit->source, .failure = failure};
    ptx_address_of(&program->module, symbol, &lex, symbol->declaration.name.start);
    ptx_initialise_variables(&program->module, &symbol, 1, failure);
}

static enum lookup load_variable(struct program *program, struct ptx_symbol *symbol,
                                 struct diag *diag)
{
    return symbol->declaration.space == IN_SHARED ? LOOKUP_ABSENT
                                                  : attempt(program, diag, read_variable, symbol);
}

struct kernel_load {
    struct ptx_linker linker;
    struct ptx_symbol *symbol;
};

static void read_kernel(UNUSED struct program *program, struct ptx_failure *failure, void *argument)
{
    struct kernel_load *load = argument;
    load->linker.failure = failure;
    ptx_link_kernel(&load->linker, load->symbol);
}

static enum lookup link_kernel(struct kernel *kernel, struct ptx_symbol *symbol,
                               struct kernel_facts assumed, struct diag *diag)
{
    struct ptx_module *module = &kernel->program->module;
    kernel->ir = (struct ir_kernel){.is_checked = module->callbacks.checks};
    struct kernel_load load = {
        {.module = module, .kernel = &kernel->ir, .info = &kernel->info, .assumed = assumed},
        symbol};
    enum lookup result = attempt(kernel->program, diag, read_kernel, &load);
    bool is_final = result != LOOKUP_FOUND || ptx_assumptions_held(&load.linker);
    struct kernel_facts found = load.linker.found;
    ptx_linker_free(&load.linker);
    if (is_final)
        return result;
    ir_kernel_free(&kernel->ir);
    return link_kernel(kernel, symbol, found, diag);
}

static void complete_info(struct kernel *kernel)
{
    struct kernel_info *info = &kernel->info;
    const struct procedure *entry = kernel->code->procedures;
    uint32_t words = (entry->bytes[BANK_32] + entry->bytes[BANK_64]) / ROW_BYTES_32;
    /* ptxas spills registers rather than use so many that the kernel's largest block cannot
     * launch. */
    uint32_t most = REGISTERS_PER_BLOCK /
                    (uint32_t)align_up(MAX(info->max_threads, 1U), THREAD_GRANULE) /
                    REGISTER_GRANULE * REGISTER_GRANULE;
    info->registers = MIN(MAX(words, (uint32_t)MIN_REGISTERS), MIN(most, (uint32_t)MAX_REGISTERS));
    info->local_bytes = kernel->ir.stack_bytes;
    info->empty = entry->fn->blocks.items[0].insns.items[0].op == OP_EXIT;
}

static enum lookup lower_and_translate(struct program *program, struct ptx_symbol *symbol,
                                       struct diag *diag)
{
    HOLD(&symbol->load_lock);
    if (symbol->loaded)
        return LOOKUP_FOUND;
    struct kernel *kernel = xcalloc(1, sizeof *kernel);
    kernel->references = 1;
    kernel->program = program;
    enum lookup result = link_kernel(kernel, symbol, (struct kernel_facts){0}, diag);
    if (result == LOOKUP_FOUND && !ir_prepare(&kernel->ir, diag))
        result = LOOKUP_INVALID;
    if (result != LOOKUP_FOUND) {
        kernel_release(kernel);
        return result;
    }
    if (options()->dump_ir) {
        flockfile(stderr); /* another kernel may be loading */
        ir_print(stderr, &kernel->ir);
        funlockfile(stderr);
    }
    kernel->code = code_translate(&kernel->ir);
    complete_info(kernel);
    if (program->module.callbacks.checks)
        check_subscribe(kernel->code, &program->module, kernel->info.param_bytes);
    symbol->loaded = kernel;
    return LOOKUP_FOUND;
}

static enum lookup load(struct program *program, const char *name, enum ptx_symbol_kind kind,
                        struct ptx_symbol **found, struct diag *diag)
{
    struct ptx_symbol *symbol = *found = ptx_resolve(&program->module, NULL, slice_of(name));
    if (!symbol || symbol->kind != kind || !symbol->defined) {
        diag_fail(diag, "the PTX has no %s '%s'", kind == SYMBOL_KERNEL ? "kernel" : "variable",
                  name);
        return LOOKUP_ABSENT;
    }
    unsigned host_mode = fpmode_enter();
    enum lookup result =
        (kind == SYMBOL_KERNEL ? lower_and_translate : load_variable)(program, symbol, diag);
    fpmode_leave(host_mode);
    return result;
}

enum lookup program_variable(struct program *program, const char *name,
                             const struct variable **variable, struct diag *diag)
{
    struct ptx_symbol *symbol;
    enum lookup result = load(program, name, SYMBOL_VARIABLE, &symbol, diag);
    if (result == LOOKUP_FOUND)
        *variable = &symbol->variable;
    return result;
}

enum lookup program_kernel(struct program *program, const char *name, struct kernel **kernel,
                           struct diag *diag)
{
    struct ptx_symbol *symbol;
    enum lookup result = load(program, name, SYMBOL_KERNEL, &symbol, diag);
    if (result == LOOKUP_FOUND)
        *kernel = symbol->loaded;
    return result;
}

const struct kernel_info *kernel_info(const struct kernel *kernel)
{
    return &kernel->info;
}

struct kernel_usage kernel_usage(const struct kernel *kernel)
{
    return (struct kernel_usage){kernel->interpreted_blocks, kernel->compiled_blocks,
                                 kernel->declined};
}
