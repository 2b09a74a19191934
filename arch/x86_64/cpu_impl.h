/* Reads an x86 processor's features from CPUID, for arch/cpu.h. */
#pragma once

static inline enum simd arch_widest_simd(void)
{
    __builtin_cpu_init();
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
    bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return has_avx512 ? SIMD_AVX512 : has_avx2 ? SIMD_AVX2 : SIMD_PORTABLE;
}

/* Unless told the type of core, OpenBLAS takes a processor newer than itself for a Pentium 4. */
static inline char *arch_openblas_core_setting(enum simd simd)
{
    static char *const settings[] = {
        [SIMD_AVX2] = "OPENBLAS_CORETYPE=Haswell", [SIMD_AVX512] = "OPENBLAS_CORETYPE=SkylakeX"};
    return settings[simd];
}
