/* Reads the build ID that the linker gives an ELF object: a hash of its contents, which survives
 * copying, stripping and packaging. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes the ID's bytes. Returns false if the file cannot be read, or has none. */
bool build_id_write(const char *path, FILE *out);
