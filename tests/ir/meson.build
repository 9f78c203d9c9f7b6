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
