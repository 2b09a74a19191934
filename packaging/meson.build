# Installs what goes with the program: the pkg-config file, manual page, completion and licences.

# The paths are fixed, not taken from --libdir and the like, so that a prefix can be moved.
configure_file(
  input: 'accel.pc.in',
  output: 'accel.pc',
  configuration: {'VERSION': meson.project_version()},
  install_dir: 'lib' / 'pkgconfig',
)
foreach link : ['libaccel.so', 'libaccel.so.0']
  install_symlink(link, pointing_to: 'accel-run' / 'libaccel.so.0', install_dir: 'lib')
endforeach

install_man('accel-run.1')
install_data('completion.bash', rename: 'accel-run', install_dir: 'share/bash-completion/completions')
install_data('../LICENSE', rename: 'copyright', install_dir: 'share/doc/accel-run')

works = ['libiberty', 'xxhash']
works += llvm_dep.found() ? ['llvm'] : []
works += pocketfft_dep.found() ? ['pocketfft'] : []
works += 'libs/curand' in faces and has_sobol ? ['sobol'] : []
custom_target(
  output: 'third-party-notices',
  command: [
    find_program(source_root / 'scripts/gen/notices.py'),
    '@OUTPUT@',
    ','.join(works),
    cc.cmd_array(),
    library_flags,
    '-isystem' + pocketfft_include,
  ],
  install: true,
  install_dir: 'share/doc/accel-run',
)
