# Builds the engine. The handlers in interp/simd/ are built once for each SIMD instruction set.

subdir('fatbin')

# Results must be IEEE's, operation by operation. Rows of lanes are read as several types.
engine_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-strict-aliasing']

# A sanitizer takes minutes over these, whose accesses are a kernel's own. The fuzzers run none.
simd_args = [get_option('fuzzers') ? '-O0' : '-O3']
if get_option('b_sanitize') != 'none'
  simd_args += ['-fno-sanitize=all'] + (get_option('fuzzers') ? [] : ['-O1'])
endif
simd_libs = []
foreach name, args : simd_sets
  simd_libs += static_library(
    'simd-' + name,
    'check/fast_paths.c',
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
  'ir/dead_code.c',
  'ir/evaluate.c',
  'ir/fuse.c',
  'ir/inline.c',
  'ir/ir.c',
  'ir/minifloat.c',
  'ir/nan.c',
  'ir/prepare.c',
  'ir/print.c',
  'ir/simplify.c',
  'ir/split_registers.c',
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
  'check/async_copies.c',
  'check/block_shadow.c',
  'check/epoch.c',
  'check/footprint.c',
  'check/race.c',
  'check/region.c',
  'check/report.c',
  'check/subscribe.c',
  'check/sync.c',
  'check/taint.c',
  'check/tracking.c',
  'check/uninitialised.c',
  'check/vector_clocks.c',
  'fault_guard.c',
  'interp/address_map.c',
  'interp/async_copy.c',
  'interp/atomic.c',
  'interp/barrier.c',
  'interp/block.c',
  'interp/block_state.c',
  'interp/call.c',
  'interp/cluster.c',
  'interp/collective.c',
  'interp/handlers.c',
  'interp/printf_format.c',
  'interp/register_allocator.c',
  'interp/replay.c',
  'interp/shared_memory.c',
  'interp/system_calls.c',
  'interp/texture.c',
  'interp/translate.c',
  'interp/warp.c',
  'jit/cache.c',
  'jit/compile.c',
  'jit/execute.c',
  'ptx/approximate.c',
  'ptx/constant.c',
  'ptx/declaration.c',
  'ptx/features.c',
  'ptx/float_ops.c',
  'ptx/lexer.c',
  'ptx/lower/address.c',
  'ptx/lower/alloca.c',
  'ptx/lower/async_copy.c',
  'ptx/lower/bits.c',
  'ptx/lower/calling_convention.c',
  'ptx/lower/cluster.c',
  'ptx/lower/compare.c',
  'ptx/lower/control.c',
  'ptx/lower/convert.c',
  'ptx/lower/float.c',
  'ptx/lower/fragments.c',
  'ptx/lower/function.c',
  'ptx/lower/grid_sync.c',
  'ptx/lower/integer.c',
  'ptx/lower/link.c',
  'ptx/lower/mbarrier.c',
  'ptx/lower/memory.c',
  'ptx/lower/mma.c',
  'ptx/lower/move.c',
  'ptx/lower/operand.c',
  'ptx/lower/operand_access.c',
  'ptx/lower/prototype.c',
  'ptx/lower/special_registers.c',
  'ptx/lower/statement.c',
  'ptx/lower/sync.c',
  'ptx/lower/texture.c',
  'ptx/lower/video.c',
  'ptx/lower/wmma.c',
  'ptx/module.c',
  'ptx/scope.c',
  'ptx/types.c',
  'ptx/variables.c',
  'run/deadlock_detector.c',
  'run/fault.c',
  'run/launch.c',
  'run/program.c',
  'run/tiering.c',
  c_args: engine_args,
  link_with: [simd_libs, plan_lib],
  dependencies: ir_dep,
)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: ir_dep)
