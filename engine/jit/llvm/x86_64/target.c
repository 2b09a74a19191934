/* Sets up LLVM's code generator for x86-64, and says what AVX2 and AVX-512 can do. */
#include "engine/jit/llvm/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>

struct jit_target target_capabilities(enum simd simd)
{
    static const struct jit_target avx2 = {.vector_bits = 256};
    static const struct jit_target avx512 = {
        .vector_bits = 512,
        .has_mask_registers = true,
        .has_narrow_masked_accesses = true,
        .has_gather_scatter = true,
        .has_lane_permute = true,
        .has_64_bit_conversions = true,
        .has_static_rounding = true,
    };
    return simd == SIMD_AVX512 ? avx512 : avx2;
}

void target_initialise(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
}

LLVMTargetMachineRef target_create_machine(enum simd simd, LLVMCodeGenOptLevel level)
{
    static const char triple[] = "x86_64-unknown-linux-gnu";
    LLVMTargetMachineRef machine = NULL;
    char *cpu = LLVMGetHostCPUName(), *own = LLVMGetHostCPUFeatures(), *features;
    if (asprintf(&features, "%s%s", own, simd == SIMD_AVX512 ? "" : ",-avx512f") >= 0) {
        machine = LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), triple, cpu, features,
                                          level, LLVMRelocPIC, LLVMCodeModelSmall);
        free(features);
    }
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(own);
    return machine;
}
