executable('pass-scaling', 'pass_scaling.cpp', dependencies: ir_dep)

# The rest is built for the very CPU that it will time.
if meson.is_cross_build()
  subdir_done()
endif
executable(
  'machine-limits',
  'machine_limits.cpp',
  cpp_args: ['-march=native', '-ffp-contract=fast'],
  dependencies: fmt_dep,
)

native = meson.get_compiler('cpp')
native_level = kernel_libraries.has_key('v2') ? 'v2' : 'armv8'
foreach level, macro : {'v3': '__AVX2__', 'v4': '__AVX512VL__'}
  if native.get_define(macro, args: '-march=native') != ''
    native_level = level
  endif
endforeach
shared_module(
  'concat-engines',
  'concat_engines.cpp',
  cpp_args: ['-march=native', '-DNDEBUG'],
  include_directories: root_include,
  dependencies: eigen_dep,
  link_with: kernel_libraries[native_level],
  override_options: ['optimization=3'],
)
