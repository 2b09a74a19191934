# The faces of the libraries on top of CUDA. This list is the only place outside its own folder that
# names a face: framework/libcall.h says what the folder holds.
library_faces = [
  'cublas',
  'cublaslt',
  'cudnn',
  'cufft',
  'cufile',
  'cupti',
  'curand',
  'cusolver',
  'cusparse',
  'nccl',
  'npp',
  'nvjpeg',
]

subdir('backend')
subdir('framework')

# Each face is built once, with CUDA 13's headers, and serves CUDA 12 too: what the two releases
# share has not changed.
library_includes = meson.project_source_root() / '.deps/libraries/include'
library_flags = cuda_header_flags.get('13', [])
library_flags += fs.is_dir(library_includes) ? ['-isystem' + library_includes] : []

# A face that calls a CPU library through a shared module of its own adds the module's name here,
# with the keyword arguments for shared_module().
library_modules = {}

foreach library_name : library_faces
  subdir(library_name)
  header = import('keyval').load(meson.current_source_dir() / library_name / 'face.conf')['header']
  built = get_option('libraries') and '13' in cuda_headers and cc.has_header(header, args: library_flags)
  faces += built ? {'libs' / library_name: face + {'headers': {'13': library_flags}}} : {}
  summary(library_name, built ? 'built' : 'not built (scripts/setup fetches the headers)', section: 'Libraries')
endforeach
