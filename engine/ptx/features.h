/* Checks that a PTX unit's .version and .target allow the instructions and directives that it
 * uses. */
#pragma once

#include "engine/ptx/module.h"

/* The first version and target to have a feature: {78, 90} for PTX ISA 7.8 and sm_90. */
struct ptx_level {
    uint8_t version, target;
};

static inline bool ptx_unit_has(const struct ptx_unit *unit, struct ptx_level level)
{
    return unit->version >= level.version && unit->target >= level.target;
}

/* Each ptx_require function fails, as ptxas does, if the unit is too old for the feature. */
void ptx_require_level(const struct ptx_unit *unit, const struct lexer *lex, struct slice feature,
                       struct ptx_level level);
void ptx_require_target(const struct ptx_unit *unit, const struct lexer *lex, struct slice name);
/* `name` omits the dot. Directives that every version has, and unknown ones, pass. */
void ptx_require_directive(const struct ptx_unit *unit, const struct lexer *lex, struct slice name);

/* The rules for all the forms of one mnemonic. ptx_rules_for() returns NULL if there are none. */
struct ptx_rules;
const struct ptx_rules *ptx_rules_for(struct slice mnemonic, struct arena *arena);

/* The parts of a parsed instruction that the rules look at. */
struct ptx_instruction_form {
    struct slice spelling; /* with all its modifiers */
    const enum ptx_type *types;
    const struct slice *modifiers;
    unsigned type_count, modifier_count, operand_count;
    bool has_second_result;
};

void ptx_require_instruction(const struct ptx_unit *unit, const struct lexer *lex,
                             const struct ptx_instruction_form *insn,
                             const struct ptx_rules *rules);
