/* Stands in for the device, so that a test can load PTX text and run it on plain arrays. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "engine/engine.h"
#include "tests/unit/engine/text.h"

/* Three lines, so the text after it starts on line 4. */
#define PTX_HEADER ".version 8.8\n.target sm_100\n.address_size 64\n"

#define EXTENT(x) ((struct extent){(x), 1, 1})

/* A zeroed harness is ready to load one program, and must not move once it has. */
struct harness {
    struct program *program;
    struct kernel *kernel; /* the last one found */
    struct diag diag;      /* why loading or finding failed */
    struct fault fault;    /* why the last launch failed */
    struct text printed, assertions;
    uint32_t dynamic_shared_bytes;            /* for later launches */
    struct extent cluster;                    /* likewise */
    const struct external_function *external; /* the one that the device supplies, if any */

    struct program_callbacks host;
    struct ptx_text only_unit;
    VEC(void *) variables;
    pthread_mutex_t output_lock;
};

/* Both borrow the PTX text. A lone unit is named "test.ptx". */
bool harness_load(struct harness *harness, const char *text);
bool harness_link(struct harness *harness, const struct ptx_text *units, size_t unit_count);

enum lookup harness_find(struct harness *harness, const char *kernel_name);

/* Launches the kernel last found. */
bool harness_launch(struct harness *harness, struct extent grid, struct extent block,
                    const void *params);

/* Finds and launches a kernel whose only parameter is a pointer. */
bool harness_run(struct harness *harness, const char *kernel_name, struct extent grid,
                 struct extent block, void *data);

/* The storage of a variable, or NULL. */
void *harness_variable(struct harness *harness, const char *name);

/* What the engine said about the last failure. */
const char *harness_error(const struct harness *harness);

/* Leaves the harness zeroed. */
void harness_free(struct harness *harness);
