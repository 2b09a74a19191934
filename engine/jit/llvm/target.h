/* What the JIT needs to know about the host's processor, and the code that only that processor has.
 * Each port (see arch/meson.build) implements this in a subfolder that is named after it. */
#pragma once

#include <llvm-c/TargetMachine.h>

#include "arch/simd.h"
#include "engine/ir/ir.h"

struct emitter;

/* What the vector instructions of a SIMD set can do. */
struct jit_target {
    unsigned vector_bits;
    bool has_mask_registers;         /* that hold a bit for each lane */
    bool has_narrow_masked_accesses; /* to elements of 8 and 16 bits */
    bool has_gather_scatter;         /* worth using */
    bool has_64_bit_conversions;     /* between 64-bit integers and floating point */
    bool has_static_rounding;        /* an instruction can name its own rounding mode */
};

struct jit_target target_capabilities(enum simd simd);

/* A machine whose code runs on every processor that has the SIMD set, so that hosts can share a
 * cache. NULL if LLVM has none. */
LLVMTargetMachineRef target_create_machine(enum simd simd, LLVMCodeGenOptLevel level);

/* Rewrites optimised LLVM IR that LLVM's code generator would compile wrongly. */
void target_avoid_miscompilations(const struct jit_target *target, LLVMModuleRef module);

/* Applies an ELF relocation at `place`. `distance` leads from there to the symbol plus the addend.
 * Returns false for a type that would tie the code to an address. */
bool target_relocate(uint32_t type, void *place, int64_t distance);

/* Emitters. Their vectors have a lane for each thread of a warp, unless they say otherwise. */

/* Lane i of the result is lane `indices[i]`, modulo the warp size, of `words`. */
LLVMValueRef target_permute_lanes(struct emitter *e, LLVMValueRef words, LLVMValueRef indices);

/* Multiplies signed 16-bit elements, and adds each pair of neighbouring products into 32 bits. The
 * vectors have `vector_bits` bits. */
LLVMValueRef target_multiply_add_pairs(struct emitter *e, LLVMValueRef x, LLVMValueRef y);

/* The rest return NULL, having emitted nothing, if the target has no instruction for the job. */

/* Shifts words right, giving zero for a count of 32 or more, if that is cheaper than a select. */
LLVMValueRef target_shift_right(struct emitter *e, LLVMValueRef words, LLVMValueRef counts);

/* Multiplies singles by 2 to the power of `exponents`, which are whole numbers held in singles. */
LLVMValueRef target_scale(struct emitter *e, LLVMValueRef values, LLVMValueRef exponents);

/* Arithmetic on vectors with a rounding mode other than the nearest. `sources` has three members,
 * of which those that are not used are NULL. */
LLVMValueRef target_rounded_arithmetic(struct emitter *e, const struct ir_insn *insn,
                                       LLVMValueRef *sources);

/* Arithmetic on scalars or vectors of doubles, in which the first NaN among the sources keeps its
 * sign and payload. */
LLVMValueRef target_double_arithmetic(struct emitter *e, const struct ir_insn *insn,
                                      LLVMValueRef *sources);
