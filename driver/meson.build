driver_include = include_directories('include')
driver_needs = [frontend_paddle_dep, lowering_dep, kernels_dep, xxhash_dep]

driver_static = static_library(
  'driver',
  'cache.cpp',
  'compare.cpp',
  'compiler.cpp',
  'edges.cpp',
  'files.cpp',
  'model_file.cpp',
  'options.cpp',
  'precision_loss.cpp',
  include_directories: driver_include,
  dependencies: driver_needs,
)

driver_dep = declare_dependency(
  link_with: driver_static,
  # The compile cache tells compilers apart by their build ids.
  link_args: '-Wl,--build-id',
  include_directories: driver_include,
  dependencies: driver_needs,
)

compiler_shared = shared_library(
  'tirc',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  dependencies: [driver_dep.as_link_whole(), ir_dep.as_link_whole(), runtime_dep.as_link_whole()],
  # The IR's classes are part of this library's ABI, and they change between releases.
  soversion: meson.project_version(),
  install: true,
)
compiler_dep = declare_dependency(
  link_with: compiler_shared,
  include_directories: [driver_include, runtime_include],
  dependencies: fmt_dep,
)
meson.override_dependency('tirc', compiler_dep)

install_headers('include/tirc/compiler.h', subdir: 'tirc')
# Installing a header makes all of it public for good, so a new op belongs in ir/ops/internal.
public_headers = {
  'ir': ['builder', 'dim', 'error', 'function', 'interpreter', 'op', 'tensor', 'text', 'type'],
  'ir/passes': ['pipeline'],
  'ir/ops': [
    'control', 'creation', 'detection', 'elementwise', 'gather', 'movement', 'numeric', 'pool',
    'product', 'reduction', 'resize', 'rnn', 'scatter', 'search', 'sequence',
  ],
}
foreach folder, names : public_headers
  foreach name : names
    install_headers('..' / folder / name + '.h', subdir: 'tirc' / folder)
  endforeach
endforeach
pkgconfig.generate(
  name: 'tirc',
  description: 'Compiles PaddlePaddle models to native CPU code; needs C++20',
  libraries: ['-L${libdir}', '-ltirc'],
  requires: 'fmt',
  subdirs: ['.', 'tirc'],
)

cli_needs = [driver_dep, dependency('CLI11'), dependency('nlohmann_json'), dependency('libzip')]

# These two are nearly all library templates, which take long to optimise and run only once.
cli_templates = static_library(
  'cli_templates',
  'cli/command_line.cpp',
  'cli/reports.cpp',
  dependencies: cli_needs,
  override_options: ['optimization=0'],
)

cli_dep = declare_dependency(
  link_with: static_library(
    'cli',
    'cli/bench.cpp',
    'cli/check.cpp',
    'cli/compile.cpp',
    'cli/inputs.cpp',
    'cli/inspect.cpp',
    'cli/npy.cpp',
    'cli/npz.cpp',
    'cli/run.cpp',
    'cli/terminal.cpp',
    'cli/trial.cpp',
    link_whole: cli_templates,
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)
