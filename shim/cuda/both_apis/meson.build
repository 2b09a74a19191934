both_apis_sources = files(
  'array.c',
  'capture.c',
  'event.c',
  'external_memory.c',
  'graph.c',
  'graph_node.c',
  'ipc.c',
  'logs.c',
  'managed_memory.c',
  'memory_pool.c',
  'stream.c',
)
