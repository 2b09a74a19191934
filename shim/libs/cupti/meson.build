libraries += {'cupti': {
  'header': 'cupti_activity.h',
  'sonames': ['libcupti.so.12', 'libcupti.so.13'],
  'versioned': true,
  'prefix': 'cupti',
  'absent': 15,
  'sources': files('cupti.c'),
}}
