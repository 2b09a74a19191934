twin_sources = files(
  'array.c',
  'capture.c',
  'event.c',
  'external.c',
  'graph.c',
  'ipc.c',
  'managed.c',
  'node.c',
  'pool.c',
  'reports.c',
  'stream.c',
)
