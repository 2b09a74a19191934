/* Sets up LLVM's code generator for x86-64, and says what AVX2 and AVX-512 can do. */
#include "engine/jit/llvm/target.h"

#include <elf.h>
#include <llvm-c/Target.h>
#include <string.h>

struct jit_target target_capabilities(enum simd simd)
{
    static const struct jit_target avx2 = {.vector_bits = 256};
    static const struct jit_target avx512 = {
        .vector_bits = 512,
        .has_mask_registers = true,
        .has_narrow_masked_accesses = true,
        .has_gather_scatter = true,
        .has_64_bit_conversions = true,
        .has_static_rounding = true,
    };
    return simd == SIMD_AVX512 ? avx512 : avx2;
}

LLVMTargetMachineRef target_create_machine(enum simd simd, LLVMCodeGenOptLevel level)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-unknown-linux-gnu",
                                   simd == SIMD_AVX512 ? "x86-64-v4" : "x86-64-v3", "", level,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

bool target_relocate(uint32_t type, void *place, int64_t distance)
{
    if (type != R_X86_64_PC32 && type != R_X86_64_PLT32)
        return false;
    memcpy(place, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    return true;
}
