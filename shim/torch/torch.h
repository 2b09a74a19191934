/* Runs PyTorch's operators as its own CPU kernels, for builds of PyTorch whose CUDA kernels have no
 * PTX. This header is what the runtime's face and the core call; bridge/ holds the C++ that does
 * the work, which is compiled on the user's machine. docs/pytorch.md has the design. */
#pragma once

#include "base/macros.h"

struct module;

/* The runtime tells of each fatbin as it comes and goes. True if it is libtorch_cuda.so's. */
bool torch_add_fatbin(const void *wrapper);
void torch_remove_fatbin(const void *wrapper);

/* Installs the bridge, if PyTorch has been loaded and needs it. PyTorch asks for the number of
 * devices after it has registered its kernels and before it runs any, so that call comes here.
 * It costs one load if there is nothing to do. */
void torch_install_bridge(void);

/* Gives PyTorch its own kernels back when CUDA is unpatched, and replaces them when it is patched
 * again. */
void torch_suspend_bridge(void);
void torch_resume_bridge(void);

/* PyTorch launches torch.cuda._sleep's kernel without its dispatcher, so the bridge cannot replace
 * it. This gives a module with PTX for that kernel, and NULL for any other or if it has its own. */
struct module *torch_substitute_module(const void *wrapper, const char *kernel_name);
