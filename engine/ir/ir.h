/* The intermediate representation (IR) that the interpreter and the JIT both start from: typed
 * registers, basic blocks, and a few simple operations into which all of PTX is lowered. It is not
 * in SSA form: a register may be written more than once. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/diag.h"
#include "base/vec.h"
#include "engine/ir/minifloat.h"

enum ir_op {
#define PURE1(name, ...) OP_##name,
#define PURE2(name, ...) OP_##name,
#define PURE3(name, ...) OP_##name,
#define OTHER(name, ...) OP_##name,
#include "engine/ir/ops.def"
    OP_COUNT
};

enum ir_op_flags {
    OP_PURE = 1 << 0,
    OP_STABLE = 1 << 1,   /* no sources, and the same result whenever a thread runs it */
    OP_EFFECT = 1 << 2,   /* must run even if its results are not used */
    OP_COMMUTES = 1 << 3, /* in its first two sources */
    OP_ROUNDS = 1 << 4,   /* honours the instruction's rounding */
    OP_NO_NAN = 1 << 5,
    OP_MEMORY = 1 << 6,
    OP_COLLECTIVE = 1 << 7,
    OP_BARRIER_KIND = 1 << 8,
    OP_TERMINATOR = 1 << 9,
    OP_LISTED = 1 << 10,   /* may have more operands than a step holds, up to MAX_LISTED_OPERANDS */
    OP_INDIRECT = 1 << 11, /* touches memory in its own way, and sets the warp's `accessing_lane` */
};

/* The operations that only the interpreter runs, from OP_WGMMA to OP_TMEM_MMA, may have more. */
enum { MAX_LISTED_OPERANDS = 40 };

/* Operands have a letter each: p predicate, w word, l long, s single and d double float, i and f
 * integer and float at the instruction's width, * anything. The last may be followed by + for one
 * or more, or by ? for any number. */
struct ir_op_info {
    const char *name;
    const char *dsts, *srcs;
    unsigned flags;
};

extern const struct ir_op_info ir_ops[OP_COUNT];

static inline bool ir_letter_is_float(char letter)
{
    return letter == 'f' || letter == 's' || letter == 'd';
}

enum ir_class { CLASS_PRED, CLASS_32, CLASS_64 };

/* A register or a constant of one function. 0 is none. */
typedef uint32_t ir_value;

struct ir_value_info {
    uint64_t bits; /* of a constant; a true predicate has 32 ones */
    uint8_t class;
    bool constant;
};

enum ir_special {
    /* Different in each thread. */
    SPECIAL_TID_X,
    SPECIAL_TID_Y,
    SPECIAL_TID_Z,
    SPECIAL_WARP,
    /* The same in every warp. */
    SPECIAL_LANE,
    /* The same throughout a block. */
    SPECIAL_CTAID_X,
    SPECIAL_CTAID_Y,
    SPECIAL_CTAID_Z,
    SPECIAL_SMID,
    /* The same throughout a launch. The two windows are the same only for the blocks that one
     * worker runs. */
    SPECIAL_NTID_X,
    SPECIAL_NTID_Y,
    SPECIAL_NTID_Z,
    SPECIAL_NCTAID_X,
    SPECIAL_NCTAID_Y,
    SPECIAL_NCTAID_Z,
    SPECIAL_CLUSTER_X, /* the size of a cluster, in blocks */
    SPECIAL_CLUSTER_Y,
    SPECIAL_CLUSTER_Z,
    SPECIAL_EXPLICIT_CLUSTER,
    SPECIAL_NSMID,
    SPECIAL_DYNAMIC_SHARED_OFFSET,
    SPECIAL_DYNAMIC_SHARED_SIZE,
    SPECIAL_STACK_SIZE,
    SPECIAL_ALLOCA_START,
    SPECIAL_ALLOCA_SIZE,
    SPECIAL_ENVREG_0,
    SPECIAL_ENVREG_1,
    SPECIAL_ENVREG_2,
    SPECIAL_ENVREG_3,
    /* The same throughout a launch too, but 64 bits wide. */
    SPECIAL_GRID_ID,
    SPECIAL_SHARED_WINDOW,
    SPECIAL_LOCAL_WINDOW,
    SPECIAL_PARAMS,
    SPECIAL_COUNT
};

/* Aligned means that all of a block's threads must come to the same instruction. The barriers of
 * warpgroups are our own, and are numbered after those that PTX can name. */
enum ir_barrier { BARRIER_ALIGNED, BARRIER_UNALIGNED, BARRIER_OF_WARPGROUP };
enum { NAMED_BARRIERS = 16 };

/* The events of OP_ASYNC, with the sources that each uses. A copy's event comes just after the
 * copy. */
