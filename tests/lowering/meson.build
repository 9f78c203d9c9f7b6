subdir('artifact')

random_graphs = executable('random-graphs', 'random_graphs.cpp', dependencies: compiled_support_dep, override_options: test_options)
test('random-graphs', random_graphs, args: '60', suite: 'lowering', timeout: 300)

# Runs none of the code that it makes, so it suits any machine, and the sanitizers.
test(
  'choices',
  executable(
    'choices_test',
    'choices_test.cpp',
    cpp_args: '-DCHOICES_FILE="@0@"'.format(meson.current_source_dir() / 'choices.txt'),
    dependencies: [test_main_dep, plans_support_dep],
    override_options: test_options,
  ),
  suite: 'lowering',
  timeout: 300,
)

test(
  'compiled',
  executable(
    'compiled_test',
    'arrays_test.cpp',
    'elementwise_test.cpp',
    'integers_test.cpp',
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
