# What every library face is built from. It gives framework_dep, which includes the back end.
framework_lib = static_library(
  'framework',
  'libcall.c',
  'scalar.c',
  'typed_handle.c',
  'workspace.c',
  dependencies: backend_dep,
)
framework_dep = declare_dependency(link_with: framework_lib, dependencies: backend_dep)
