# Builds the face of NCCL.
face = {
  'c_args': ['-ftree-vectorize', '-fno-trapping-math'],
  'sources': files(
    'algorithms.c',
    'bootstrap.c',
    'collectives.c',
    'communicator.c',
    'errors.c',
    'group.c',
    'init.c',
    'library.c',
    'operation.c',
    'reduce.c',
    'socket.c',
    'transport.c',
  ),
}
