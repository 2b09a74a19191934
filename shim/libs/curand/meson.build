# Builds the face of cuRAND, with a table of direction numbers for Sobol's sequence.

# Without Joe and Kuo's numbers, Sobol's sequence is refused.
sobol_source = meson.project_source_root() / '.deps/sobol/new-joe-kuo-6.21201'
has_sobol = import('fs').is_file(sobol_source)
summary('Sobol', has_sobol ? 'built' : 'not built (scripts/setup fetches it)', section: 'Libraries')
joe_kuo = custom_target(
  input: has_sobol ? [sobol_source] : [],
  output: 'joe_kuo.h',
  command: [
    find_program(meson.project_source_root() / 'scripts/gen/directions.py'),
    '@OUTPUT@',
    has_sobol ? ['@INPUT@'] : [],
  ],
)

face = {
  'c_args': ['-O3', '-ffp-contract=off', '-fno-math-errno'],
  'sources': [joe_kuo] + files(
    'directions.c',
    'discrete.c',
    'distribution.c',
    'generator.c',
    'interleave.c',
    'mrg32k3a.c',
    'mt19937.c',
    'philox.c',
    'poisson.c',
    'sequence.c',
    'sobol.c',
    'xorwow.c',
  ),
}
