face = {
  # Not -O3, whose jamming of nested loops makes the product with a panel scalar.
  'c_args': ['-Wno-unused-parameter', '-ftree-vectorize', '-ffp-contract=off'],
  'sources': files(
    'banded.c',
    'context.c',
    'convert.c',
    'descriptors.c',
    'incomplete.c',
    'indices.c',
    'job.c',
    'loops.c',
    'merge.c',
    'pivots.c',
    'product.c',
    'rows.c',
    'sort.c',
    'triangular.c',
    'vector.c',
  ),
}
