# The face of the CUDA runtime (libcudart), which is built once for each major version.
runtime_sources = both_apis_sources + files(
  'array.c',
  'array_copy.c',
  'batch_copy.c',
  'channel.c',
  'copy.c',
  'cuda11.c',
  'device.c',
  'error.c',
  'function.c',
  'graph.c',
  'green_context.c',
  'launch.c',
  'library.c',
  'memory.c',
  'peer.c',
  'properties.c',
  'registration.c',
  'texture.c',
)

runtime_generated = {}
foreach major, flags : cuda_header_flags
  runtime_generated += {
    major: custom_target(
      'runtime-errors-' + major,
      output: 'error_names_@0@.h'.format(major),
      depend_files: generator_modules,
      command: [gen_error_names, files('toolkit.h'), 'cudaError', '@OUTPUT@'] + cc.cmd_array() + flags,
    ),
  }
endforeach

face = {'sources': runtime_sources, 'headers': cuda_header_flags, 'generated': runtime_generated}
