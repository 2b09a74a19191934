/* What a stand-in library does while unpatched if NVIDIA's real library is not installed. */
#pragma once

/* Returns the function that takes the place of the export `name`. */
void *fallback_for_missing_library(const char *name);
