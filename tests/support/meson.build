test_support_dep = declare_dependency(
  link_with: static_library(
    'test_support',
    'programs.cpp',
    'random_graph.cpp',
    'shrink.cpp',
    dependencies: ir_dep,
    override_options: ['optimization=1'],
  ),
  dependencies: ir_dep,
)

plans_support_dep = declare_dependency(
  link_with: static_library('plans_support', 'plans.cpp', dependencies: lowering_dep, override_options: test_options),
  dependencies: [test_support_dep, lowering_dep],
)

compiled_support_dep = declare_dependency(
  link_with: static_library('compiled_support', 'compiled.cpp', 'emulated.cpp', dependencies: driver_dep, override_options: test_options),
  dependencies: [plans_support_dep, driver_dep],
)
