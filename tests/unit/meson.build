# The unit tests, which use Check and link the product's own libraries.

check_dep = dependency('check', required: false)
mpfr_dep = dependency('mpfr', required: false)
if not check_dep.found() or not mpfr_dep.found()
  # The product builds without Check and MPFR, but a run of the tests must not pass without the unit
  # tests.
  complain = [
    'sh',
    '-c',
    'echo "The unit tests need Check and MPFR: run scripts/setup test, then scripts/build" >&2; exit 1',
  ]
  test('unit-tests-are-built', env_program, args: complain, suite: 'unit')
  run_target('unit-tests', command: [env_program, complain])
  subdir_done()
endif

subdir('engine')

# NAME.c, and what it needs besides Check. Helper sources come in through declare_dependency().
unit_tests = {
  'arena': [base_dep],
  'asynchrony': [harness_dep],
  'backend': [backend_dep],
  'cpus': [base_dep],
  'demangle': [base_dep],
  'device_memory': [device_dep],
  'device_modules': [device_dep],
  'differential': [generator_dep],
  'fatbin': [fatbin_dep],
  'grammar': [harness_dep],
  'instructions': [oracle_dep],
  'ir_validate': [ir_dep],
  'kernel_cache': [engine_dep],
  'large_products': [harness_dep],
  'limits': [harness_dep, fatbin_dep],
  'linking': [harness_dep],
  'lock_order': [base_dep],
  'map': [base_dep],
  'matrices': [harness_dep],
  'options': [base_dep],
  'pending_errors': [device_dep],
  'private_library': [backend_dep, declare_dependency(link_args: '-Wl,--export-dynamic')],
  'ranges': [device_dep],
  'rewrite': [rewrite_dep],
  'switching': [harness_dep],
  'syntax': [generator_dep],
  'thread_pool': [base_dep],
  'tile_moves': [harness_dep],
  'validity': [harness_dep],
}

suite_main = static_library('suite', 'suite.c', dependencies: check_dep, build_by_default: false)
unit_executables = []
unit_env = test_env + {
  'CK_TAP_LOG_FILE_NAME': '-',
  'CK_VERBOSITY': 'silent',
  'ACCEL_COMPILER': meson.project_build_root() / 'interpose/accel-compiler',
}

# The tests that are run again with other settings.
repeats = {
  'backend': {'portable': {'ACCEL_SIMD': 'portable', 'ACCEL_THREADS': '5'}},
  'instructions': {
    'jit': {'ACCEL_ENGINE': 'jit', 'TEST_ONE_IN': '3'},
    'avx2': {'ACCEL_ENGINE': 'interp', 'ACCEL_SIMD': 'avx2'},
    'portable': {'ACCEL_ENGINE': 'interp', 'ACCEL_SIMD': 'portable'},
  },
}

foreach name, dependencies : unit_tests
  unit_executable = executable(
    name,
    name + '.c',
    link_with: suite_main,
    dependencies: [check_dep, dependencies],
    build_by_default: false,
  )
  unit_executables += unit_executable
  foreach way, variables : {'': {}} + repeats.get(name, {})
    test(
      way == '' ? name : name + '-' + way,
      env_program,
      args: unit_executable.full_path(),
      suite: 'unit',
      env: unit_env + variables,
      protocol: 'tap',
      timeout: 600,
    )
  endforeach
endforeach
alias_target('unit-tests', unit_executables)
