# The face of NVML (libnvidia-ml), the management library behind nvidia-smi.
nvml_sources = files(
  'affinity.c',
  'properties.c',
  'system.c',
  'usage.c',
)

# Like the driver, NVML serves the programs of earlier releases too, so one build is enough.
nvml_header_flags = {}
found = 'not found, so neither it nor nvidia-smi is built (scripts/setup fetches the header)'
foreach directory : [meson.project_source_root() / '.deps/nvml/include'] + toolkit_includes
  flags = directory == '/usr/include' ? [] : ['-isystem' + directory]
  if fs.is_file(directory / 'nvml.h') and cc.get_define('NVML_API_VERSION', prefix: '#include <nvml.h>', args: flags) == '13'
    nvml_header_flags += {'13': flags}
    found = directory
    break
  endif
endforeach
summary('NVML', found, section: 'Runtimes')

face = {'sources': nvml_sources, 'headers': nvml_header_flags}
