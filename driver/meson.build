driver_include = include_directories('include')
driver_needs = [get_variable('frontend_paddle_dep', []), lowering_dep, get_variable('kernels_dep', []), xxhash_dep]

pending = is_variable('frontend_paddle_dep') ? [] : ['-DNO_FRONTEND']
pending += is_variable('kernels_dep') ? [] : ['-DNO_KERNELS']
pending += import('fs').exists('../ir/passes/pipeline.cpp') ? [] : ['-DNO_PASSES']
driver_needs += declare_dependency(link_with: static_library('pending', 'pending.cpp', cpp_args: pending, dependencies: ir_dep))

driver_static = static_library(
  'driver',
  'cache.cpp',
  'compare.cpp',
  'compiler.cpp',
  'files.cpp',
  'model_file.cpp',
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
