face = {
  # Not -O3, whose jamming of nested loops makes the product with a panel scalar.
  'c_args': ['-Wno-unused-parameter', '-ftree-vectorize', '-ffp-contract=off'],
  'sources': files(
    'banded.c',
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
