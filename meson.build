# Builds accel-run: sets what every folder is compiled with, and visits the folders in turn.

project(
  'accel-run',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DACCEL_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  language: 'c',
)
lock_checks = get_option('lock_checks')
is_for_debugging = get_option('buildtype') == 'debug' or get_option('b_sanitize') != 'none'
if lock_checks.enabled() or (lock_checks.auto() and is_for_debugging)
  add_project_arguments('-DLOCK_CHECKS', language: 'c')
endif

# layers.txt says which folders may include which.
subdir('arch')
root_include = [include_directories('.'), arch_include]
subdir('base')
subdir('engine')
subdir('shim')
subdir('tools')
subdir('interpose')

configure_file(
  input: 'scripts/accel-run',
  output: 'accel-run',
  copy: true,
  install_dir: 'bin',
  install_mode: 'rwxr-xr-x',
)

subdir('packaging')
subdir('tests')
