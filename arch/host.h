/* Constants that describe the host: its page sizes, and the names that ELF, Debian and NVIDIA give
 * to its architecture. */
#pragma once

/* A port defines:
 *
 *   HOST_PAGE_BYTES        the unit in which memory is mapped and protected
 *   HOST_HUGE_PAGE_BYTES   the size of a transparent huge page
 *   ARCH_NAME              the architecture's name in messages
 *   ARCH_ELF_MACHINE       e_machine in an ELF header
 *   ARCH_RELAXATION_BYTES  how far from a relocation a linker may rewrite instructions
 *   ARCH_DYNAMIC_LOADER    the path of the system's dynamic loader
 *   ARCH_MULTIARCH         the folder under lib/ in which Debian keeps libraries
 *   ARCH_CUDA_TARGET       the folder under targets/ in a CUDA toolkit */
#include "host_impl.h"
