/* From a plan to LLVM's IR. A varying value is a vector of 32 integers or bits; any other is its
 * form's scalars. */
#pragma once

#include <llvm-c/Core.h>

#include "engine/jit/compiler.h"

#define ENTRY_NAME "kernel"

struct value {
    LLVMValueRef parts[MAX_GROUPS];
};

/* What flows along the jumps: the registers, each block's pending lanes, and the live lanes. */
struct variable_state {
    struct value value;
    uint32_t epoch;     /* it is there only if this is the emitter's */
    bool is_in_slot;    /* as well */
    uint32_t shared_in; /* the block, from 1, whose pending lanes need the register */
};

/* Scalar tests which, if they pass, show that a predicate is the same in all lanes. */
struct verdicts {
    ir_value predicate;
    uint32_t epoch;
    LLVMValueRef surely[2]; /* false, true */
};

struct emitter {
    const struct plan *plan;
    const struct ir_function *fn;
    bool has_avx512;
    struct arena arena;

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef b;
    LLVMValueRef function;
    LLVMTypeRef i1, i32, i64, pointer;

    LLVMValueRef workspace, thread_block; /* the arguments */
    LLVMValueRef warp, record;
    LLVMValueRef dispatch; /* the switch on a record's site */
    /* These are on the stack. */
    LLVMValueRef stray_bits, spins_left, block_spins, votes, any_waiting, any_striding;
    LLVMBasicBlockRef next_warp, finish_warp, stop;

    struct variable_state *variables;
    uint32_t epoch;
    struct node *nodes;
    uint32_t block, insn_index; /* being emitted */
    LLVMValueRef mask;          /* of the active lanes, as an i32 */
    ir_value last_address;      /* so that neighbouring accesses can share their overheads */
    int64_t last_offset;
    struct verdicts verdicts;
    unsigned streams; /* accesses that prefetch, so far */
};

/* values.c: LLVM's own constructs, in fewer words. */

LLVMTypeRef lanes_of(LLVMTypeRef element, unsigned lanes); /* 1 gives the element */
unsigned lane_count(LLVMValueRef value);
LLVMTypeRef class_type(const struct emitter *e, enum ir_class class);
LLVMValueRef word(const struct emitter *e, uint32_t bits);
LLVMValueRef constant_of(LLVMTypeRef type, uint64_t bits); /* in every lane */
LLVMValueRef splat(struct emitter *e, LLVMValueRef scalar, unsigned lanes);
LLVMValueRef shuffle(struct emitter *e, LLVMValueRef a, LLVMValueRef b, const unsigned *picks,
                     unsigned count);
LLVMValueRef slice_lanes(struct emitter *e, LLVMValueRef vector, unsigned first, unsigned count);
LLVMValueRef join_lanes(struct emitter *e, LLVMValueRef *pieces, unsigned count);
/* With AVX-512 only. The indices are taken modulo the warp. */
LLVMValueRef permute_lanes(struct emitter *e, LLVMValueRef words, LLVMValueRef indices);
LLVMValueRef mask_to_lanes(struct emitter *e, LLVMValueRef mask);
LLVMValueRef lanes_to_mask(struct emitter *e, LLVMValueRef lanes);
LLVMValueRef is_nonzero(struct emitter *e, LLVMValueRef value);
LLVMValueRef byte_offset(struct emitter *e, LLVMValueRef pointer, int64_t offset);
LLVMValueRef element_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef array,
                        LLVMValueRef index);
LLVMValueRef at_offset(struct emitter *e, LLVMValueRef pointer, LLVMValueRef offset);
LLVMValueRef first_lane_of(struct emitter *e, LLVMValueRef mask); /* which is not empty */
LLVMValueRef load_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int64_t offset);
LLVMValueRef load_unchanging(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                             int64_t offset);
LLVMValueRef store_at(struct emitter *e, LLVMValueRef value, LLVMValueRef pointer, int64_t offset);
LLVMBasicBlockRef new_block(struct emitter *e);

