/* Lowers a kernel's functions from a work list, numbers its functions and addresses, and lays out
 * its shared memory. */
#include "engine/ptx/lower/link.h"

#include "engine/ptx/lower/function.h"

struct numbering {
    struct {
        const struct ptx_symbol *symbol;
        uint64_t is_address;
    } key;
    uint32_t number;
    bool assigned;
};

static struct numbering *numbering_of(struct ptx_linker *linker, const struct ptx_symbol *symbol,
                                      bool is_address)
{
    struct numbering probe = {.key = {symbol, is_address}};
    struct numbering *found =
        names_get(&linker->symbol_locations, (struct slice){(char *)&probe.key, sizeof probe.key});
    if (!found) {
        found = arena_copy(&linker->arena, &probe, sizeof probe);
        names_set(&linker->symbol_locations, (struct slice){(char *)&found->key, sizeof found->key},
                  found);
    }
    return found;
}

static void assign(struct numbering *numbering, uint64_t number)
{
    numbering->number = (uint32_t)number;
    numbering->assigned = true;
}

uint32_t ptx_link_function(struct ptx_linker *linker, struct ptx_symbol *function)
{
    struct numbering *index = numbering_of(linker, function, false);
    if (!index->assigned) {
        assign(index, linker->functions.count);
        VEC_PUSH(&linker->functions, function);
        ir_add_function(linker->kernel, function->name);
    }
    return index->number;
}

/* Under --check, leaves a gap after each shared variable so that overruns show. The gaps come out
 * of the 1 KiB that no device lets a block have. */
static void set_apart(struct ptx_linker *linker, const struct ptx_symbol *variable, uint32_t start)
{
    enum { GAP = 64, SPARE_BYTES = 1024 };
    struct ir_kernel *kernel = linker->kernel;
    VEC_PUSH(&kernel->shared_variables,
             (struct ir_span){start, (uint32_t)variable->variable.size, variable->name});
    if (kernel->shared_bytes + GAP < linker->info->shared_bytes + SPARE_BYTES)
        kernel->shared_bytes += GAP;
}

/* Enforces ptxas's limit on static shared memory, which only an "a" target may exceed. What
 * indirect calls reach is not counted, since we link every function whose address is taken, and
 * ptxas may link fewer. */
static void count_shared(struct ptx_linker *linker, struct ptx_symbol *variable,
                         const struct lexer *lex, const char *at)
{
    enum { MAX_STATIC_SHARED_BYTES = 48 << 10 };
    const struct ptx_unit *unit = linker->functions.items[0]->unit;
    if (linker->links_address_taken || unit->target_suffix == 'a' || !ptx_version_is_known(unit))
        return;
    /* ptxas may count two functions' variables of the same name as one. */
    if (names_get(&linker->counted_shared, slice_of(variable->name)))
        return;
    names_set(&linker->counted_shared, slice_of(variable->name), variable);
    if ((linker->static_shared_bytes += variable->variable.size) > MAX_STATIC_SHARED_BYTES)
        lex_invalid(lex, at,
                    "the kernel has %llu bytes of static shared memory, and the limit is %d",
                    (unsigned long long)linker->static_shared_bytes, MAX_STATIC_SHARED_BYTES);
}

uint32_t ptx_link_shared(struct ptx_linker *linker, struct ptx_symbol *variable,
                         const struct lexer *lex, const char *at)
{
    struct numbering *offset = numbering_of(linker, variable, false);
    if (!offset->assigned) {
        uint64_t size = variable->variable.size, alignment = variable->variable.alignment;
        uint64_t start = align_up(linker->kernel->shared_bytes, alignment);
        count_shared(linker, variable, lex, at);
        if (start + size > MAX_SHARED_BYTES)
            lex_fail(lex, at, "the kernel needs more than %d bytes of shared memory",
                     MAX_SHARED_BYTES);
        assign(offset, start);
        linker->kernel->shared_alignment =
            MAX(linker->kernel->shared_alignment, (uint32_t)alignment);
        linker->kernel->shared_bytes = (uint32_t)(start + size);
        linker->info->shared_bytes =
            (uint32_t)(align_up(linker->info->shared_bytes, alignment) + size);
        if (linker->kernel->is_checked)
            set_apart(linker, variable, offset->number);
    }
    return offset->number;
}

