# Meson 1.0 does not know the name llvm-config-19, so it is asked directly.
llvm_config = find_program('llvm-config-19', 'llvm-config', version: ['>=19', '<20'])
llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_folder = run_command(llvm_config, '--libdir', check: true).stdout().strip()

llvm_dep = declare_dependency(
  compile_args: '-isystem' + llvm_include,
  dependencies: cpp.find_library('LLVM-19', dirs: llvm_folder),
)

lld_dep = declare_dependency(dependencies: [
  cpp.find_library('lldELF', dirs: llvm_folder, static: true),
  cpp.find_library('lldCommon', dirs: llvm_folder, static: true),
  llvm_dep,
  dependency('zlib'),
  dependency('libzstd'),
])

lowering_sources = files(
  'artifact/flatten.cpp',
  'artifact/link.cpp',
  'artifact/writer.cpp',
  'lower.cpp',
  'target.cpp',
  'weight_pool.cpp',
)

lowering_needs = [ir_dep, runtime_dep, lld_dep]
lowering_dep = declare_dependency(
  link_with: static_library('lowering', lowering_sources, dependencies: lowering_needs),
  dependencies: lowering_needs,
)
