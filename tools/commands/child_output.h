/* Runs a program and reads what it prints. */
#pragma once

#include "base/macros.h"

/* Visits each line of the program's stdout, without its newline. The program is looked for on PATH.
 * False if it could not be started, or ended with a status other than 0. */
bool child_output_each_line(char *const arguments[], char *const environment[],
                            void (*visit)(char *line, void *context), void *context);
