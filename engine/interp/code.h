/* A kernel as the interpreter runs it: an array of steps. A step is one IR instruction, with its
 * handler function and the locations of its operands already chosen. */
#pragma once

#include "engine/engine.h"
#include "engine/ir/ir.h"

struct warp;
struct step;

/* Executes one instruction for the warp's active lanes. Returns the next step, or NULL if none of
 * the warp's lanes can go on. */
typedef const struct step *handler(struct warp *warp, const struct step *step);

/* A register is stored as a row: one value for each of the 32 lanes. A predicate is 32 bits, all
 * ones or zero. */
enum { ROW_BYTES_32 = WARP_SIZE * 4, ROW_BYTES_64 = WARP_SIZE * 8 };

/* Rows are grouped in banks. Rows of the two widths never overlap, so a lane's registers stay its
 * own even while other lanes of the warp are in other functions. */
enum bank {
    BANK_32,
    BANK_64,
    BANK_INVARIANT, /* constants, and values that are the same in all of a block's warps */
    BANK_WARP,      /* %tid.x, .y and .z, and %warpid */
    BANK_COUNT
};

/* A row's byte offset in its bank, plus the number of the bank. */
typedef uint32_t row_ref;

struct operand_list {
    const struct procedure *caller;
    row_ref operands[]; /* results first */
};

/* As many as fit if a step is to fill one cache line. */
enum { MAX_STEP_OPERANDS = 7 };

struct step {
    handler *run;
    row_ref operands[MAX_STEP_OPERANDS]; /* results first */
    union {
        uint32_t target; /* of a jump, or of a branch that is taken */
        uint32_t window; /* the special register that holds the base of a shared or local access */
        uint32_t accepted; /* the enum accepted_spaces of a global or generic access */
    };
    union {
        int64_t imm;
        uint32_t other_target;
        const struct operand_list *list; /* of a call, a return, or an OP_LISTED operation */
    };
    handler *inner; /* the handler that `run` wraps */
    const struct ir_insn *insn;
};

/* As the target of a jump, this means that the thread exits. */
#define NO_STEP UINT32_MAX

/* One function of the kernel. In a called function, row 0 of BANK_32 holds each lane's return
 * address: the index of the step that called it. */
struct procedure {
    const struct ir_function *fn;
    uint32_t entry;
    uint32_t bytes[2];     /* of its rows, in BANK_32 and BANK_64 */
    row_ref *rows;         /* for each value */
    uint32_t *block_steps; /* for each basic block, its first step */
};

typedef VEC(struct step) step_list;

struct interp_code {
    uint64_t id; /* unique for all time, unlike the structure's address */
    const struct ir_kernel *ir;
    struct arena arena;
    struct procedure *procedures;
    step_list steps;
    step_list for_launch, for_block; /* these fill the invariant bank */
    VEC(struct constant_row {
        row_ref row;
        bool wide;
        uint64_t bits;
    })
    constants;
    uint32_t invariant_bytes;
    const struct subscriber *subscriber; /* see events.h; usually NULL */
    bool touches_memory, polls, loops;
    bool sees_shared_window; /* the kernel turns shared addresses into generic ones, or back */
};

/* The result borrows `ir`. */
struct interp_code *code_translate(const struct ir_kernel *ir);
void code_free(struct interp_code *code);

/* allocate_rows() gives a row to each register of the procedure whose row is still NO_ROW. */
#define NO_ROW UINT32_MAX
void allocate_rows(struct procedure *procedure, bool is_called);
