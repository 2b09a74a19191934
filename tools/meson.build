# The sources of the programs that accel-run starts. interpose/meson.build builds them, because they
# must lie beside the libraries and Meson puts a target in the folder of the file that defines it.
preflight_sources = files('new_run.c', 'preflight.c')
supervisor_sources = files('supervisor.c')
command_sources = files(
  'commands/child_output.c',
  'commands/doctor.c',
  'commands/inspect.c',
  'commands/inspect_device_code.c',
  'commands/inspect_target.c',
  'commands/learn.c',
  'commands/main.c',
  'commands/needed_libraries.c',
)
nvidia_smi_sources = files('nvidia_smi/main.c', 'nvidia_smi/query_fields.c')
keep_ptx_sources = files('keep_ptx/cubin_steps.c', 'keep_ptx/fatbin_steps.c', 'keep_ptx/main.c')
