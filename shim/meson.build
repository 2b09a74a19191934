# Builds the core library: the virtual device, and a face for each of NVIDIA's libraries.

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

gen_face = find_program(meson.project_source_root() / 'scripts/gen/face.py')
gen_error_names = find_program(meson.project_source_root() / 'scripts/gen/error_names.py')
gen_driver_forms = find_program(meson.project_source_root() / 'scripts/gen/driver_forms.py')
generator_modules = files('../scripts/gen/description.py', '../scripts/gen/entry_points.py')

# `faces` maps each face's folder to the dictionary `face` that its meson.build sets:
#   sources                its C files
#   c_args, dependencies   optional
#   headers                for each major version of CUDA to build it for, the flags that find the
#                          headers. libs/meson.build supplies this for the faces in libs/.
#   generated              optional: for each of those versions, further generated sources
# All else about a face is in its face.conf.
faces = {}
subdir('cuda/both_apis')
foreach name : ['runtime', 'driver', 'nvml']
  subdir('cuda' / name)
  faces += {'cuda' / name: face}
endforeach
subdir('libs')

keyval = import('keyval')
objcopy = find_program('objcopy')
face_objects = []
library_rows = []
partly_listed = [] # the sonames of the faces that list only what they implement
stand_ins = [] # for interpose/meson.build
foreach folder, face : faces
  name = fs.name(folder)
  description = keyval.load(meson.current_source_dir() / folder / 'face.conf')
  require_args = ['-DFACE_INVALID_VALUE=' + description['invalid_value']] # for face/require.h
  if 'keep_reason' in description
    require_args += '-DFACE_KEEP_REASON=' + description['keep_reason']
  endif
  foreach major, flags : face['headers']
    build = name + '_' + major
    table = '@0@_face_@1@'.format(name, major)
    entries = custom_target(
      output: [build + '_entries.c', build + '_prototypes.h'],
      depend_files: [
        folder / 'face.conf',
        folder / 'exports.list',
        folder / 'implemented.list',
        folder / 'toolkit.h',
      ] + generator_modules,
      command: [gen_face, meson.current_source_dir() / folder, major, '@OUTPUT@'] + cc.cmd_array() + flags,
    )
    archive = static_library(
      build,
      face['sources'],
      entries,
      face.get('generated', {}).get(major, []),
      c_args: flags + require_args + face.get('c_args', []),
      dependencies: [framework_dep] + face.get('dependencies', []),
    )
    # Different builds define the same symbols, so each becomes one object whose only global
    # symbol is its table of entry points.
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
    foreach soname : description['sonames'].split()
      served = major
      if description.get('table_for_each_soname', 'false') == 'true'
        served = soname.split('.')[2]
        if served != major and description.get('also_serves', '') != major + ':' + served
          continue
        endif
      else
        library_rows += 'X(@0@, "@1@", "@2@")'.format(table, soname, description['export_prefix'])
        partly_listed += description.get('lists_only_implemented', 'false') == 'true' ? [soname] : []
      endif
      stand_ins += {
        'folder': meson.current_source_dir() / folder,
        'major': served,
        'soname': soname,
        'version': description.get('versioned_symbols', 'false') == 'true' ? soname : '',
        'no_driver': description.get('no_driver', ''),
      }
    endforeach
  endforeach
endforeach
configure_file(output: 'libraries.h', configuration: {
  'LIBRARIES(X)': ' '.join(library_rows),
  'PARTLY_LISTED_SONAMES': '"@0@"'.format(' '.join(partly_listed)),
})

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
  'core.c',
  'cuda/attributes.c',
  'cuda/driver_symbols.c',
  'cuda/error_strings.c',
  'cuda/jit_options.c',
  'face/call.c',
  'face/refusal.c',
  'nvrtc_wrappers.c',
  'report/process_report.c',
  'report/progress_thread.c',
  'torch/bridge_library.c',
  'torch/services.c',
  'torch/torch.c',
  driver_forms,
  dependencies: [device_dep, cuda_headers[newest]],
)
core_dep = declare_dependency(sources: face_objects, link_whole: core_lib, dependencies: framework_dep)
