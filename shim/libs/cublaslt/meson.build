libraries += {'cublaslt': {
  'header': 'cublasLt.h',
  'sonames': ['libcublasLt.so.12', 'libcublasLt.so.13'],
  'versioned': true,
  'prefix': 'cublas',
  'absent': 1,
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
}}
