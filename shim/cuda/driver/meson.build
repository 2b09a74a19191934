# The face of the CUDA driver (libcuda).
driver_sources = both_apis_sources + files(
  'array.c',
  'batch_copy.c',
  'context.c',
  'copy.c',
  'device.c',
  'error.c',
  'fill.c',
  'function.c',
  'graph.c',
  'green_context.c',
  'launch.c',
  'legacy_launch.c',
  'linker.c',
  'memory.c',
  'memory_operations.c',
  'module.c',
  'peer.c',
  'pointer.c',
  'proc_address.c',
  'tensor_map.c',
  'texture.c',
  'virtual_memory.c',
)

# A driver serves the programs of earlier releases too, so one build is enough.
driver_header_flags = {}
driver_generated = {}
if '13' in cuda_header_flags
  compiler = cc.cmd_array() + cuda_header_flags['13']
  driver_header_flags += {'13': cuda_header_flags['13']}
  driver_generated += {
    '13': [
      custom_target(
        output: 'error_names_13.h',
        depend_files: generator_modules,
        command: [gen_error_names, files('toolkit.h'), 'cudaError_enum', '@OUTPUT@'] + compiler,
      ),
    ],
  }
endif

face = {
  'sources': driver_sources,
  'c_args': ['-DFOR_DRIVER'],
  'headers': driver_header_flags,
  'generated': driver_generated,
}
