/* cuBLASLt's descriptors and their attributes. The program may provide a descriptor's memory, so
 * each struct fits NVIDIA's opaque type, and begins with a magic number that tells it from memory
 * that holds no such descriptor. */
#pragma once

#include "shim/libs/cublas/shared.h"
#include "shim/libs/cublaslt/entry.h"

enum descriptor_magic {
    MAGIC_LAYOUT = 0x4c74a001,
    MAGIC_MATMUL,
    MAGIC_TRANSFORM,
    MAGIC_PREFERENCE,
    MAGIC_ALGORITHM
};

struct lt_layout {
    enum descriptor_magic magic;
    enum element type;
    cublasLtOrder_t order;
    int32_t batch;
    int64_t rows, columns, leading, stride, plane_offset;
    cublasLtBatchMode_t batch_mode;
};

/* The scale factors that go with 8-bit floats, in the order of their attributes. */
enum { SCALE_A, SCALE_B, SCALE_C, SCALE_D, SCALE_AUX, SCALE_D_OUT, SCALES };

struct lt_matmul {
    enum descriptor_magic magic;
    cublasComputeType_t compute;
    enum element scale_type;
    cublasLtPointerMode_t pointer_mode;
    cublasOperation_t transa, transb, transc;
    cublasFillMode_t fill;
    int64_t alpha_stride;

    cublasLtEpilogue_t epilogue;
    int32_t bias_type, aux_type; /* -1 means the default, which follows from the other types */
    void *bias, *aux;
    int64_t bias_stride, aux_leading, aux_stride;

    const void *scales[SCALES];
    cublasLtMatmulMatrixScale_t scale_modes[SCALES];
    void *d_maximum, *aux_maximum;

    /* Tuning that has no effect on a CPU, kept for the program to read back. */
    int32_t multiprocessors;
    int8_t fast_accumulation;
    void *emulation;
};

struct lt_transform {
    enum descriptor_magic magic;
    enum element scale_type;
    cublasLtPointerMode_t pointer_mode;
    cublasOperation_t transa, transb;
};

/* Each checks the magic number and copies the descriptor, which the program may destroy before the
 * routine runs. */
cublasStatus_t read_layout(cublasLtMatrixLayout_t descriptor, struct lt_layout *layout);
cublasStatus_t read_matmul(cublasLtMatmulDesc_t descriptor, struct lt_matmul *matmul);
cublasStatus_t read_transform(cublasLtMatrixTransformDesc_t descriptor,
                              struct lt_transform *transform);
cublasStatus_t read_workspace_limit(cublasLtMatmulPreference_t descriptor, size_t *limit);
cublasStatus_t check_magic(const void *descriptor, enum descriptor_magic magic);

/* Where an attribute lies in its descriptor. The tables are indexed by the attribute's number. */
struct lt_attribute {
    uint8_t offset, size;
};

struct lt_attributes {
    enum descriptor_magic magic;
    const struct lt_attribute *each;
    size_t count;
};

#define ATTRIBUTE(kind, member)                                         \
    {                                                                   \
        offsetof(struct kind, member), sizeof((struct kind *)0)->member \
    }

cublasStatus_t set_attribute(const struct lt_attributes *attributes, void *descriptor,
                             unsigned which, const void *value, size_t size);
cublasStatus_t get_attribute(const struct lt_attributes *attributes, const void *descriptor,
                             unsigned which, void *value, size_t size, size_t *written);
/* Returns a value to the program as get_attribute() does, for a value that is in no descriptor. */
cublasStatus_t give_attribute(const void *from, size_t size, void *to, size_t room,
                              size_t *written);

/* Begins a call by checking its handle, which may also be one of cuBLAS's. */
struct libcall begin_call(const char *name, cublasLtHandle_t handle);
