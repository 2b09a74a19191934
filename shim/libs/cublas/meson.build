face = {
  'sources': files(
    'basics.c',
    'context.c',
    'copy.c',
    'elementwise.c',
    'factor.c',
    'forward.c',
    'givens.c',
    'level1.c',
    'level2.c',
    'products.c',
    'sweep.c',
    'symmetric.c',
    'triangular.c',
  ),
}
