driver_test = executable(
  'driver_test',
  'driver_test.cpp',
  'process_test.cpp',
  'stability_test.cpp',
  dependencies: [test_main_dep, test_support_dep, driver_dep],
  override_options: test_options,
)
test('driver', driver_test, suite: 'driver')

foreach name : ['cli', 'files', 'limits']
  test(
    name,
    find_program(name + '_test.py'),
    env: {'TIRC': tirc_program.full_path()},
    depends: tirc_program,
    suite: 'driver',
    timeout: 300,
  )
endforeach

test(
  'embedding',
  find_program('embedding_test.py'),
  env: {'BUILD': meson.project_build_root()},
  depends: [tirc_program, runtime_shared, run_model_example, build_ir_example],
  suite: 'driver',
  timeout: 120,
)
