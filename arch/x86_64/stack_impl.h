/* Stack realignment on x86-64, for arch/stack.h. The functions are in stack.S. */
#pragma once

#define ARCH_REALIGNS_STACK __attribute__((force_align_arg_pointer))
