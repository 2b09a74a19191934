# Builds the readers of fatbins and cubins, which need nothing else of the engine.

fatbin_deps = [base_dep, dependency('liblz4'), dependency('libzstd')]
fatbin_lib = static_library('fatbin', 'cubin.c', 'fatbin.c', 'register_counts.c', dependencies: fatbin_deps)
fatbin_dep = declare_dependency(link_with: fatbin_lib, dependencies: fatbin_deps)
