subdir('fatbin')

# Results must be IEEE's, operation by operation. Rows of lanes are read as several types.
engine_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-strict-aliasing']

# Every processor with AVX2 and FMA has F16C.
avx2_args = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2', '-mpopcnt']
simd_sets = {
  'portable': [],
  'avx2': avx2_args,
  'avx512': avx2_args + [
    '-mavx512f', '-mavx512bw', '-mavx512cd', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512',
  ],
}
# A sanitizer takes minutes over these, whose accesses are a kernel's own. The fuzzers run none.
simd_args = [get_option('fuzzers') ? '-O0' : '-O3']
if get_option('b_sanitize') != 'none'
  simd_args += ['-fno-sanitize=all'] + (get_option('fuzzers') ? [] : ['-O1'])
endif
simd_libs = []
foreach name, args : simd_sets
  simd_libs += static_library(
    'simd-' + name,
    'check/quick.c',
    'interp/simd/arithmetic.c',
    'interp/simd/lanes.c',
    'interp/simd/matrix.c',
    'interp/simd/memory.c',
    'interp/simd/sample.c',
    c_args: engine_args + args + simd_args + ['-g1', '-DSIMD_SET=' + name],
    dependencies: base_dep,
  )
endforeach

ir_lib = static_library(
  'ir',
  'ir/analysis.c',
  'ir/blocks.c',
  'ir/build.c',
  'ir/dead.c',
  'ir/evaluate.c',
  'ir/fuse.c',
  'ir/inline.c',
  'ir/ir.c',
  'ir/minifloat.c',
  'ir/nan.c',
  'ir/prepare.c',
  'ir/print.c',
  'ir/registers.c',
  'ir/simplify.c',
  'ir/validate.c',
  c_args: engine_args,
  dependencies: base_dep,
)
ir_dep = declare_dependency(link_with: ir_lib, dependencies: [base_dep, cc.find_library('m')])

subdir('jit')

engine_lib = static_library(
  'engine',
  'address_space.c',
  'check/access.c',
  'check/copies.c',
  'check/epoch.c',
  'check/footprint.c',
  'check/init.c',
  'check/order.c',
  'check/race.c',
  'check/recent.c',
  'check/region.c',
  'check/report.c',
  'check/subscribe.c',
  'check/sync.c',
  'check/taint.c',
  'check/tracking.c',
  'fault.c',
  'guard.c',
  'interp/allocate.c',
  'interp/async.c',
  'interp/atomic.c',
  'interp/barrier.c',
  'interp/block.c',
  'interp/call.c',
  'interp/cluster.c',
  'interp/collective.c',
  'interp/format.c',
  'interp/handlers.c',
  'interp/reach.c',
  'interp/replay.c',
  'interp/services.c',
  'interp/shared.c',
  'interp/storage.c',
  'interp/texture.c',
  'interp/translate.c',
  'interp/warp.c',
  'jit/cache.c',
  'jit/execute.c',
  'jit/obtain.c',
  'launch.c',
  'program.c',
  'ptx/address.c',
  'ptx/approximate.c',
  'ptx/cluster.c',
  'ptx/constant.c',
  'ptx/declaration.c',
  'ptx/features.c',
  'ptx/floats.c',
  'ptx/fragments.c',
  'ptx/function.c',
  'ptx/grid.c',
  'ptx/lexer.c',
  'ptx/link.c',
  'ptx/lower_bits.c',
  'ptx/lower_compare.c',
  'ptx/lower_control.c',
  'ptx/lower_convert.c',
  'ptx/lower_copy.c',
  'ptx/lower_float.c',
  'ptx/lower_integer.c',
  'ptx/lower_mbarrier.c',
  'ptx/lower_memory.c',
  'ptx/lower_mma.c',
  'ptx/lower_move.c',
  'ptx/lower_stack.c',
  'ptx/lower_sync.c',
  'ptx/lower_texture.c',
  'ptx/lower_video.c',
  'ptx/lower_wmma.c',
  'ptx/module.c',
  'ptx/operand.c',
  'ptx/prototype.c',
  'ptx/scope.c',
  'ptx/special.c',
  'ptx/statement.c',
  'ptx/types.c',
  'ptx/values.c',
  'ptx/variables.c',
  'ptx/words.c',
  'stall.c',
  'variant.c',
  c_args: engine_args,
  link_with: [simd_libs, plan_lib],
  dependencies: ir_dep,
)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: ir_dep)
