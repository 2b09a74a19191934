/* The engine's main interface: load PTX as a program, look up its kernels and variables, and launch
 * a kernel. All of it is thread-safe.
 *
 * Code outside engine/ may include only the headers directly in engine/, those in engine/fatbin/,
 * and engine/check/check.h and engine/check/footprint.h. */
#pragma once

#include "base/diag.h"
#include "engine/address_space.h"

enum { WARP_SIZE = 32, MAX_BLOCK_THREADS = 1024, MAX_SHARED_BYTES = 228 << 10 };
enum { MAX_CLUSTER_BLOCKS = 16 };

struct extent {
    uint32_t x, y, z;
};

/* Programs: linked PTX units with their variables. */

struct checked_launch;
struct program;
struct texture;

/* The engine borrows both strings until the program is destroyed. */
struct ptx_text {
    const char *name; /* for positions in messages */
    const char *text; /* NUL-terminated */
    bool never_fuses; /* it was built with --fmad=false */
};

struct variable {
    const char *name;
    void *address;
    size_t size, alignment;
    bool constant, managed;
};

/* One thread's call of an external function. Each parameter is passed as one or more 32-bit words,
 * low word first. */
struct external_call {
    void *context;   /* from the program_callbacks */
    void *launch;    /* the launch's context */
    uint64_t thread; /* unique within the grid */
    const uint32_t *arguments;
    uint32_t *results; /* zeroed */
    /* Translates one of the thread's pointers into a pointer that the host can use. */
    void *(*follow)(const struct external_call *call, const void *pointer);
};

/* A function that the device supplies, in place of any that the PTX defines. If `run` dereferences
 * a wild pointer, the thread faults and `run` never returns, so it must hold no lock at that
 * point. */
struct external_function {
    const char *name;
    unsigned argument_words, result_words;         /* at most 32 together */
    bool (*run)(const struct external_call *call); /* false makes the thread trap */
};

/* The callbacks through which a program uses the device. `place` and `borrow` are called by one
 * thread at a time. `find_function` is called as kernels load, and the rest during launches, from
 * any number of threads. */
struct program_callbacks {
    void *context;
    unsigned checks; /* the kinds of --check that apply to kernels; see engine/check/check.h */
    /* Returns zeroed storage for a variable, which the host frees after the program. NULL if memory
     * is full. */
    void *(*place)(void *context, const struct variable *variable);
    /* Optional. Returns NULL if no function has that name. The result outlives the program. */
    const struct external_function *(*find_function)(void *context, const char *name);
    /* Optional, and tried before `place`: returns storage that another program has already
     * initialised for the variable, or NULL. */
    void *(*borrow)(void *context, const struct variable *variable);
    /* Receives the whole output of one thread's printf. */
    void (*print)(void *context, const char *text, size_t length);
    /* Receives one thread's failed assertion: a line in CUDA's wording, with its newline. */
    void (*print_assertion)(void *context, const char *text, size_t length);
    void *(*heap_alloc)(void *context, size_t size);
    void (*heap_free)(void *context, void *memory);
    /* Optional. Returns the description of a texture or surface object (engine/texture.h), or NULL
     * if the handle names no live object. */
    const struct texture *(*find_texture)(void *context, uint64_t handle, bool is_surface);
};

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_ABSENT,
    LOOKUP_INVALID, /* malformed, unresolved or not supported; the diag has the position */
    LOOKUP_NO_MEMORY,
};

/* Indexes the units and links their names. Bodies and initialisers are read when first needed.
 * NULL on failure. */
struct program *program_create(const struct ptx_text *units, size_t unit_count,
                               const struct program_callbacks *callbacks, struct diag *diag);
void program_destroy(struct program *program);

/* Names are looked up among the .visible symbols first, then among each unit's own. */
enum lookup program_variable(struct program *program, const char *name,
                             const struct variable **variable, struct diag *diag);

size_t program_kernel_count(const struct program *program);
const char *program_kernel_name(const struct program *program, size_t index);

/* Returns the index of the kernel that device code knows by this address, or program_kernel_count()
 * if there is none. */
size_t program_kernel_index(const struct program *program, uint64_t address);

/* Kernels: they live as long as their program. */

struct kernel;

struct kernel_param {
    uint32_t offset, size;
};

