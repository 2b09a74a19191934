/* Escapes strings for JSON output. */
#pragma once

#include <stdio.h>

/* Writes a quoted string, or null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void json_write_string(FILE *file, const char *text);
