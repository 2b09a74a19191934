/* The state and helpers of the emitter, which turns a JIT plan into LLVM IR. A varying value
 * becomes a vector of 32 integers or bits. Any other value becomes the scalars of its affine
 * form. */
#pragma once

#include <llvm-c/Core.h>

#include "engine/jit/compiler.h"
#include "engine/jit/llvm/target.h"

#define ENTRY_NAME "kernel"

struct emitted_value {
    LLVMValueRef parts[MAX_GROUPS];
};

/* The current SSA value of a variable. The variables are the kernel's registers, the mask of the
 * lanes that wait at each basic block, and the mask of live lanes. */
struct variable_state {
    struct emitted_value value;
    uint32_t generation; /* `value` is valid only if this equals the emitter's */
    bool is_in_slot;     /* the spill slot holds the same value */
    uint32_t shared_in;  /* the basic block, plus 1, during which waiting lanes need the value */
};

/* Scalar tests which, if they pass, show that a predicate is the same in all lanes. */
struct uniformity_tests {
    ir_value predicate;
    uint32_t generation;
    LLVMValueRef all_lanes_are[2]; /* the tests for all false, and for all true */
};

struct emitter {
    const struct jit_plan *plan;
    const struct ir_function *fn;
    const struct jit_target *target;
    struct arena arena;

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef b;
    LLVMValueRef function;
    LLVMTypeRef i1, i32, i64, pointer;

    LLVMValueRef jit_state, thread_block; /* the arguments */
    LLVMValueRef warp, spill_area;
    LLVMValueRef dispatch; /* the switch that resumes a warp at its safepoint */
    /* Pointers to counters and flags on the function's stack. */
    LLVMValueRef misaligned_bits, spins_left, block_spins, votes, any_waiting, any_striding;
    LLVMBasicBlockRef next_warp, finish_warp, deopt;

    struct variable_state *variables;
    uint32_t generation;
    struct node *nodes;
    uint32_t block, insn_index; /* being emitted */
    LLVMValueRef mask;          /* of the active lanes, as an i32 */
    ir_value last_address;      /* so that neighbouring accesses can share their overheads */
    int64_t last_offset;
    struct uniformity_tests uniformity;
    unsigned prefetch_count; /* how many accesses prefetch, so far */
};

/* builder.c: short forms of LLVM's own constructs. */

LLVMTypeRef lanes_of(LLVMTypeRef element, unsigned lanes); /* 1 lane gives a scalar */
unsigned lane_count(LLVMValueRef value);
LLVMTypeRef class_type(const struct emitter *e, enum ir_class class);
LLVMValueRef word(const struct emitter *e, uint32_t bits);
LLVMValueRef constant_of(LLVMTypeRef type, uint64_t bits); /* in every lane */
/* A constant of the type of `model`, whose lane i holds `step` times the remainder of i / period.
 */
LLVMValueRef ramp(LLVMValueRef model, unsigned period, uint64_t step);
LLVMValueRef splat(struct emitter *e, LLVMValueRef scalar, unsigned lanes);
LLVMValueRef shuffle(struct emitter *e, LLVMValueRef a, LLVMValueRef b, const unsigned *picks,
                     unsigned count);
LLVMValueRef slice_lanes(struct emitter *e, LLVMValueRef vector, unsigned first, unsigned count);
LLVMValueRef join_lanes(struct emitter *e, LLVMValueRef *pieces, unsigned count);
LLVMValueRef mask_to_lanes(struct emitter *e, LLVMValueRef mask);
/* Element i says whether the mask has lane `lanes[i]`, and is false for WARP_SIZE. The result will
 * choose among elements of type `element`. */
LLVMValueRef spread_mask(struct emitter *e, LLVMValueRef mask, const unsigned *lanes,
                         unsigned count, LLVMTypeRef element);
LLVMValueRef lanes_to_mask(struct emitter *e, LLVMValueRef lanes);
LLVMValueRef is_nonzero(struct emitter *e, LLVMValueRef value);
LLVMValueRef byte_offset(struct emitter *e, LLVMValueRef pointer, int64_t offset);
LLVMValueRef element_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef array,
                        LLVMValueRef index);
LLVMValueRef at_offset(struct emitter *e, LLVMValueRef pointer, LLVMValueRef offset);
LLVMValueRef first_lane_of(struct emitter *e, LLVMValueRef mask); /* the mask is not empty */
LLVMValueRef load_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int64_t offset);
LLVMValueRef load_invariant(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                            int64_t offset);
LLVMValueRef store_at(struct emitter *e, LLVMValueRef value, LLVMValueRef pointer, int64_t offset);
LLVMBasicBlockRef new_block(struct emitter *e);