struct kernel_info {
    const char *name;
    const struct kernel_param *params;
    uint32_t param_count, param_bytes;
    uint32_t shared_bytes;          /* static, for a block */
    uint32_t local_bytes;           /* for a thread, without what recursion adds */
    uint32_t constant_bytes;        /* of the whole program */
    uint32_t registers;             /* 32-bit values live at once, capped as ptxas would */
    uint32_t max_threads;           /* from .maxntid or .reqntid, else MAX_BLOCK_THREADS */
    struct extent required_block;   /* from .reqntid, else zeros */
    struct extent required_cluster; /* from .reqnctapercluster, else zeros */
    uint32_t max_cluster_blocks;    /* from .maxclusterrank, else 0 */
    bool needs_cluster;             /* .explicitcluster */
    uint32_t target;                /* 80 for sm_80 */
    bool empty;                     /* the body only returns */
};

enum lookup program_kernel(struct program *program, const char *name, struct kernel **kernel,
                           struct diag *diag);
const struct kernel_info *kernel_info(const struct kernel *kernel);

/* Launches. */

/* Decides whether a grid may use an address that is outside a block's own memory. If it may,
 * `allowed` gets a range around the address that is allowed too. `context` is the launch's. */
typedef bool access_predicate(void *context, uint64_t address, bool writes,
                              struct interval *allowed);

/* The caller has checked the shape against the device's and the kernel's limits. */
struct launch {
    struct extent grid, block;
    struct extent cluster;         /* in blocks, dividing the grid; zeros for none */
    const void *params;            /* kernel_info.param_bytes long, laid out as kernel_info says */
    uint32_t dynamic_shared_bytes; /* at most MAX_SHARED_BYTES, with the static ones */
    uint32_t stack_bytes;          /* for each thread's recursive and indirect calls */
    uint32_t multiprocessors;      /* %nsmid */
    uint32_t resident_blocks; /* how many a GPU would run at once: they may wait on each other */
    uint64_t grid_id;         /* %gridid */
    uint32_t environment[4];  /* %envreg0 to %envreg3 */
    void *context;            /* for external functions */
    struct checked_launch *checked; /* if the program has checks */

    /* The grid may use the whole global zone of the address space, and with `reaches_host` any
     * address outside the address space. If `may_access` is set, it decides instead, which is
     * slower. */
    bool reaches_host;
    access_predicate *may_access;

    /* Under --kernel-timeout, the grid ends with FAULT_TIMEOUT once this is not 0. May be NULL. */
    const _Atomic unsigned *expired;
    /* Optional, for detecting deadlock. Called when every thread has been reading the same values
     * from memory for `nanoseconds`. Returns true if nothing outside the grid can change them. */
    bool (*has_no_outside_writer)(void *context, uint64_t nanoseconds);
};

enum fault_kind {
    FAULT_NONE,
    FAULT_ILLEGAL_ADDRESS,
    FAULT_MISALIGNED_ADDRESS,
    FAULT_WRONG_SPACE, /* such as an atomic on local memory */
    FAULT_TRAP,
    FAULT_ASSERT,
    FAULT_STACK_OVERFLOW,
    FAULT_INVALID_CALL,        /* through a pointer that points to no function */
    FAULT_ILLEGAL_INSTRUCTION, /* an operand out of range, such as barrier 16 */
    FAULT_INVALID_TEXTURE,     /* or surface: the address is the handle */
    FAULT_OUTSIDE_SURFACE,
    FAULT_TENSOR_MEMORY_LEAK,
    FAULT_DEADLOCK,     /* every thread of a block waits for another */
    FAULT_ENDLESS_WAIT, /* every thread of the grid waits for memory that nothing can change */
    FAULT_TIMEOUT,
    FAULT_NO_MEMORY, /* the host could not supply a block's memory */
};

struct fault {
    enum fault_kind kind;
    struct extent block, thread;
    uint64_t address;
    /* "4-byte store to illegal address 0x10; block (3,0,0), thread (17,0,0), app.ptx:42" */
    char description[1024];
    char explanation[256]; /* more about what the program did wrong, or empty */
};

/* Runs the whole grid. False if a thread faulted; `fault` is written only then. The caller's
 * floating-point mode and errno are left as they were. */
bool kernel_launch(struct kernel *kernel, const struct launch *launch, struct fault *fault);

/* How a kernel has been run so far. */
struct kernel_usage {
    uint64_t interpreted_blocks, compiled_blocks;
    const char *declined; /* why the JIT did not compile it, or NULL */
};

struct kernel_usage kernel_usage(const struct kernel *kernel);
