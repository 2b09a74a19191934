# The JIT's target for x86-64: our sources, and the libraries of LLVM's that they need.

target_sources = files('doubles.c', 'intrinsics.c', 'target.c', 'workarounds.c')
target_llvm_components = ['x86codegen', 'x86asmparser']
