# Builds tools/nvidia_smi into a folder of its own, which accel-run puts on the program's PATH.
executable(
  'nvidia-smi',
  nvidia_smi_sources,
  c_args: nvml_header_flags['13'],
  dependencies: base_dep,
  link_args: stand_in_files['libnvidia-ml.so.1'].full_path(),
  link_depends: stand_in_files['libnvidia-ml.so.1'],
  install: true,
  install_dir: private_dir / 'bin',
)
