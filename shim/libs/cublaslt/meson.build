face = {
  'sources': files(
    '../cublas/basics.c',
    'algorithm.c',
    'context.c',
    'descriptors.c',
    'epilogue.c',
    'factors.c',
    'layout.c',
    'matmul.c',
    'transform.c',
  ),
}
