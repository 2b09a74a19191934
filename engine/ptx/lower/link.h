/* Links one kernel: lowers its entry and every function that it can call, and lays out the
 * variables that they use. */
#pragma once

#include "engine/ir/ir.h"
#include "engine/ptx/module.h"

enum { MAX_PARAM_BYTES = 32764, MAX_FRAME_BYTES = 512 << 10 };

/* Facts about the whole kernel that lowering an instruction may need, but that are known only once
 * all of it is lowered. The kernel is lowered with assumed facts, and again if they turn out
 * wrong. */
struct kernel_facts {
    bool addresses_cluster; /* it has .shared::cluster addresses, mapa or getctarank */
    bool reads_shared_size;
    uint32_t shared_bytes; /* the static size; only if the kernel reads it */
};

/* Starts zeroed but for the first five fields. Free it after success and after failure. */
struct ptx_linker {
    struct ptx_module *module;
    struct ptx_failure *failure;
    struct ir_kernel *kernel;
    struct kernel_info *info;
    struct kernel_facts assumed;

    struct kernel_facts found;
    struct arena arena;
    struct names symbol_locations; /* from a symbol to its function, offset or index */
    ptx_symbols functions;
    ptx_symbols addressed; /* the symbols whose addresses the kernel uses */
    uint32_t dynamic_shared_alignment;
    struct names counted_shared;  /* the variables that static_shared_bytes includes */
    uint64_t static_shared_bytes; /* without padding, which ptxas may do better than we do */
    bool calls_indirectly;
    bool links_address_taken;     /* the possible targets of indirect calls are being added */
    struct ptx_function *current; /* the function that is being lowered */
};

void ptx_link_kernel(struct ptx_linker *linker, struct ptx_symbol *entry);

/* If this returns false, the kernel must be linked afresh, assuming the facts that were found. */
bool ptx_assumptions_held(const struct ptx_linker *linker);
void ptx_linker_free(struct ptx_linker *linker);

/* Each adds a symbol to the kernel if it is not there yet, and returns where it is: a function's
 * index, a shared variable's offset, or the index of an address in the kernel's symbols. */
uint32_t ptx_link_function(struct ptx_linker *linker, struct ptx_symbol *function);
uint32_t ptx_link_shared(struct ptx_linker *linker, struct ptx_symbol *variable,
                         const struct lexer *lex, const char *at);
uint32_t ptx_link_address(struct ptx_linker *linker, struct ptx_symbol *symbol,
                          const struct lexer *lex, const char *at);