/* Goes to `rarely` if the condition holds, and leaves the builder in the other case. */
void branch_rarely(struct emitter *e, LLVMValueRef condition, LLVMBasicBlockRef rarely);

/* `types` are those that the name is overloaded on. Both lists end with NULL. */
LLVMValueRef call_intrinsic(struct emitter *e, const char *name, LLVMTypeRef *types,
                            LLVMValueRef *arguments);
#define TYPES(...) ((LLVMTypeRef[]){__VA_ARGS__, NULL})
#define VALUES(...) ((LLVMValueRef[]){__VA_ARGS__, NULL})

static inline bool all_active(const struct emitter *e)
{
    return LLVMIsAConstantInt(e->mask) && LLVMConstIntGetZExtValue(e->mask) == ALL_LANES;
}

LLVMValueRef any_active(struct emitter *e, unsigned first_lane, unsigned count);
LLVMValueRef workspace_row(struct emitter *e, unsigned index);

/* registers.c */

static inline uint32_t pending_variable(const struct emitter *e, uint32_t block)
{
    return (uint32_t)e->fn->values.count + block;
}

static inline uint32_t live_variable(const struct emitter *e)
{
    return pending_variable(e, (uint32_t)e->fn->blocks.count);
}

static inline bool has_variable(const struct emitter *e, uint32_t variable)
{
    return e->variables[variable].epoch == e->epoch;
}

void set_variable(struct emitter *e, uint32_t variable, struct value value);

/* Zeros, for a variable that is not there. */
struct value get_variable(struct emitter *e, uint32_t variable);

LLVMValueRef read_vector(struct emitter *e, ir_value reg);
LLVMValueRef read_lane(struct emitter *e, ir_value reg, unsigned lane); /* not of a varying one */

/* To the active lanes. */
void write_register(struct emitter *e, ir_value reg, const struct form *form, struct value value);

/* A scalar for all lanes, or a vector. */
void write_plain(struct emitter *e, ir_value reg, LLVMValueRef value);

void save_register(struct emitter *e, ir_value reg);
void restore_register(struct emitter *e, ir_value reg);
struct value stable_instruction(struct emitter *e, const struct ir_insn *insn,
                                const struct form *form);
LLVMValueRef load_special(struct emitter *e, enum ir_special special);

/* Calls a handler for the instruction's step and the active lanes. */
void call_on_step(struct emitter *e, LLVMValueRef function);

/* Has the interpreter's handler do the instruction. */
void call_handler(struct emitter *e, const struct ir_insn *insn);

/* Each is false, having emitted nothing of use, for an instruction that it leaves to a handler. */
bool emit_pure(struct emitter *e, const struct ir_insn *insn);
bool emit_access(struct emitter *e, const struct ir_insn *insn);
bool emit_collective(struct emitter *e, const struct ir_insn *insn);

/* doubles.c: arithmetic on scalars or vectors of doubles, or NULL if it has none for `insn`. */
LLVMValueRef double_arithmetic(struct emitter *e, const struct ir_insn *insn,
                               LLVMValueRef *sources);

/* The members of a collective that any active lane names. */
LLVMValueRef wanted_members(struct emitter *e, const struct ir_insn *insn);

/* bounds.c: none, unless both sides are a scalar plus constant offsets. */
struct verdicts foresee_comparison(struct emitter *e, const struct ir_insn *insn);

/* stops.c */
void emit_site(struct emitter *e, uint32_t site, const struct ir_insn *insn);

/* flow.c: all the blocks, from where the builder is. */
void emit_blocks(struct emitter *e);

/* errata.c */
void avoid_masked_ternary_logic(LLVMModuleRef module);

/* kernel.c */
LLVMModuleRef emit_kernel(LLVMContextRef context, const struct plan *plan, bool has_avx512);
