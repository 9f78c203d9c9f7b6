kernel_test_deps = [test_main_dep, ir_dep]
kernel_harness = static_library('harness', 'harness.cpp', dependencies: kernel_test_deps, override_options: test_options)

portable_kernel_tests = files('detection_test.cpp', 'linear_algebra_test.cpp', 'portable_test.cpp', 'regions_and_tokens_test.cpp')
test(
  'kernels-portable',
  executable(
    'portable_test',
    portable_kernel_tests,
    link_with: [kernel_harness, kernel_libraries['portable']],
    dependencies: [kernel_test_deps, kernels_dep],
    override_options: test_options,
  ),
)

vector_cases = static_library('vector_cases', 'fft_test.cpp', 'vector_test.cpp', dependencies: kernel_test_deps, override_options: test_options)
foreach level : kernel_levels
  test(
    'kernels-' + level,
    executable(
      level + '_test',
      'require_isa.cpp',
      cpp_args: '-DTIRC_ISA_LEVEL=' + (level == 'armv8' ? 'tirc::artifact_format::aarch64_level' : level.substring(1)),
      link_whole: vector_cases,
      link_with: [kernel_harness, kernel_libraries[level]],
      dependencies: [kernel_test_deps, runtime_dep],
    ),
  )
endforeach
