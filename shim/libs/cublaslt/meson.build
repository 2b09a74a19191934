# The sources of the cuBLASLt face. face.conf describes the library.
face = {
  'sources': files(
    '../cublas/shared.c',
    'algorithm.c',
    'alpha_beta.c',
    'context.c',
    'descriptors.c',
    'epilogue.c',
    'layout.c',
    'matmul.c',
    'transform.c',
  ),
}
