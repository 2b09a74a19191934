# The arithmetic that the library faces share. It gives backend_dep.
converter_libs = []
foreach name, args : {'portable': [], 'extended': simd_sets[first_extended_simd_set]}
  converter_libs += static_library(
    'converters-' + name,
    'elements_simd.c',
    c_args: engine_args + args + ['-O3', '-g1', '-DCONVERTERS=converters_' + name],
    dependencies: base_dep,
  )
endforeach

backend_lib = static_library(
  'backend',
  'elements.c',
  'gemm.c',
  'matrix.c',
  'openblas.c',
  'parallel.c',
  'private_library.c',
  c_args: ['-O3', '-fno-strict-aliasing'],
  link_with: converter_libs,
  dependencies: device_dep,
)
backend_dep = declare_dependency(link_with: backend_lib, dependencies: device_dep)
