runtime_test = executable(
  'runtime_test',
  'process_test.cpp',
  'session_test.cpp',
  'threads_test.cpp',
  dependencies: [test_main_dep, runtime_dep],
  override_options: test_options,
)
test('runtime', runtime_test, suite: 'runtime', timeout: 120)
