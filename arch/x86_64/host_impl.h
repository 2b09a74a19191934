/* The page sizes and names of Linux on x86-64, for arch/host.h. */
#pragma once

enum { HOST_PAGE_BYTES = 4096, HOST_HUGE_PAGE_BYTES = 2 << 20 };

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
enum { ARCH_RELAXATION_BYTES = 16 };

#define ARCH_DYNAMIC_LOADER "/lib64/ld-linux-x86-64.so.2"
#define ARCH_MULTIARCH "x86_64-linux-gnu"
#define ARCH_CUDA_TARGET "x86_64-linux"
