/* Runs a table of instruction forms against their oracles. */
#pragma once

#include "tests/unit/engine/instructions/form.h"

struct form_results {
    unsigned spellings, failures;
};

/* Holds every spelling of the forms to its oracle, and prints each one's first wrong result. */
struct form_results check_forms(const struct form *forms, uint64_t seed);
