/* Installs wrappers around NVRTC and nvJitLink, NVIDIA's run-time compilation (RTC) libraries, so
 * that the cubins which they produce carry their PTX. */
#pragma once

#include "interpose/dynamic_loader.h"

bool is_rtc_library(const struct loaded_object *object);

/* If the object is NVRTC or nvJitLink, redirects its functions to those of shim/nvrtc_wrappers.h.
 * The wrappers stay in place while unpatched, since what they add is harmless to a GPU. */
void rtc_library_wrap(const struct loaded_object *object);

/* Whether the symbol is that function's. nvJitLink also has each as __NAME_MAJOR_MINOR. */
bool rtc_symbol_is(const char *symbol, const char *name);
