face = {
  'sources': files('cupti.c'),
}
