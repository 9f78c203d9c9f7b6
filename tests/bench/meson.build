test(
  'harness',
  find_program('harness_test.py'),
  env: {'PYTHONPATH': meson.project_source_root() / 'bench'},
  suite: 'bench',
)
