test(
  'ir-ops',
  executable(
    'ops_test',
    'ops_evaluate_test.cpp',
    'ops_inference_test.cpp',
    dependencies: [test_main_dep, ir_dep],
    override_options: test_options,
  ),
)

test(
  'ir-passes',
  executable(
    'passes_test',
    'cleanup_passes_test.cpp',
    'pass_table.cpp',
    'random_passes_test.cpp',
    'speed_passes_test.cpp',
    dependencies: [test_main_dep, test_support_dep],
    override_options: test_options,
  ),
)

test(
  'ir-core',
  executable(
    'core_test',
    'builder_test.cpp',
    'dim_test.cpp',
    'text_test.cpp',
    dependencies: [test_main_dep, test_support_dep],
    override_options: test_options,
  ),
)
