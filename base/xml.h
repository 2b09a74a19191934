/* Escapes text for XML output. */
#pragma once

#include <stdio.h>

/* Writes text that is safe in an element and in a quoted attribute. Bytes that are not UTF-8, and
 * characters that XML forbids, become U+FFFD. */
void xml_write_text(FILE *file, const char *text);
