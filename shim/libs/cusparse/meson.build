# The sources of the cuSPARSE face. face.conf describes the library.
face = {
  # Not -O3, whose unroll-and-jam keeps the product with a dense matrix from being vectorised.
  'c_args': ['-Wno-unused-parameter', '-ftree-vectorize', '-ffp-contract=off'],
  'sources': files(
    'banded.c',
    'blocks.c',
    'context.c',
    'convert.c',
    'csr.c',
    'descriptors.c',
    'incomplete.c',
    'indices.c',
    'loops.c',
    'problem.c',
    'product.c',
    'sort.c',
    'spgemm.c',
    'triangular.c',
    'vector.c',
    'zero_pivot.c',
  ),
}
