/* Whether a call agrees with the declaration of what it calls. */
#pragma once

#include "engine/ptx/statement.h"

/* `prototype` is the text of a function's header, or of a .callprototype. The lists are
 * OPERAND_LISTs, whose constants are converted to the types of their parameters. */
void ptx_match_prototype(const struct statement *s, const char *prototype,
                         const struct operand *results, const struct operand *arguments);