enum ir_async {
    ASYNC_COPY, /* cp.async: target, size */
    ASYNC_COMMIT,
    ASYNC_WAIT,       /* no address; how many groups may stay pending */
    ASYNC_ARRIVE,     /* the mbarrier that will track the thread's copies so far */
    ASYNC_TEST,       /* an mbarrier, and whether a wait at it has succeeded */
    ASYNC_BULK_LOAD,  /* target, size, mbarrier */
    ASYNC_BULK_STORE, /* this and the next two: target, size, source */
    ASYNC_BULK_REDUCE,
    ASYNC_BULK_SCATTER, /* it writes no one range, so the target is not used */
    ASYNC_BULK_COMMIT,
    ASYNC_BULK_WAIT, /* this and the next: like ASYNC_WAIT */
    ASYNC_BULK_WAIT_READ,
    ASYNC_PROXY_FENCE,
    ASYNC_TMEM_COMMIT, /* mbarrier */
    /* The rest are events of the whole warp. */
    ASYNC_TMEM_WAIT_STORES,
    ASYNC_WGMMA_COMMIT,
    ASYNC_WGMMA_WAIT, /* like ASYNC_WAIT */
};

/* The immediate of OP_PRODUCT and OP_SUM, which are fused only if they have the same `format`. */
union ir_fusible {
    int64_t imm;
    struct {
        uint16_t format; /* PTX's type, and whether subnormals are flushed */
        uint8_t element;
        bool subtracts;
        uint8_t half_fma; /* the operation to use if the sum will be rounded to 16 bits, or 0 */
    };
};

enum ir_clock { CLOCK_CYCLES, CLOCK_NANOSECONDS };

/* Global and generic addresses are those of engine/address_space.h. Shared and local addresses are
 * 32-bit offsets, which wrap, in a block's two windows. */
enum ir_space { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL };

enum { SHARED_WINDOW_BYTES = 1 << 24, LOCAL_WINDOW_BYTES = 1 << 30, RESERVED_SHARED_BYTES = 1024 };

enum ir_atomic {
    ATOMIC_ADD,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INC,
    ATOMIC_DEC,
    ATOMIC_MIN_U,
    ATOMIC_MIN_S,
    ATOMIC_MAX_U,
    ATOMIC_MAX_S,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_SWAP, /* this and EXCHANGE also take 128 bits, as two elements */
    ATOMIC_ADD_FLOAT,
    ATOMIC_MIN_FLOAT,
    ATOMIC_MAX_FLOAT,
};

struct ir_access {
    uint8_t space;
    uint8_t size;   /* of an element, in bytes */
    uint8_t atomic; /* an ir_atomic */
    bool is_signed : 1;
    bool is_volatile : 1; /* other threads may watch: the whole vector moves at once */
    bool is_bfloat : 1;
    bool keeps_subnormals : 1; /* even in global memory */
    bool tests_mbarrier : 1;
    bool must_be_global : 1; /* the PTX says .global, so a generic address will not do */
    bool releases : 1;       /* as if a fence came first, which only the checks need to know */
};

struct ir_insn {
    uint8_t op;
    uint8_t rounding;
    bool wide; /* 64 bits */
    struct ir_access access;
    uint16_t dst_count, src_count;
    uint32_t position; /* an index into the kernel's positions */
    int64_t imm;
    ir_value *dst, *src;
};

/* The last instruction is the only terminator. A branch takes succ[0] if its source is true. */
struct ir_block {
    VEC(struct ir_insn) insns;
    uint32_t succ[2];
};

/* A variable in shared memory or in a frame. */
struct ir_span {
    uint32_t offset, size;
    const char *name; /* only for a shared variable */
};

typedef VEC(struct ir_span) ir_spans;

/* Block 0 is the entry, and nothing jumps to it. */
struct ir_function {
    const char *name;
    struct arena *arena;
    VEC(struct ir_block) blocks;
    VEC(struct ir_value_info) values;
    VEC(ir_value) params;
    uint32_t result_count;
    uint32_t frame_bytes; /* of local memory */
    ir_spans locals;      /* only if the kernel is checked */
    uint64_t pointer;     /* the address by which indirect calls may reach it, or 0 */
};

struct ir_position {
    uint32_t unit, offset; /* in the PTX */
    uint32_t file, line;   /* in the source; 0 if not known */
    uint32_t caller;       /* the position that it was inlined at, in a checked kernel; else 0 */
};

/* The least that a kernel's `frame_alignment` can be. */
enum { FRAME_ALIGNMENT = 16 };

/* An entry point, function 0, with all that it can call. */
struct ir_kernel {
    struct arena arena;
    VEC(struct ir_function *) functions;
    VEC(uint64_t) symbols; /* addresses, kept apart so that compiled code holds none */
    VEC(struct ir_position) positions;
    uint32_t shared_bytes, dynamic_shared_offset;
    uint32_t shared_alignment; /* the most that a shared variable asks for, or 0 */
    uint32_t frame_alignment;  /* of every frame and stack; a call uses this much extra */
    uint32_t stack_bytes;      /* of the deepest chain of direct calls without recursion */
    bool stack_unbounded;
    bool uses_alloca; /* each thread has an area for alloca, whose first word starts as zero */
    bool uses_cluster_barrier, uses_dynamic_shared, uses_wgmma, uses_tensor_memory;
    bool uses_reserved_shared; /* the block's bytes after MAX_SHARED_BYTES, which start as zeros */

