# Builds the face of nvJPEG, and finds libjpeg-turbo for the module that interpose/meson.build builds.

jpeg_dep = dependency('libjpeg', required: false)
if jpeg_dep.found()
  library_modules += {'accel-jpeg': {
    'sources': files('codec.c'),
    'dependencies': [base_dep, jpeg_dep],
    'link_args': '-Wl,--no-undefined',
  }}
endif
summary('libjpeg', jpeg_dep.found() ? 'found' : 'not found (libjpeg-dev), so nvJPEG cannot work', section: 'Libraries')

face = {
  'sources': files(
    'buffers.c',
    'decode.c',
    'encode.c',
    'header.c',
    'library.c',
    'output.c',
  ),
}
