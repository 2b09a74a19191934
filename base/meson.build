# Static, so that demangling does not bring a C++ library into the host.
libiberty = cc.find_library('iberty', static: true)

base_lib = static_library(
  'base',
  'alloc.c',
  'arena.c',
  'backtrace.c',
  'cpus.c',
  'deadline.c',
  'demangle.c',
  'diag.c',
  'file.c',
  'json.c',
  'large_stack.c',
  'log.c',
  'map.c',
  'names.c',
  'options.c',
  'pool.c',
  'record.c',
  'sheet.c',
  'suppressions.c',
  'text.c',
  'verdict.c',
  'watchdog.c',
  'xml.c',
  include_directories: root_include,
)
base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: root_include,
  dependencies: [dependency('threads'), cc.find_library('dl'), libiberty],
)
