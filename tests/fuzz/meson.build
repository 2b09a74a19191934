# The fuzz targets, which scripts/fuzz builds in a build folder of their own.
foreach name, dependency : {
  'elf': detect_dep,
  'fatbin': fatbin_dep,
  'options': base_dep,
  'ptx': engine_dep,
}
  executable(
    name,
    name + '.c',
    dependencies: dependency,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
