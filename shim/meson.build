# cuda_headers maps each major version whose headers were found to a dependency on them.
fs = import('fs')
toolkit_includes = []
nvcc_on_path = find_program('nvcc', required: false)
if nvcc_on_path.found()
  toolkit_includes += fs.parent(fs.parent(nvcc_on_path.full_path())) / 'include'
endif
toolkit_includes += ['/usr/local/cuda/include', '/usr/include']

cuda_headers = {}
cuda_header_flags = {}
foreach major : ['12', '13']
  chosen = get_option('cuda@0@_include'.format(major))
  candidates = chosen != '' ? [chosen] : [
    meson.project_source_root() / '.deps' / 'cuda-' + major / 'include',
    '/usr/local/cuda-' + major / 'include',
  ] + toolkit_includes
  found = 'not found, so not built (scripts/setup fetches the headers)'
  foreach directory : candidates
    if not fs.is_file(directory / 'cuda_runtime_api.h')
      continue
    endif
    flags = directory == '/usr/include' ? [] : ['-isystem' + directory]
    version = cc.get_define('CUDART_VERSION', prefix: '#include <cuda_runtime_api.h>', args: flags)
    if version.startswith(major)
      cuda_header_flags += {major: flags}
      cuda_headers += {major: declare_dependency(compile_args: flags)}
      found = directory
      break
    endif
  endforeach
  assert(chosen == '' or major in cuda_headers, 'no CUDA @0@ headers in @1@'.format(major, chosen))
  summary('CUDA ' + major, found, section: 'Runtimes')
endforeach
assert(cuda_headers.keys() != [], 'no CUDA 12 or 13 headers were found: run scripts/setup')

# The virtual device, which knows nothing of the toolkit's versions, gives device_dep.
subdir('device')
# What the faces of the libraries compute with gives backend_dep.
subdir('libs/backend')

gen_face = find_program(meson.project_source_root() / 'scripts/gen/face.py')
gen_error_names = find_program(meson.project_source_root() / 'scripts/gen/error_names.py')
gen_driver_forms = find_program(meson.project_source_root() / 'scripts/gen/driver_forms.py')
generator_modules = files('../scripts/gen/apis.py', '../scripts/gen/entry_points.py')

subdir('cuda/dual')
subdir('cuda/runtime')
subdir('cuda/driver')
subdir('cuda/nvml')

# A row for each folder, which also has one in scripts/gen/apis.py.
#   headers    for each major version to build, the flags that find its headers
#   generated  for each, further generated sources
#   sonames    of its stand-ins. The runtime, which may be static, is found apart
#   versioned  whether its symbols have the soname as their version
#   dependencies, c_args   optional
#   prefix     of the names of its functions
#   absent     its code for "there is no driver"
faces = {
  'runtime': {'sources': runtime_sources, 'headers': cuda_header_flags, 'generated': runtime_generated},
  'driver': {
    'sources': driver_sources,
    'c_args': ['-DFOR_DRIVER'],
    'headers': driver_header_flags,
    'generated': driver_generated,
    'sonames': ['libcuda.so.1'],
    'prefix': 'cu',
    'absent': 100,
  },
  'nvml': {
    'sources': nvml_sources,
    'headers': nvml_header_flags,
    'sonames': ['libnvidia-ml.so.1'],
    'prefix': 'nvml',
    'absent': 9,
  },
}

# The libraries on top of CUDA bring their own rows. Each is built once, with CUDA 13's headers, and
# serves CUDA 12 too: what the two releases share has not changed.
library_includes = meson.project_source_root() / '.deps/libraries/include'
library_flags = cuda_header_flags.get('13', [])
library_flags += fs.is_dir(library_includes) ? ['-isystem' + library_includes] : []
libraries = {}
subdir('libs/cublas')
subdir('libs/cublaslt')
subdir('libs/cudnn')
subdir('libs/cufft')
subdir('libs/cupti')
subdir('libs/curand')
subdir('libs/cusolver')
subdir('libs/cusparse')
subdir('libs/nccl')

foreach name, row : libraries
  built = get_option('libraries') and '13' in cuda_headers and cc.has_header(row['header'], args: library_flags)
  faces += built ? {name: row + {'headers': {'13': library_flags}}} : {}
  summary(name, built ? 'built' : 'not built (scripts/setup fetches the headers)', section: 'Libraries')
endforeach

objcopy = find_program('objcopy')
face_objects = []
library_rows = []
foreach name, face : faces
  foreach major, flags : face['headers']
    build = name + '_' + major
    folder = (name in libraries ? 'libs' : 'cuda') / name
    table = '@0@_face_@1@'.format(name, major)
    entries = custom_target(
      output: [build + '_entries.c', build + '_prototypes.h'],
      depend_files: [folder / 'exports.list', folder / 'implemented.list', folder / 'toolkit.h'] + generator_modules,
      command: [gen_face, meson.current_source_dir() / folder, major, '@OUTPUT@'] + cc.cmd_array() + flags,
    )
    archive = static_library(
      build,
      face['sources'],
      entries,
      face.get('generated', {}).get(major, []),
      c_args: flags + face.get('c_args', []),
      dependencies: [backend_dep] + face.get('dependencies', []),
    )
    # Builds define the same names, so each is made one object that shows only its table.
    whole = custom_target(
      input: archive,
      output: build + '_whole.o',
      command: cc.cmd_array() + ['-r', '-nostdlib', '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
    )
    face_objects += custom_target(
      input: whole,
      output: build + '.o',
      command: [objcopy, '--keep-global-symbol=' + table, '@INPUT@', '@OUTPUT@'],
    )
    foreach soname : face.get('sonames', [])
      library_rows += 'X(@0@, "@1@", "@2@")'.format(table, soname, face['prefix'])
    endforeach
  endforeach
endforeach
configure_file(output: 'libraries.h', configuration: {'LIBRARIES(X)': ' '.join(library_rows)})

# What the runtime and the driver have in common is built once, with the newest headers.
newest = cuda_headers.keys()[-1]
driver_forms = custom_target(
  output: 'driver_forms.h',
  depend_files: ['cuda/driver/exports.list', 'cuda/driver/toolkit.h'] + generator_modules,
  command: [gen_driver_forms, meson.current_source_dir() / 'cuda/driver', newest, '@OUTPUT@']
  + cc.cmd_array() + cuda_header_flags[newest],
)
core_lib = static_library(
  'core',
  'compilers.c',
  'core.c',
  'cuda/attributes.c',
  'cuda/driver_symbols.c',
  'cuda/error_strings.c',
  'cuda/jit_options.c',
  'face/call.c',
  'face/refusal.c',
  'progress.c',
  'summary.c',
  driver_forms,
  dependencies: [device_dep, cuda_headers[newest]],
)
core_dep = declare_dependency(sources: face_objects, link_whole: core_lib, dependencies: backend_dep)
