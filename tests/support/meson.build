test_support_dep = declare_dependency(
  link_with: static_library('test_support', 'programs.cpp', dependencies: ir_dep),
  dependencies: ir_dep,
)
