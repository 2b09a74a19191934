/* A thread block as resumable state: its warps, barriers, special registers and memory. One host
 * thread runs all of the block's warps, in turn. */
#pragma once

#include "engine/extent.h"
#include "engine/fault_guard.h"
#include "engine/interp/address_map.h"
#include "engine/interp/events.h"
#include "engine/interp/warp.h"
#include "engine/ir/wgmma.h"

enum { MAX_WARPS = MAX_BLOCK_THREADS / WARP_SIZE, SHARED_SIZES = 7 };
enum { BARRIER_COUNT = NAMED_BARRIERS + MAX_WARPS / WARPGROUP_WARPS };

struct block_barrier {
    uint32_t arrived; /* how many warps */
    uint32_t waiting; /* a bit for each warp */
    uint32_t threads; /* how many are expected; 0 for all */
    uint32_t votes;
};

/* The thread, instruction and address of a fault. */
struct thread_fault {
    enum fault_kind kind;
    const struct ir_insn *insn;
    uint32_t thread;
    uint64_t address;
    const char *broken_rule; /* may be NULL */
};

/* How a warp's turn ended. */
enum turn_end {
    TURN_NOT_TAKEN, /* by compiled code, so the interpreter must take it or finish it */
    TURN_SPUN,      /* in a polling loop */
    TURN_PAUSED,    /* the warp can go on, once the barriers have been looked at */
    TURN_STOPPED,   /* the warp waits, or has exited */
};

struct thread_block {
    /* Compiled code reads these first members too. */
    uint64_t special[SPECIAL_COUNT];
    const uint64_t *symbols;
    uint32_t thread_count;
    const _Atomic unsigned *expired;
    struct address_map address_map;

    const struct interp_code *code;
    const struct program_callbacks *callbacks;
    void *launch_context;
    const struct subscriber *subscriber; /* copied from `code` */
    void *subscription;                  /* the subscriber's own state */
    struct fault_guard *guard;           /* a fault fills in `fault`, and jumps to its escape */
    struct thread_fault fault;
    struct replay *replay; /* set while the block is being replayed */
    enum turn_end (*try_compiled_turn)(struct warp *warp); /* NULL to interpret every turn */
    bool in_compiled_code;
    bool interpreted_this_launch;
    bool hashes_inputs; /* for deadlock detection: all that its threads read goes into `inputs` */
    uint64_t inputs;

    uint32_t live, runnable, started; /* a bit for each warp */
    struct warp *running;
    int32_t poll_budget; /* spent by polling between barriers; at 0, other blocks get a turn */
    int32_t polling;     /* the most poll budget that a warp has used since the last barrier */
    struct block_barrier barriers[BARRIER_COUNT];
    uint32_t barriers_in_use;
    bool counts_threads;     /* a barrier has a thread count, so may fill while other warps run */
    bool has_signalled;      /* at an mbarrier or the cluster's barrier, so a wait may be over */
    struct cluster *cluster; /* NULL for a block outside any cluster */
    uint32_t cluster_arrivals[MAX_WARPS][2]; /* for each lane, a count in two bits */
    struct warp warps[MAX_WARPS];

    /* The members from here on are kept from launch to launch. */
    struct register_file files[MAX_WARPS];
    struct register_file *spare_files[MAX_WARPS];
    unsigned spare_file_count;
    struct tensor_memory *tensor_memory; /* NULL until a kernel uses it */
    struct byte_buffer invariants, params, text;
    struct byte_buffer jit_state; /* holds compiled code's struct jit_state */
    uint64_t invariants_code;     /* the id of the code whose constants are in `invariants` */
    struct extent shape;          /* the block shape that `ids` was filled in for */
    _Alignas(64) uint32_t ids[MAX_WARPS][SPECIAL_WARP + 1][WARP_SIZE];
    uint64_t shared_slots[SHARED_SIZES], local_slot; /* in the address space; 0 until needed */
    struct interval reserved_pages; /* mapped for this launch's reserved shared memory */
    size_t local_bytes;             /* how much of the local window is mapped */
    struct thread_block *next;
};

/* Returns a block that is ready for a launch, or NULL if the host has no memory for it. */
struct thread_block *block_acquire(const struct interp_code *code,
                                   const struct program_callbacks *callbacks,
                                   const struct launch *launch, uint32_t param_bytes);
void block_release(struct thread_block *block);

/* Set up a block's shared memory for a launch, or move it to unmapped addresses of the caller's
 * choice, as a cluster does. Both return false if the host has no memory. */
bool shared_acquire(struct thread_block *block);
bool shared_move(struct thread_block *block, uint64_t place);
void shared_release(struct thread_block *block);
void shared_destroy(struct thread_block *block);

/* Sets the block's index in the grid, and its multiprocessor. */
void block_assign(struct thread_block *block, struct extent index, uint32_t multiprocessor);

/* Puts all the block's threads at the kernel's entry. */
void block_start(struct thread_block *block);

/* Interprets the block. Returns false if threads remain, but seem to be waiting for something
 * outside the block. */
bool block_run(struct thread_block *block);

/* Raises a fault on behalf of one of the threads of a block that is not running. */
_Noreturn void block_fault_waiting(struct thread_block *block, enum fault_kind kind);

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* Fills in `fault` after a signal has tripped the guard. */
void block_explain_signal(struct thread_block *block);

_Noreturn void warp_fault(struct warp *warp, const struct step *step, unsigned lane,
                          enum fault_kind kind, uint64_t address);

/* Like warp_fault(), with a sentence for the report that says what is wrong. */
_Noreturn void warp_fault_for(struct warp *warp, const struct step *step, unsigned lane,
                              enum fault_kind kind, const char *broken_rule);

/* Sets up a warp with all its lanes live, and no path yet. */
struct warp *block_start_warp(struct thread_block *block, unsigned index);

/* Opens every barrier at which all the warps that can still come have arrived. */
void barriers_release(struct thread_block *block);

/* Called when none of the warp's lanes can run. The warp arrives if its lanes all wait at the same
 * barrier. */
void barrier_arrive(struct warp *warp);

/* Makes a converged warp arrive at the barrier of `step`, after which it will resume. */
void barrier_arrive_whole(struct warp *warp, const struct step *step, uint32_t number,
                          uint32_t threads, uint32_t votes);

/* The generic address for one lane of a memory instruction. */
static inline char *lane_address(const struct thread_block *block, enum ir_space space,
                                 const void *row, unsigned lane, int64_t offset)
{
    if (space == SPACE_GLOBAL)
        return (char *)(((const uint64_t *)row)[lane] + (uint64_t)offset);
    uint32_t in_window = ((const uint32_t *)row)[lane] + (uint32_t)offset;
    return space == SPACE_SHARED
               ? (char *)block->special[SPECIAL_SHARED_WINDOW] + in_window % SHARED_WINDOW_BYTES
               : (char *)block->special[SPECIAL_LOCAL_WINDOW] + in_window % LOCAL_WINDOW_BYTES;
}

/* The host address of the bytes that one lane of a memory instruction accesses. */
static inline char *lane_pointer(const struct thread_block *block, const struct ir_insn *insn,
                                 const void *row, unsigned lane)
{
    char *address = lane_address(block, insn->access.space, row, lane, insn->imm);
    return insn->access.space == SPACE_GLOBAL
               ? address_translate(
                     address_translation_for(&block->address_map, spaces_accepted_by(insn)),
                     (uintptr_t)address)
               : address;
}
