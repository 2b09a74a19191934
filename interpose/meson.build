# All that a run needs is built into this one directory, and installed into one, wherever the
# prefix is. accel-run finds it from its own place, and the libraries find each other in it.
private_dir = 'lib' / 'accel-run'
source_root = meson.project_source_root()

survey_lib = static_library(
  'survey',
  'elf_reader.c',
  'entry_points.c',
  'layout.c',
  'learn.c',
  'paths.c',
  'program.c',
  'refusals.c',
  'release.c',
  'survey.c',
  dependencies: base_dep,
)
survey_dep = declare_dependency(link_with: survey_lib, dependencies: base_dep)

rewrite_lib = static_library('rewrite', 'other_threads.c', 'rewrite.c', dependencies: base_dep)
rewrite_dep = declare_dependency(link_with: rewrite_lib, dependencies: base_dep)

# Every process loads this one, so it needs only the C library. It is bound at once because part
# of it runs while it is being relocated.
libaccel = shared_library(
  'accel',
  'compilers.c',
  'environment.c',
  'exec.c',
  'exit.c',
  'exit_stubs.S',
  'go_exit.c',
  'loader.c',
  'lookout.c',
  'next.c',
  'patch.c',
  'quirk_triggers.c',
  'registry.c',
  'report.c',
  'shell_command.c',
  'sigterm.c',
  'start.c',
  'table.c',
  'target.c',
  'watched_dlopen.S',
  dependencies: [rewrite_dep, survey_dep],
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
  compiler_module = shared_module(
    'accel-jit',
    dependencies: compiler_dep,
    link_depends: compiler_map,
    install: true,
    install_dir: private_dir,
  )
endif

if pocketfft_dep.found()
  shared_module('accel-fft', dependencies: pocketfft_dep, install: true, install_dir: private_dir)
endif

if onednn_dep.found()
  shared_module(
    'accel-onednn',
    onednn_sources,
    include_directories: root_include,
    dependencies: onednn_dep,
    link_args: '-Wl,--no-undefined',
    install: true,
    install_dir: private_dir,
  )
endif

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
    'stand_in/stubs.S',
    stand_in['no_driver'] != '' ? 'stand_in/absent_library.c' : 'stand_in/absent_runtime.c',
    exports,
    c_args: [
      '-DSONAME="@0@"'.format(soname),
      '-DEXPORTS="@0@.inc"'.format(soname),
      '-DABSENT=@0@'.format(stand_in['no_driver']),
    ],
    dependencies: survey_dep,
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

configure_file(
  input: source_root / 'scripts/ptxas-for-triton',
  output: 'ptxas-for-triton',
  copy: true,
  install_dir: private_dir,
  install_mode: 'rwxr-xr-x',
)

executable(
  'accel-preflight',
  'tool/new_run.c',
  'tool/preflight.c',
  dependencies: survey_dep,
  install: true,
  install_dir: private_dir,
)

executable(
  'accel-supervisor',
  'tool/supervisor.c',
  dependencies: base_dep,
  install: true,
  install_dir: private_dir,
)

executable(
  'accel-tool',
  'tool/doctor.c',
  'tool/inspect.c',
  'tool/inspect_code.c',
  'tool/libraries.c',
  'tool/main.c',
  dependencies: [core_dep, survey_dep],
  install: true,
  install_dir: private_dir,
)

run_command(
  'ln', '-sfn', meson.current_source_dir() / 'layouts', meson.current_build_dir() / 'layouts',
  check: true,
)
install_subdir('layouts', install_dir: private_dir)
install_headers('accel.h')
