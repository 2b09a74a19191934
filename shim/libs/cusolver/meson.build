# The sources of the cuSOLVER face. face.conf describes the library.
face = {
  'c_args': ['-Wno-unused-parameter'],
  'sources': files(
    'cholesky.c',
    'context.c',
    'eigen.c',
    'householder.c',
    'lapack.c',
    'lu.c',
    'ordering.c',
    'problem.c',
    'refinement.c',
    'sparse.c',
    'svd.c',
  ),
}
