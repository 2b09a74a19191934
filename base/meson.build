# The base library: containers, text, messages, threads and the state of a run.

# Static, so that demangling does not bring a C++ library into the host.
libiberty = cc.find_library('iberty', static: true)

base_lib = static_library(
  'base',
  'alloc.c',
  'arena.c',
  'build_id.c',
  'demangle.c',
  'diag.c',
  'file.c',
  'hidden_child.c',
  'json.c',
  'log.c',
  'map.c',
  'mmap_stream.c',
  'names.c',
  'run/gpu_identity.c',
  'run/options.c',
  'run/quirks.c',
  'run/run_record.c',
  'run/suppressions.c',
  'run/verdict.c',
  'text.c',
  'threads/affinity.c',
  'threads/backtrace.c',
  'threads/cpus.c',
  'threads/deadline.c',
  'threads/large_stack.c',
  'threads/loader_lock.c',
  'threads/lock_order.c',
  'threads/thread_pool.c',
  'threads/watchdog.c',
  'xml.c',
  arch_sources,
  include_directories: root_include,
)
base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: root_include,
  dependencies: [dependency('threads'), cc.find_library('dl'), libiberty],
)
