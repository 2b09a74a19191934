# The benchmarks, which are built only on request, by scripts/bench.
openmp_dep = dependency('openmp', required: false, disabler: true)
opencl_dep = dependency('OpenCL', required: false, disabler: true)

bench_sources = files('kernels.c', 'main.c', 'workloads.c')
bench_lib = static_library(
  'bench',
  bench_sources,
  c_args: '-march=native',
  override_options: 'optimization=3',
  dependencies: openmp_dep,
  build_by_default: false,
)
bench_dep = declare_dependency(
  link_with: bench_lib,
  dependencies: [openmp_dep, cc.find_library('m')],
)

executable('openmp', 'backend_openmp.c', dependencies: bench_dep, build_by_default: false)
if cpu_family == 'x86_64'
  executable(
    'openmp-avx2',
    'backend_openmp.c',
    bench_sources,
    c_args: '-march=x86-64-v3',
    override_options: 'optimization=3',
    dependencies: [openmp_dep, cc.find_library('m')],
    build_by_default: false,
  )
endif
executable(
  'opencl',
  'backend_opencl.c',
  c_args: '-DKERNEL_SOURCE="@0@"'.format(meson.current_source_dir() / 'kernels.cl'),
  dependencies: [bench_dep, opencl_dep],
  build_by_default: false,
)

library_args = ['-I' + test_env['CPATH'], '-L' + test_env['LIBRARY_PATH']]
link_args = {
  'cuda': '-lgomp',
  'gemm': library_args + '-lcublas',
  'growth': ['-L' + meson.project_build_root() / 'interpose', '-lcuda'],
}

foreach name, inputs : {
  'cuda': [files('backend_cuda.cu'), bench_lib.extract_all_objects(recursive: false)],
  'gemm': files('gemm.cu'),
  'growth': files('growth.cu'),
  'overheads': files('overheads.cu'),
  'sort': files('sort.cu'),
}
  custom_target(
    input: inputs,
    output: name,
    depfile: name + '.d',
    command: [
      env_program, test_env['NVCC'], '-O3', '@INPUT@', '-o', '@OUTPUT@', '-MMD', '-MF', '@DEPFILE@',
      link_args.get(name, []),
    ],
  )
endforeach
