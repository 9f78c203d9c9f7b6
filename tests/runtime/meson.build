runtime_test = executable(
  'runtime_test',
  'image_test.cpp',
  'session_test.cpp',
  'threads_test.cpp',
  is_windows ? [] : 'process_test.cpp',
  dependencies: [test_main_dep, runtime_dep],
  override_options: test_options,
)
test('runtime', runtime_test, suite: 'runtime', timeout: 120)

# For scripts/check-avx512 and scripts/check-platforms.
executable('replay', 'replay.cpp', link_with: runtime_shared, include_directories: runtime_include)
