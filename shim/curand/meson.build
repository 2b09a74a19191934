joe_kuo = custom_target(
  output: 'joe_kuo.h',
  command: [
    find_program(meson.project_source_root() / 'scripts/gen_directions.py'),
    '@OUTPUT@',
    meson.project_source_root() / '.deps/libraries/lib/libcurand.so.10',
    meson.project_source_root() / '.deps/cuda-13/lib/libcurand.so.10',
    '/usr/local/cuda/lib64/libcurand.so.10',
    'libcurand.so.10',
  ],
)

libraries += {'curand': {
  'header': 'curand.h',
  'sonames': ['libcurand.so.10'],
  'versioned': true,
  'prefix': 'curand',
  'absent': 203,
  'c_args': ['-O3', '-ffp-contract=off', '-fno-math-errno'],
  'sources': [joe_kuo] + files(
    'directions.c',
    'discrete.c',
    'distribution.c',
    'generator.c',
    'lanes.c',
    'mrg32k3a.c',
    'mt19937.c',
    'mtgp32.c',
    'philox.c',
    'poisson.c',
    'sequence.c',
    'sobol.c',
    'xorwow.c',
  ),
}}