/* Branches to `rarely` if the condition holds, and leaves the builder on the other path. */
void branch_rarely(struct emitter *e, LLVMValueRef condition, LLVMBasicBlockRef rarely);

/* `types` are those that the name is overloaded on. Both lists end with NULL. */
LLVMValueRef call_intrinsic(struct emitter *e, const char *name, LLVMTypeRef *types,
                            LLVMValueRef *arguments);
#define TYPES(...) ((LLVMTypeRef[]){__VA_ARGS__, NULL})
#define VALUES(...) ((LLVMValueRef[]){__VA_ARGS__, NULL})

/* Stores a vector, or loads one if `stored` is NULL. `pointer` is a scalar for consecutive
 * elements, or else a vector. */
LLVMValueRef masked_access(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                           LLVMValueRef lanes, LLVMValueRef stored);

static inline bool all_active(const struct emitter *e)
{
    return LLVMIsAConstantInt(e->mask) && LLVMConstIntGetZExtValue(e->mask) == ALL_LANES;
}

LLVMValueRef warp_is_full(struct emitter *e);
LLVMValueRef any_active(struct emitter *e, unsigned first_lane, unsigned count);
LLVMValueRef workspace_row(struct emitter *e, unsigned index);

/* registers.c: variables, and the kernel's registers. */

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
    return e->variables[variable].generation == e->generation;
}

void set_variable(struct emitter *e, uint32_t variable, struct emitted_value value);

/* Returns zeros for a variable that has no current value. */
struct emitted_value get_variable(struct emitter *e, uint32_t variable);

struct emitted_value read_register(struct emitter *e, ir_value reg); /* reloads it if need be */
LLVMValueRef read_vector(struct emitter *e, ir_value reg);
LLVMValueRef read_lane(struct emitter *e, ir_value reg, unsigned lane); /* not if varying */

/* Writes a register in the active lanes. */
void write_register(struct emitter *e, ir_value reg, const struct affine_form *form,
                    struct emitted_value value);

/* Writes a uniform scalar or a varying vector. */
void write_plain(struct emitter *e, ir_value reg, LLVMValueRef value);

void spill_register(struct emitter *e, ir_value reg);
void reload_register(struct emitter *e, ir_value reg);
struct emitted_value stable_instruction(struct emitter *e, const struct ir_insn *insn,
                                        const struct affine_form *form);
LLVMValueRef load_special(struct emitter *e, enum ir_special special);

/* Calls `function`, a handler, with the current instruction's step and the active lanes. */
void call_on_step(struct emitter *e, LLVMValueRef function);

/* These emit a call to the interpreter's handler for the instruction. The first leaves the results
 * in the workspace's rows, and the second writes them to their registers. */
void pass_to_handler(struct emitter *e, const struct ir_insn *insn);
void call_handler(struct emitter *e, const struct ir_insn *insn);

/* Each of these returns false, having emitted nothing of use, for an instruction that it leaves to
 * a handler. */
bool emit_pure(struct emitter *e, const struct ir_insn *insn);
bool emit_access(struct emitter *e, const struct ir_insn *insn);
bool emit_collective(struct emitter *e, const struct ir_insn *insn);

/* Whether the instruction is an access that is much cheaper if all lanes are known to be active. */
bool access_prefers_full_warp(struct emitter *e, const struct ir_insn *insn);

/* The union of the active lanes' member masks, for a collective. */
LLVMValueRef wanted_members(struct emitter *e, const struct ir_insn *insn);

/* range_tests.c: returns no tests unless both sides are a scalar plus constant offsets. */
struct uniformity_tests emit_range_tests(struct emitter *e, const struct ir_insn *insn);

/* safepoints.c */
void emit_safepoint(struct emitter *e, uint32_t safepoint, const struct ir_insn *insn);

/* Begins the code at which a warp resumes from a safepoint of the current basic block. */
void resume_with_waiting_lanes(struct emitter *e, uint32_t safepoint);

/* straight_line.c: emits the current basic block, all but its terminator. */
void emit_straight_line(struct emitter *e);

/* control_flow.c: emits all the basic blocks, starting where the builder is. */
void emit_blocks(struct emitter *e);

/* warp_loop.c */
LLVMModuleRef emit_kernel(LLVMContextRef context, const struct jit_plan *plan,
                          const struct jit_target *target);
