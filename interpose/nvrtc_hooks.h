/* Gets NVIDIA's compilers to keep the PTX in what they make. */
#pragma once

#include "interpose/dynamic_loader.h"

bool is_compiler(const struct loaded_object *object);

/* Puts the wrappers of shim/nvrtc_wrappers.h in front of the object, if it is NVRTC or nvJitLink.
 * They stay while unpatched, since what they add is harmless to a GPU. */
void compilers_wrap(const struct loaded_object *object);
