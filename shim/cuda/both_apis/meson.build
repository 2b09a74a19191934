# The calls that are compiled into both the runtime's face and the driver's. See api.h.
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
  'notification.c',
  'stream.c',
)
