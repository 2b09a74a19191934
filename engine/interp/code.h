/* A kernel as the interpreter runs it: steps whose handlers and operands are already chosen. */
#pragma once

#include "engine/engine.h"
#include "engine/ir/ir.h"

struct warp;
struct step;

/* Does one instruction for the warp's active lanes. Gives the next step, or NULL if none of the
 * warp's lanes can go on. */
typedef const struct step *handler(struct warp *warp, const struct step *step);

/* A register is a row of 32 lanes. Predicates are words, all ones or zero. */
enum { ROW_BYTES_32 = WARP_SIZE * 4, ROW_BYTES_64 = WARP_SIZE * 8 };

/* Rows of the two widths never overlap. So a lane's registers are its own, even while other lanes
 * of the warp are in other functions. */
enum bank {
    BANK_32,
    BANK_64,
    BANK_INVARIANT, /* constants, and values that are the same in all of a block's warps */
    BANK_WARP,      /* %tid.x, .y and .z, and %warpid */
    BANK_COUNT
};

/* A row's offset in its bank, plus the number of the bank. */
typedef uint32_t row_ref;

struct call_site {
    const struct procedure *caller;
    row_ref operands[]; /* results first */
};

struct step {
    handler *run;
    row_ref operands[7]; /* results first */
    union {
        uint32_t target; /* of a jump, or of a branch that is taken */
        uint32_t window; /* the special that holds the base of a shared or local access */
        uint32_t reach;  /* the reach_kind of any other */
    };
    union {
        int64_t imm;
        uint32_t other_target;
        const struct call_site *site; /* of a call, a return, or an OP_LISTED operation */
    };
    handler *inner; /* the handler that `run` wraps */
    const struct ir_insn *insn;
};

/* As a target: the thread ends. */
#define NO_STEP UINT32_MAX

/* Row 0 of a called procedure's words holds the index of the step that called it. */
struct procedure {
    const struct ir_function *fn;
    uint32_t entry;
    uint32_t bytes[2];     /* of its rows, in BANK_32 and BANK_64 */
    row_ref *rows;         /* for each value */
    uint32_t *block_steps; /* for each block, where it starts */
};

typedef VEC(struct step) step_list;

struct code {
    uint64_t id; /* never used again, unlike its address */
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
    bool sees_shared_window; /* it turns shared addresses into generic ones, or back */
};

/* Borrows the kernel. */
struct code *code_translate(const struct ir_kernel *ir);
void code_free(struct code *code);

/* Gives a row to each register of the procedure that has none yet, that is, whose row is NO_ROW. */
#define NO_ROW UINT32_MAX
void allocate_rows(struct procedure *procedure, bool is_called);
