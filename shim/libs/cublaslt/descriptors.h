/* Descriptors. The program may provide their memory, so each fits the toolkit's opaque type, and
 * begins with a mark that tells it from memory which holds none. */
#pragma once

#include "shim/libs/cublas/shared.h"
#include "shim/libs/cublaslt/entry.h"

enum descriptor_mark {
    MARK_LAYOUT = 0x4c74a001,
    MARK_MATMUL,
    MARK_TRANSFORM,
    MARK_PREFERENCE,
    MARK_ALGORITHM
};

struct layout {
    enum descriptor_mark mark;
    enum element type;
    cublasLtOrder_t order;
    int32_t batch;
    int64_t rows, columns, leading, stride, plane_offset;
    cublasLtBatchMode_t batch_mode;
};

/* The factors of 8-bit floats, in the order of their attributes. */
enum { SCALE_A, SCALE_B, SCALE_C, SCALE_D, SCALE_AUX, SCALE_D_OUT, SCALES };

struct matmul {
    enum descriptor_mark mark;
    cublasComputeType_t compute;
    enum element scale_type;
    cublasLtPointerMode_t pointer_mode;
    cublasOperation_t transa, transb, transc;
    cublasFillMode_t fill;
    int64_t alpha_stride;

    cublasLtEpilogue_t epilogue;
    int32_t bias_type, aux_type; /* -1 to follow from the output's */
    void *bias, *aux;
    int64_t bias_stride, aux_leading, aux_stride;

    const void *scales[SCALES];
    cublasLtMatmulMatrixScale_t scale_modes[SCALES];
    void *d_maximum, *aux_maximum;

    /* Tuning that changes nothing here. */
    int32_t multiprocessors;
    int8_t fast_accumulation;
    void *emulation;
};

struct transform {
    enum descriptor_mark mark;
    enum element scale_type;
    cublasLtPointerMode_t pointer_mode;
    cublasOperation_t transa, transb;
};

/* Each checks the mark, and copies what a routine will need after the descriptor has gone. */
cublasStatus_t read_layout(cublasLtMatrixLayout_t descriptor, struct layout *layout);
cublasStatus_t read_matmul(cublasLtMatmulDesc_t descriptor, struct matmul *matmul);
cublasStatus_t read_transform(cublasLtMatrixTransformDesc_t descriptor,
                              struct transform *transform);
cublasStatus_t read_workspace_limit(cublasLtMatmulPreference_t descriptor, size_t *limit);
cublasStatus_t check_mark(const void *descriptor, enum descriptor_mark mark);

/* Where each attribute of a kind of descriptor is kept, indexed by its number. */
struct attribute {
    uint8_t offset, size;
};

struct attributes {
    enum descriptor_mark mark;
    const struct attribute *each;
    size_t count;
};

#define ATTRIBUTE(kind, member)                                         \
    {                                                                   \
        offsetof(struct kind, member), sizeof((struct kind *)0)->member \
    }

cublasStatus_t set_attribute(const struct attributes *attributes, void *descriptor, unsigned which,
                             const void *value, size_t size);
cublasStatus_t get_attribute(const struct attributes *attributes, const void *descriptor,
                             unsigned which, void *value, size_t size, size_t *written);
/* The second half of that, for a value that is not kept. */
cublasStatus_t give_attribute(const void *from, size_t size, void *to, size_t room,
                              size_t *written);

/* A handle of cuBLAS serves too. */
cublasStatus_t check_handle(cublasLtHandle_t handle);
