# Builds the JIT's planner, which the core library uses too, and the parts of libaccel-jit.so.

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

# LLVM is linked statically and hidden, so that it cannot meet another copy in the host. Meson's own
# LLVM dependency would bring in libraries that only unused parts need.
llvm_config = find_program('llvm-config-19', required: get_option('compiler'))
llvm_dep = dependency('', required: false)
if llvm_config.found()
  subdir('llvm' / cpu_family)
  llvm_dep = declare_dependency(
    compile_args: ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()],
    link_args: run_command(
      llvm_config, '--link-static', '--ldflags', '--libs', 'orcjit', 'passes', target_llvm_components,
      check: true,
    ).stdout().split() + ['-l:libstdc++.so.6', '-l:libz.so.1', '-lzstd'],
  )
  delete_node = '_ZN4llvm12SelectionDAG10DeleteNodeEPNS_6SDNodeE' # see llvm/bailout.c
  emitter_lib = static_library(
    'emitter',
    'llvm/address_map.c',
    'llvm/arithmetic.c',
    'llvm/bailout.c',
    'llvm/builder.c',
    'llvm/coalesced.c',
    'llvm/collectives.c',
    'llvm/compiler.c',
    'llvm/control_flow.c',
    'llvm/gather_scatter.c',
    'llvm/memory.c',
    'llvm/range_tests.c',
    'llvm/registers.c',
    'llvm/safepoints.c',
    'llvm/scalarised.c',
    'llvm/straight_line.c',
    'llvm/warp_loop.c',
    target_sources,
    c_args: '-DDELETE_NODE="@0@"'.format(delete_node),
    dependencies: [base_dep, llvm_dep],
  )
  compiler_map = files('llvm/exports.map')
  compiler_dep = declare_dependency(
    link_whole: emitter_lib,
    link_with: plan_lib,
    dependencies: ir_dep,
    link_args: [
      '-Wl,--version-script=' + meson.current_source_dir() / 'llvm/exports.map',
      '-Wl,--wrap=__cxa_atexit,--wrap=' + delete_node,
      # The build ID names cached code, so it must cover the planner, which only the core calls.
      '-Wl,--build-id,--undefined=plan_create',
      '-Wl,--gc-sections,--no-undefined,--strip-all',
      cc.get_supported_link_arguments('-fuse-ld=gold'),
    ],
  )
endif