uint32_t ptx_link_address(struct ptx_linker *linker, struct ptx_symbol *symbol,
                          const struct lexer *lex, const char *at)
{
    struct numbering *index = numbering_of(linker, symbol, true);
    if (!index->assigned) {
        assign(index, linker->kernel->symbols.count);
        VEC_PUSH(&linker->kernel->symbols, ptx_address_of(linker->module, symbol, lex, at));
        VEC_PUSH(&linker->addressed, symbol);
    }
    return index->number;
}

/* A function pointer may come from another kernel or from the host, so every function whose address
 * is taken anywhere is linked. */
static void link_address_taken(struct ptx_linker *linker)
{
    linker->links_address_taken = true;
    ptx_find_address_taken(linker->module, linker->failure);
    VEC_EACH (function, &linker->module->functions) {
        if ((*function)->address_taken) {
            uint32_t index = ptx_link_function(linker, *function);
            linker->kernel->functions.items[index]->pointer = (uintptr_t)*function;
        }
    }
}

static void lower_from(struct ptx_linker *linker, size_t first)
{
    for (size_t i = first; i < linker->functions.count; i++)
        ptx_lower_function(linker, linker->functions.items[i], linker->kernel->functions.items[i]);
}

static void check_call(const struct ptx_linker *linker, const struct ir_insn *call)
{
    const struct ir_function *callee = linker->kernel->functions.items[call->imm];
    if (call->src_count == callee->params.count && call->dst_count == callee->result_count)
        return;
    struct ir_position position = linker->kernel->positions.items[call->position];
    const struct ptx_text *source = &linker->module->units[position.unit].source;
    const char *at = source->text + position.offset;
    struct lexer lex = lex_start(source, at, linker->failure);
    lex_fail(&lex, at, "the call does not match the definition of '%s'", callee->name);
}

/* A callee's parameters are known only once it has been lowered, which is after its callers. */
static void check_calls(const struct ptx_linker *linker)
{
    VEC_EACH (fn, &linker->kernel->functions)
        EACH_INSN (insn, *fn)
            if (insn->op == OP_CALL)
                check_call(linker, insn);
}

void ptx_link_kernel(struct ptx_linker *linker, struct ptx_symbol *entry)
{
    struct ir_kernel *kernel = linker->kernel;
    *linker->info = (struct kernel_info){
        .name = entry->name,
        .max_threads = MAX_BLOCK_THREADS,
        .target = entry->unit->target,
    };
    VEC_EACH (constant, &linker->module->constants)
        linker->info->constant_bytes += (uint32_t)(*constant)->variable.size;
    VEC_PUSH(&kernel->positions, (struct ir_position){
                                     .unit = (uint32_t)(entry->unit - linker->module->units),
                                     .offset = (uint32_t)(entry->header - entry->unit->source.text),
                                 });
    kernel->frame_alignment = FRAME_ALIGNMENT;
    ptx_link_function(linker, entry);
    lower_from(linker, 0);
    if (linker->calls_indirectly) {
        size_t lowered = linker->functions.count;
        link_address_taken(linker);
        lower_from(linker, lowered);
    }
    check_calls(linker);
    ptx_initialise_variables(linker->module, linker->addressed.items, linker->addressed.count,
                             linker->failure);

    /* Every frame's size is rounded up, since any frame may come to lie under the one that needs
     * most alignment. */
    VEC_EACH (fn, &kernel->functions)
        (*fn)->frame_bytes = (uint32_t)align_up((*fn)->frame_bytes, kernel->frame_alignment);
    kernel->dynamic_shared_offset =
        (uint32_t)align_up(kernel->shared_bytes, MAX(linker->dynamic_shared_alignment, 16U));
    kernel->shared_alignment = MAX(kernel->shared_alignment, linker->dynamic_shared_alignment);
    kernel->uses_dynamic_shared = linker->dynamic_shared_alignment;
    if (linker->found.reads_shared_size)
        linker->found.shared_bytes = linker->info->shared_bytes;
}

bool ptx_assumptions_held(const struct ptx_linker *linker)
{
    return linker->assumed.addresses_cluster == linker->found.addresses_cluster &&
           linker->assumed.shared_bytes == linker->found.shared_bytes;
}

void ptx_linker_free(struct ptx_linker *linker)
{
    if (linker->current)
        ptx_function_free(linker->current);
    names_free(&linker->symbol_locations);
    names_free(&linker->counted_shared);
    VEC_FREE(&linker->functions);
    VEC_FREE(&linker->addressed);
    arena_free(&linker->arena);
}
