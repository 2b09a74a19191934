# The sources of the cuBLAS face. face.conf describes the library.
face = {
  'sources': files(
    'batched_solvers.c',
    'context.c',
    'copy.c',
    'elementwise.c',
    'fortran_call.c',
    'gemm.c',
    'givens.c',
    'level1.c',
    'level2.c',
    'shared.c',
    'symmetric.c',
    'triangular.c',
    'vector_op.c',
  ),
}
