sample_objects = []
sample_paths = {}
foreach name, flags : {'GOOD_OBJECT': [], 'BAD_OBJECT': ['-DUSES_MISSING_IMPORT']}
  sample_objects += custom_target(
    input: 'sample_code.c',
    output: name.to_lower() + '.o',
    command: [
      meson.get_compiler('c').cmd_array(),
      ['-c', '-O1', '-fPIC', '-ffunction-sections', '-fno-stack-protector', flags],
      ['-I', meson.project_source_root(), '@INPUT@', '-o', '@OUTPUT@'],
    ],
    build_by_default: true,
  )
  sample_paths += {name: sample_objects[-1].full_path()}
endforeach

test(
  'artifact',
  executable('artifact_test', 'artifact_test.cpp', dependencies: [test_main_dep, lowering_dep], override_options: test_options),
  env: sample_paths,
  depends: sample_objects,
  suite: 'lowering',
)
