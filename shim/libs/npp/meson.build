# The sources of the NPP face. face.conf describes the library.
face = {
  # Full debugging information for a thousand wrappers is slow to compile.
  'c_args': ['-g1'],
  'sources': files(
    'arithmetic.c',
    'color.c',
    'filter.c',
    'geometry.c',
    'image.c',
    'move.c',
    'statistics.c',
    'support.c',
  ),
}
