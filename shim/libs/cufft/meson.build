# Builds the face of cuFFT, and finds pocketfft for the module that computes its transforms.

# pocketfft is one C++ header. Without it, plans fail and say what is missing.
pocketfft_include = meson.project_source_root() / '.deps/pocketfft'
pocketfft_dep = dependency('', required: false)
if add_languages('cpp', native: false, required: false)
  flags = fs.is_dir(pocketfft_include) ? ['-isystem' + pocketfft_include] : []
  if meson.get_compiler('cpp').has_header('pocketfft_hdronly.h', args: flags)
    pocketfft_dep = declare_dependency(
      sources: files('pocketfft.cpp'),
      include_directories: root_include,
      compile_args: flags + ['-ffp-contract=off', '-g0'],
      link_args: ['-Wl,--wrap=__cxa_atexit', '-Wl,--version-script=' + meson.current_source_dir() / 'module.map'],
    )
  endif
endif
if pocketfft_dep.found()
  library_modules += {'accel-fft': {'dependencies': pocketfft_dep}}
endif
summary('pocketfft', pocketfft_dep.found() ? 'built' : 'not built (scripts/setup fetches it)', section: 'Libraries')

face = {
  'sources': files(
    'execute.c',
    'multi_gpu.c',
    'plan.c',
    'planning.c',
    'transform.c',
  ),
}
