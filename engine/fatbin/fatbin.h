/* Reads fatbins, the containers in which nvcc embeds device code. Nothing in them is trusted. */
#pragma once

#include "base/diag.h"
#include "base/names.h"

/* PyTorch's largest unit is 33 MB. */
enum { FATBIN_MAX_PTX_BYTES = 512 << 20 };

/* Returns fatbin number `index` of a registered program, or NULL after the last. There is one
 * fatbin, or with -rdc one for each object: the device linker keeps only machine code, so the PTX
 * is in its inputs. A pointer to anything but a wrapper is taken to be a fatbin itself. */
const void *fatbin_unwrap(const void *wrapper, size_t index);

/* Borrows the bytes. */
struct fatbin {
    const char *data;
    size_t first_entry, size;
};

/* Checks every header, and reads no more than `available` bytes. */
bool fatbin_open(struct fatbin *fatbin, const void *data, size_t available, struct diag *diag);

enum fatbin_kind { FATBIN_PTX = 1, FATBIN_CUBIN = 2, FATBIN_LTO_IR = 8 };
enum fatbin_compression { FATBIN_PLAIN, FATBIN_LZ4, FATBIN_ZSTD, FATBIN_UNKNOWN_COMPRESSION };

struct fatbin_entry {
    enum fatbin_kind kind;
    unsigned arch;        /* 80 for sm_80 */
    const char *variant;  /* "a" for compute_90a, "f" for compute_100f, else "" */
    struct slice source;  /* the file's name; empty without -lineinfo or -G */
    struct slice options; /* of PTX, for the driver's compiler; may be empty */
    struct slice payload;
    enum fatbin_compression compression;
    uint64_t uncompressed_size;
    size_t offset, end; /* in the fatbin */
};

/* Steps to the next entry. A zeroed `entry` is before the first. */
bool fatbin_next(const struct fatbin *fatbin, struct fatbin_entry *entry);

/* Whether a GPU of this capability can run the entry. */
bool fatbin_runs_on(const struct fatbin_entry *entry, unsigned capability);

/* The lowest architecture that has PTX, or 0 if none has. */
unsigned fatbin_lowest_ptx(const struct fatbin *fatbin);

/* The PTX that a GPU of this capability would take, else the lowest. False if there is none. */
bool fatbin_choose_ptx(const struct fatbin *fatbin, unsigned capability,
                       struct fatbin_entry *chosen);

/* NUL-terminated text for the caller to free, or NULL. */
char *fatbin_read_ptx(const struct fatbin_entry *entry, struct diag *diag);

/* Lists the entries as nvcc names them: "sm_80, sm_90a, compute_90". */
void fatbin_describe(const struct fatbin *fatbin, char *text, size_t capacity);
