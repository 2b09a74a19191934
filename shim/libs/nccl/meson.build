# Gloo has only a C++ interface, so it is behind a module of its own.
gloo_dep = dependency('', required: false)
if add_languages('cpp', native: false, required: false)
  gloo_dep = meson.get_compiler('cpp').find_library('gloo', has_headers: 'gloo/config.h', required: false)
endif
gloo_sources = files('gloo.cpp')
summary('Gloo', gloo_dep.found() ? 'found' : 'not found (libgloo-dev), so NCCL makes no communicators', section: 'Libraries')

face = {
  'c_args': ['-ftree-vectorize', '-fno-trapping-math'],
  'sources': files(
    'collectives.c',
    'communicator.c',
    'operation.c',
    'init.c',
    'group.c',
    'library.c',
    'transport.c',
    'socket.c',
    'reduce.c',
    'bootstrap.c',
    'errors.c',
  ),
}
