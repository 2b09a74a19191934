/* Expands the instruction patterns that form.h describes into concrete spellings. */
#pragma once

#include "base/vec.h"
#include "tests/unit/engine/instructions/form.h"
#include "tests/unit/engine/random.h"

typedef VEC(struct spelling) spelling_list;

void spellings_add(spelling_list *list, const struct form *form, struct random *random);

/* Reads the TYPE after a '$', '=' or '#', and moves `cursor` past it. */
const struct type *spelling_read_type(const struct spelling *spelling, const char **cursor);
