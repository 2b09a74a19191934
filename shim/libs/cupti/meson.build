# Builds the face of CUPTI.
face = {
  'sources': files('cupti.c'),
}
