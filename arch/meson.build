# arch/ holds what depends on the host's processor. Its headers are the interface: each declares
# what a port must supply, and includes the port's NAME_impl.h. A port is a folder that is named
# after Meson's CPU family, with those files, stack.S, and a meson.build that lists its SIMD sets.
#
# Processor-specific code that needs a higher layer stays in that layer, and a port supplies it too:
#
#   engine/jit/llvm/FAMILY/   LLVM's target, intrinsics and bug workarounds, behind llvm/target.h
#   interpose/FAMILY/         assembly entry points: syscall(), the dlopen() hook, stand-ins' stubs
#
# These hold facts about other people's builds for x86-64, to which a port adds its own:
#
#   interpose/layouts/, interpose/detect/runtime_version.c   the releases of NVIDIA's runtime
#   has_bf16() in shim/libs/cudnn/onednn/module.c            where oneDNN computes in bfloat16
#
# scripts/lint_layers.py rejects inline assembly and intrinsics outside the ports' folders.

ports = ['x86_64']
cpu_family = host_machine.cpu_family()
if cpu_family not in ports
  error('accel-run has no port to @0@, only to @1@. arch/meson.build says what a port supplies.'.format(
    cpu_family, ', '.join(ports),
  ))
endif

subdir(cpu_family)
arch_include = include_directories(cpu_family)
arch_sources = files(cpu_family / 'stack.S')
