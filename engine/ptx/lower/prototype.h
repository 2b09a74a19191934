/* Checks the arguments and results of a PTX call against the callee's prototype. */
#pragma once

#include "engine/ptx/lower/statement.h"

/* `prototype` is the text of a function's header, or of a .callprototype. The lists are
 * OPERAND_LISTs, whose constants are converted to the types of their parameters. A sink gets a
 * variable, and the argument of an unsized array is replaced by its address. */
void ptx_match_prototype(struct statement *s, const char *prototype, struct ptx_operand *results,
                         struct ptx_operand *arguments);
