/* One parsed PTX instruction, and the helpers with which its lowering function reads its modifiers
 * and operands and writes its results. Each family of instructions has a file in this folder, with
 * a table of mnemonics. */
#pragma once

#include "engine/ptx/lower/function.h"

enum { MAX_MODIFIERS = 16, MAX_TYPES = 5, MAX_OPERANDS = 10, MAX_VECTOR = 8 };

struct statement;

/* One meaning of a mnemonic. The instruction's first type chooses among rows of the same name. */
struct mnemonic {
    const char *name;
    void (*lower)(struct statement *s);
    uint64_t types;
    uint8_t operands, optional_operands;
    uint8_t extra_types;   /* how many more types it may have, for `lower` to check */
    bool relaxed;          /* registers may be wider than the type */
    bool pure;             /* has no side effect, so a guard needs no branch */
    uint8_t op, signed_op; /* for a `lower` that serves several rows */
};

/* The families' tables. Each ends with a zeroed row. */
extern const struct mnemonic integer_mnemonics[], bit_mnemonics[], float_mnemonics[],
    compare_mnemonics[], convert_mnemonics[], move_mnemonics[], memory_mnemonics[],
    control_mnemonics[], stack_mnemonics[], sync_mnemonics[], video_mnemonics[], mma_mnemonics[],
    wmma_mnemonics[], copy_mnemonics[], mbarrier_mnemonics[], cluster_mnemonics[],
    texture_mnemonics[], warpgroup_mnemonics[], tensor_map_mnemonics[], tcgen05_mnemonics[],
    tile_mnemonics[];

struct statement {
    struct ptx_function *f;
    struct ir_builder *b;
    const struct mnemonic *mnemonic;
    struct slice spelling; /* with all its modifiers */
    enum ptx_type type;    /* the first of `types` */
    enum ptx_type types[MAX_TYPES];
    struct slice modifiers[MAX_MODIFIERS];
    struct ptx_operand operands[MAX_OPERANDS];
    unsigned type_count, modifier_count, operand_count;
    unsigned element; /* of a packed floating type, while it is being computed */
    unsigned taken;   /* a bit for each modifier that has been understood; any other is an error */
};

void ptx_lower_guarded(struct ptx_function *f);
void ptx_lower_instruction(struct ptx_function *f, struct token name, ir_value guard);

/* Fails with an error at `operand`, or for NULL at the instruction. */
_Noreturn void reject(const struct statement *s, const struct ptx_operand *operand,
                      const char *format, ...) PRINTF_LIKE(3);

/* Like reject(), for what ptxas is known to reject too. */
_Noreturn void reject_invalid(const struct statement *s, const struct ptx_operand *operand,
                              const char *format, ...) PRINTF_LIKE(3);

/* Whether the instruction has a modifier, which is then marked as understood. Modifiers come in any
 * order, and may be asked for more than once. */
bool take(struct statement *s, const char *modifier);

/* Takes the first of the space-separated `choices` that the instruction has, and returns its index,
 * or -1. */
int take_one_of(struct statement *s, const char *choices);
int require_one_of(struct statement *s, const char *choices);

/* For modifiers whose order matters: takes the instruction's first modifier that is among `choices`
 * and not yet taken, and returns its index. */
int require_next_of(struct statement *s, const char *choices);

/* Fails on any of these modifiers, which are valid but not supported. */
void refuse_modifiers(struct statement *s, const char *choices);

/* Takes all of the space-separated `choices`, which make no difference to us. */
void ignore(struct statement *s, const char *choices);

/* Returns the instruction's type number `index`, which must be in the set `allowed`. */
enum ptx_type require_type(const struct statement *s, unsigned index, uint64_t allowed);

void require_operands(const struct statement *s, unsigned count);

/* Returns operand `index`, which must be an integer constant below `limit`. */
uint32_t require_constant(const struct statement *s, unsigned index, uint64_t limit);

/* The width of a register, or 0 if the operand is not one. */
static inline unsigned operand_bits(const struct ptx_operand *operand)
{
    return operand_is_bound(operand, BOUND_REGISTERS) ? type_bits(operand->binding->type) : 0;
}

/* Reading operands. Bits above a narrow type are arbitrary unless the value is extended. */
ir_value read_operand(struct statement *s, const struct ptx_operand *operand, enum ptx_type type);
ir_value source(struct statement *s, unsigned index, enum ptx_type type);
ir_value extended_source(struct statement *s, unsigned index, enum ptx_type type);

/* Extends a narrow value to 32 bits, as the type's sign says. */
ir_value extend(struct ir_builder *b, ir_value value, enum ptx_type type);

/* Converts between 32 and 64 bits. */
ir_value resize(struct ir_builder *b, ir_value value, bool to_wide, bool is_signed);

/* Elements of a packed type, such as f16x2. Other types are their own only element. */
ir_value unpack_element(struct ir_builder *b, ir_value packed, enum ptx_type type, unsigned index);
ir_value pack_elements(struct ir_builder *b, const ir_value *elements, enum ptx_type type);

/* For the least or the greatest of many singles. A key is a signed word that is in the order of the
 * numbers, and that takes .abs and .NaN into account. */
ir_value key_of_float(struct statement *s, ir_value value, bool is_for_max);
ir_value float_of_key(struct ir_builder *b, ir_value key);

/* How many elements an operand has: more than 1 in braces, or for a vector or 128-bit register. */
unsigned operand_length(const struct ptx_operand *operand);
void read_vector(struct statement *s, const struct ptx_operand *operand, enum ptx_type type,
                 unsigned count, ir_value *values);

/* Writing operands. A write takes effect when the instruction ends, so sources can still be
 * read. */
void write_operand(struct statement *s, const struct ptx_operand *operand, ir_value value,
                   enum ptx_type type);
void write_vector(struct statement *s, const struct ptx_operand *operand, enum ptx_type type,
                  unsigned count, const ir_value *values);
void result(struct statement *s, ir_value value, enum ptx_type type);

/* Writes the q of a first operand p|q. Does nothing if there is no q. */
void second_result(struct statement *s, ir_value predicate);

/* Fails if an OPERAND_SYMBOL is used before it is declared. Returns the declaration in the
 * instruction's own unit, or NULL if the function declares the name. */
const struct ptx_symbol *require_declared(const struct statement *s,
                                          const struct ptx_operand *operand);

/* Returns the address of a variable in its own state space, and sets `space`. 0 if the operand is
 * not a variable. */
ir_value variable_address(struct statement *s, const struct ptx_operand *operand,
                          enum ptx_space *space);

/* Reads a special register. Returns 0 if the operand does not name one. */
ir_value special_register(struct statement *s, const struct ptx_operand *operand);