    bool is_checked; /* under --check: its variables are listed, with gaps between them */
    ir_spans shared_variables;
};

struct ir_function *ir_add_function(struct ir_kernel *kernel, const char *name);
void ir_function_clear(struct ir_function *fn);
void ir_kernel_free(struct ir_kernel *kernel);

uint32_t ir_add_block(struct ir_function *fn);
ir_value ir_register(struct ir_function *fn, enum ir_class class);
ir_value ir_constant(struct ir_function *fn, enum ir_class class, uint64_t bits);

/* Returns an instruction with room for its operands, which start as 0. */
struct ir_insn ir_make(struct ir_function *fn, enum ir_op op, size_t dst_count, size_t src_count);
struct ir_insn ir_make_move(struct ir_function *fn, ir_value dst, ir_value src);

/* The class that a letter of the opcode table stands for. Not for "*". */
enum ir_class ir_letter_class(char letter, bool wide);

static inline enum ir_class ir_class_of(const struct ir_function *fn, ir_value value)
{
    return fn->values.items[value].class;
}

static inline bool ir_is_constant(const struct ir_function *fn, ir_value value)
{
    return fn->values.items[value].constant;
}

static inline uint64_t ir_bits(const struct ir_function *fn, ir_value constant)
{
    return fn->values.items[constant].bits;
}

static inline bool ir_equals(const struct ir_function *fn, ir_value value, uint64_t bits)
{
    return ir_is_constant(fn, value) && ir_bits(fn, value) == bits;
}

static inline uint64_t ir_all_ones(enum ir_class class)
{
    return class == CLASS_64 ? UINT64_MAX : UINT32_MAX;
}

static inline bool ir_has(const struct ir_insn *insn, unsigned flags)
{
    return ir_ops[insn->op].flags & flags;
}

/* Whether the result is a double, or a single made from a double. A NaN in such a result has
 * defined bits. */
static inline bool ir_keeps_nan(const struct ir_insn *insn)
{
    char result = ir_ops[insn->op].dsts[0];
    return result == 'd' || (result == 'f' && insn->wide) || insn->op == OP_F32_FROM_F64;
}

/* Whether the result may be whatever NaN the host makes. */
static inline bool ir_makes_any_nan(const struct ir_insn *insn)
{
    return ir_has(insn, OP_PURE) && !ir_has(insn, OP_NO_NAN) && !ir_keeps_nan(insn) &&
           ir_letter_is_float(ir_ops[insn->op].dsts[0]);
}

static inline bool ir_is_move(const struct ir_insn *insn)
{
    return insn->op == OP_MOV || insn->op == OP_PMOV;
}

/* Only a pure operation may write a register that it reads. The handler of an atomic or a shuffle
 * stores some lanes' results before it has read the others' sources. */
static inline bool ir_may_write(const struct ir_insn *insn, ir_value value)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        if (insn->src[i] == value)
            return ir_has(insn, OP_PURE);
    return true;
}

/* Whether a loop around the instruction may be waiting for another thread. Fences count, because
 * older code waits with a plain load and a fence. */
static inline bool ir_polls(const struct ir_insn *insn)
{
    return insn->op == OP_SLEEP || insn->op == OP_CLOCK || insn->op == OP_FENCE ||
           insn->op == OP_BLOCK_FENCE || (insn->op == OP_ATOMIC && insn->dst_count) ||
           (insn->op == OP_LOAD && insn->access.is_volatile);
}

/* How many elements a memory instruction moves. */
static inline unsigned ir_element_count(const struct ir_insn *insn)
{
    if (insn->op == OP_LOAD)
        return insn->dst_count;
    bool compares = insn->op == OP_ATOMIC && insn->access.atomic == ATOMIC_COMPARE_SWAP;
    return (insn->src_count - 1U) >> compares;
}

static inline struct ir_insn *ir_terminator(const struct ir_block *block)
{
    return &VEC_LAST(&block->insns);
}

static inline unsigned ir_succ_count(const struct ir_block *block)
{
    enum ir_op op = ir_terminator(block)->op;
    return op == OP_BRANCH ? 2 : op == OP_JUMP;
}

#define EACH_INSN(insn, fn)                   \
    VEC_EACH (block_of_##insn, &(fn)->blocks) \
        VEC_EACH (insn, &block_of_##insn->insns)

/* Evaluates a pure operation on constants, rounding to nearest. */
uint64_t ir_evaluate(enum ir_op op, bool wide, const uint64_t *sources);

/* Runs all the passes on a freshly lowered kernel. Afterwards its functions are optimised, and
 * their blocks are in the order of execution. */
bool ir_prepare(struct ir_kernel *kernel, struct diag *diag);

bool ir_validate(const struct ir_kernel *kernel, const struct ir_function *fn, struct diag *diag);

void ir_print_insn(FILE *out, const struct ir_function *fn, const struct ir_insn *insn);
void ir_print(FILE *out, const struct ir_kernel *kernel);
