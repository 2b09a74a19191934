# The SIMD sets of x86-64, with the compiler's flags for each. The names are those in simd_impl.h,
# and cpu_impl.h tests for the same features.

# Every processor with AVX2 and FMA has F16C.
avx2_args = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2', '-mpopcnt']
simd_sets = {
  'portable': [],
  'avx2': avx2_args,
  'avx512': avx2_args + [
    '-mavx512f', '-mavx512bw', '-mavx512cd', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512',
  ],
}

# The set that comes after the portable one, for code that is built only twice.
first_extended_simd_set = 'avx2'
