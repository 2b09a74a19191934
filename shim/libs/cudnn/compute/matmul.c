/* Multiplies tensors by describing them as matrices to the GEMM that the library faces share. */
#include "shim/libs/cudnn/compute/matmul.h"

#include "shim/libs/backend/gemm.h"

static struct matrix matrix_of(const struct tensor *tensor, enum access access)
{
    int row = tensor->rank - 2, column = tensor->rank - 1;
    bool row_major = tensor->strides[column] == 1 && tensor->strides[row] >= tensor->dims[column];
    return (struct matrix){
        .start = tensor_access(tensor, access).data,
        .type = tensor->type,
        .leading = tensor->strides[row_major ? row : column],
        .transposed = row_major,
        .stride = row ? tensor->strides[0] : 0,
    };
}

void tensor_multiply(struct tensor to, struct blend blend, struct tensor a, struct tensor b)
{
    gemm_run(&(struct gemm){
        .m = to.dims[to.rank - 2],
        .n = to.dims[to.rank - 1],
        .k = a.dims[a.rank - 1],
        .batch = to.rank > 2 ? to.dims[0] : 1,
        .compute = working_type(to.type),
        .alpha = blend.alpha,
        .beta = blend.beta,
        .a = matrix_of(&a, ACCESS_READ),
        .b = matrix_of(&b, ACCESS_READ),
        .d = matrix_of(&to, blend_access(blend)),
    });
}
