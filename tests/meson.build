# Three kinds of test, each speaking TAP. `scripts/test NAME...` builds and runs the named ones,
# and docs/internals/testing.md has examples.
#
# unit/NAME.c
#     Check, linked with the product's own libraries. Defines the test_suite() of unit/suite.h, and
#     takes one line in unit/meson.build.
# programs/SUBJECT/NAME.cu
#     CUDA through the public API only, so it runs on a GPU too. The subjects are api (the runtime
#     and the driver), kernels (device code) and libraries (cuBLAS and the rest). A program checks
#     itself with programs/harness.cuh. Comments at its top say how to build and run it and what to
#     expect: see run_program.py. Further sources go in programs/SUBJECT/parts/.
# shell/NAME.sh
#     Bash functions named test_*, on top of shell/harness.bash. Sources that they compile go in
#     shell/fixtures/.
#
# Programs and shell tests are found by listing their folders. No test depends on a target, since
# Meson before 1.7 would then build that target by default: the runners call nvcc themselves, and
# the unit tests are built by `ninja unit-tests`.

fs = import('fs')
env_program = find_program('env')
cuda_13_root = meson.project_source_root() / '.deps/cuda-13'

test_env = {
  'BUILD_DIR': meson.project_build_root(),
  'SOURCE_DIR': meson.project_source_root(),
  'CUDA_12': meson.project_source_root() / '.deps/cuda-12',
  'CUDA_13': cuda_13_root,
  'NVCC': cuda_13_root / 'bin/nvcc',
  'CPATH': meson.project_source_root() / '.deps/libraries/include',
  'LIBRARY_PATH': meson.project_source_root() / '.deps/libraries/lib',
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
}

subdir('unit')
subdir('bench')
if get_option('fuzzers')
  subdir('fuzz')
endif

foreach suite, kind : {
  'programs': {'depth': '2', 'pattern': '*.cu', 'runner': find_program('run_program.py')},
  'shell': {'depth': '1', 'pattern': '*.sh', 'runner': find_program('bash')},
}
  search = [suite, '-maxdepth', kind['depth'], '-name', kind['pattern']]
  found = run_command('find', search, check: true).stdout().split()
  test(
    'all-@0@-listed'.format(suite),
    find_program('check_listing.sh'),
    args: [meson.current_source_dir(), suite, kind['depth'], kind['pattern'], found],
    suite: suite,
  )
  foreach path : found
    test(
      fs.stem(path),
      kind['runner'],
      args: meson.current_source_dir() / path,
      suite: suite,
      env: test_env,
      protocol: 'tap',
      timeout: 600,
    )
  endforeach
endforeach
