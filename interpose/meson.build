# Builds libaccel, the stand-ins, and everything else that a run needs: the core's modules and the
# programs of tools/. It all goes into this one build directory, and is installed into one, because
# accel-run finds that directory from its own place and the libraries find each other in it.
private_dir = 'lib' / 'accel-run'
source_root = meson.project_source_root()

detect_lib = static_library(
  'detect',
  'detect/cuda_scan.c',
  'detect/elf_reader.c',
  'detect/entry_points.c',
  'detect/executable.c',
  'detect/learn_layout.c',
  'detect/runtime_layout.c',
  'detect/runtime_version.c',
  'detect/search_paths.c',
  'detect/static_libraries.c',
  'detect/unsupported_libraries.c',
  dependencies: base_dep,
)
detect_dep = declare_dependency(link_with: detect_lib, dependencies: base_dep)

rewrite_lib = static_library(
  'rewrite',
  'rewrite/other_threads.c',
  'rewrite/rewrite.c',
  dependencies: base_dep,
)
rewrite_dep = declare_dependency(link_with: rewrite_lib, dependencies: base_dep)

# Every process loads libaccel, so it needs only the C library. Its symbols are bound at load time
# (-z now) because part of it runs while it is being relocated.
libaccel = shared_library(
  'accel',
  'dlopen_hook.c',
  'driver_files.c',
  'dynamic_loader.c',
  'export_table_callers.c',
  'file_hooks.c',
  'go_exit.c',
  'nvrtc_hooks.c',
  'patch_table.c',
  'patch_target.c',
  'process/core_library.c',
  'process/environment.c',
  'process/exec.c',
  'process/exit.c',
  'process/libc_next.c',
  'process/report_files.c',
  'process/sigterm.c',
  'process/system_popen.c',
  'public_api.c',
  'quirk_triggers.c',
  'registration_log.c',
  'start.c',
  'static_compilers.c',
  cpu_family / 'syscall.S',
  cpu_family / 'watched_dlopen.S',
  dependencies: [rewrite_dep, detect_dep],
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,-z,now,-z,nodelete',
  ],
  link_depends: 'exports.map',
  soversion: 0,
  install: true,
  install_dir: private_dir,
)

shared_module(
  'accel-core',
  dependencies: core_dep,
  link_args: [
    '-Wl,--no-undefined',
    '-Wl,--version-script=' + meson.current_source_dir() / 'core.map',
  ],
  link_depends: 'core.map',
  install: true,
  install_dir: private_dir,
)

if llvm_dep.found()
  executable(
    'accel-compiler',
    dependencies: compiler_dep,
    install: true,
    install_dir: private_dir,
  )
endif

# The modules that the library faces load on first use; see shim/libs/meson.build.
foreach name, arguments : library_modules
  shared_module(name, kwargs: arguments, install: true, install_dir: private_dir)
endforeach

# A stand-in library for each soname in a face.conf; shim/meson.build lists them.
gen_stand_in = find_program(source_root / 'scripts/gen/stand_in.py')
stand_in_files = {}
foreach stand_in : stand_ins
  soname = stand_in['soname']
  exports = custom_target(
    input: stand_in['folder'] / 'exports.list',
    output: [soname + '.inc', soname + '.map'],
    depend_files: generator_modules,
    command: [gen_stand_in, stand_in['folder'], stand_in['major'], stand_in['version'], '@OUTPUT@'],
  )
  module = shared_module(
    'stand-in-' + soname.underscorify(),
    'stand_in/forward.c',
    cpu_family / 'stand_in_stubs.S',
    stand_in['no_driver'] != '' ? 'stand_in/fallback_library.c' : 'stand_in/fallback_runtime.c',
    exports,
    c_args: [
      '-DSONAME="@0@"'.format(soname),
      '-DEXPORTS="@0@.inc"'.format(soname),
      '-DABSENT=@0@'.format(stand_in['no_driver']),
    ],
    dependencies: detect_dep,
    link_args: ['-Wl,-soname,' + soname, '-Wl,--version-script=' + exports[1].full_path()],
    link_depends: exports[1],
  )
  # Meson cannot give two libraries one name, even with different versions.
  file = custom_target(
    input: module,
    output: soname,
    command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'], # a program may have it mapped
    install: true,
    install_dir: private_dir,
  )
  stand_in_files += {soname: file}
  # Programs also ask dlopen for a driver's libraries by their bare names.
  if soname.endswith('.so.1')
    bare = soname.substring(0, -2)
    run_command('ln', '-sfn', soname, meson.current_build_dir() / bare, check: true)
    install_symlink(bare, pointing_to: soname, install_dir: private_dir)
  endif
endforeach

if 'libnvidia-ml.so.1' in stand_in_files
  subdir('bin')
endif

foreach script : ['list-package-files', 'ptxas-for-triton']
  configure_file(
    input: source_root / 'scripts' / script,
    output: script,
    copy: true,
    install_dir: private_dir,
    install_mode: 'rwxr-xr-x',
  )
endforeach

executable(
  'accel-preflight',
  preflight_sources,
  dependencies: detect_dep,
  install: true,
  install_dir: private_dir,
)

executable(
  'accel-supervisor',
  supervisor_sources,
  dependencies: base_dep,
  install: true,
  install_dir: private_dir,
)

executable(
  'accel-keep-ptx',
  keep_ptx_sources,
  dependencies: fatbin_dep,
  install: true,
  install_dir: private_dir,
)

executable(
  'accel-tool',
  command_sources,
  dependencies: [core_dep, detect_dep],
  install: true,
  install_dir: private_dir,
)

run_command(
  'ln', '-sfn', meson.current_source_dir() / 'layouts', meson.current_build_dir() / 'layouts',
  check: true,
)
install_subdir('layouts', install_dir: private_dir)

# The PyTorch bridge is installed as source, and compiled against the user's PyTorch on first use.
torch_bridge = meson.project_source_root() / 'shim/torch/bridge'
run_command('ln', '-sfn', torch_bridge, meson.current_build_dir() / 'torch-bridge', check: true)
install_subdir(torch_bridge, install_dir: private_dir / 'torch-bridge', strip_directory: true)

install_headers('accel.h')
