subdir('artifact')

random_graphs = executable('random-graphs', 'random_graphs.cpp', dependencies: compiled_support_dep, override_options: test_options)
test('random-graphs', random_graphs, args: '60', suite: 'lowering', timeout: 300)

test(
  'compiled',
  executable(
    'compiled_test',
    'elementwise_test.cpp',
    'loops_test.cpp',
    'plan_test.cpp',
    'products_test.cpp',
    'rounding_test.cpp',
    dependencies: [test_main_dep, compiled_support_dep],
    override_options: test_options,
  ),
  suite: 'lowering',
  timeout: 600,
)
