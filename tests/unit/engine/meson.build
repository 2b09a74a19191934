# Builds what the engine's unit tests share: the harness, the random kernel generator and the oracles.

harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    'harness.c',
    'text.c',
    dependencies: engine_dep,
    build_by_default: false,
  ),
  dependencies: engine_dep,
)

generator_dep = declare_dependency(
  link_with: static_library(
    'generator',
    'differential/control.c',
    'differential/cooperation.c',
    'differential/generator.c',
    'differential/memory.c',
    'differential/runner.c',
    'differential/values.c',
    'differential/writer.c',
    dependencies: harness_dep,
    build_by_default: false,
  ),
  dependencies: harness_dep,
)

oracle_dep = declare_dependency(
  sources: files(
    'instructions/approximate.c',
    'instructions/atomic.c',
    'instructions/bits.c',
    'instructions/compare.c',
    'instructions/convert.c',
    'instructions/float.c',
    'instructions/integer.c',
    'instructions/operands.c',
    'instructions/property.c',
    'instructions/real.c',
    'instructions/spelling.c',
    'instructions/trial.c',
    'instructions/type.c',
    'instructions/video.c',
  ),
  dependencies: [harness_dep, mpfr_dep],
)
