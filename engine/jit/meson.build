# Builds the JIT's planner, which the core library uses too, and the parts of accel-compiler.

plan_lib = static_library(
  'plan',
  'affine.c',
  'base_pointers.c',
  'plan.c',
  'safepoints.c',
  'thread_frontiers.c',
  c_args: engine_args,
  dependencies: ir_dep,
)

# LLVM is linked statically, which makes the compiler start in a few milliseconds. Meson's own LLVM
# dependency would bring in libraries that only unused parts need. The best tested release comes first.
llvm_names = []
foreach release : range(19, 30)
  llvm_names += 'llvm-config-@0@'.format(release)
endforeach
llvm_config = find_program(llvm_names + 'llvm-config', version: '>=19', required: get_option('compiler'))
llvm_dep = dependency('', required: false)
if llvm_config.found()
  subdir('llvm' / cpu_family)
  llvm_dep = declare_dependency(
    compile_args: ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()],
    link_args: run_command(
      llvm_config, '--link-static', '--ldflags', '--libs', 'passes', target_llvm_components,
      check: true,
    ).stdout().split() + ['-l:libstdc++.so.6', '-l:libz.so.1', '-lzstd'],
  )
  emitter_lib = static_library(
    'emitter',
    'llvm/address_map.c',
    'llvm/arithmetic.c',
    'llvm/builder.c',
    'llvm/coalesced.c',
    'llvm/collectives.c',
    'llvm/compiler.c',
    'llvm/control_flow.c',
    'llvm/gather_scatter.c',
    'llvm/link.c',
    'llvm/memory.c',
    'llvm/patterns.c',
    'llvm/range_tests.c',
    'llvm/registers.c',
    'llvm/safepoints.c',
    'llvm/scalarised.c',
    'llvm/straight_line.c',
    'llvm/warp_loop.c',
    target_sources,
    dependencies: [base_dep, llvm_dep],
  )
  compiler_dep = declare_dependency(
    link_whole: emitter_lib,
    link_with: plan_lib,
    dependencies: ir_dep,
    link_args: [
      '-Wl,--build-id,--gc-sections,--strip-all', # the build ID names cached code
      cc.get_supported_link_arguments('-fuse-ld=gold'),
    ],
  )
endif
