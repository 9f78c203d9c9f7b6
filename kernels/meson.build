# Kernels are linked into artifacts, where there is no C++ library, no unwinder and no loader to run
# constructors: from outside they may use only what runtime/artifact_format.cpp lists.
portable_kernels = files(
  'arg_reduce.cpp',
  'checked_copy.cpp',
  'cumsum.cpp',
  'decoding.cpp',
  'elimination.cpp',
  'inverse.cpp',
  'nms.cpp',
  'nonzero.cpp',
  'orthogonal.cpp',
  'pairwise.cpp',
  'pool_bins.cpp',
  'random.cpp',
  'scan.cpp',
  'scatter.cpp',
  'search_sorted.cpp',
  'segments.cpp',
  'sort.cpp',
  'tally.cpp',
  'viterbi.cpp',
)
# Built once for each ISA level.
vector_kernels = files(
  'concatenate.cpp',
  'fft.cpp',
  'rnn.cpp',
  'roi_align.cpp',
)

eigen_dep = dependency('eigen3', include_type: 'system')
kernel_args = [
  '-fno-exceptions',
  '-fno-rtti',
  '-fno-threadsafe-statics',
  '-fno-asynchronous-unwind-tables',
  '-fno-stack-protector',
  '-fno-math-errno',
  '-ffunction-sections',
  '-fdata-sections',
  '-fwrapv',
  '-U_FORTIFY_SOURCE',
  '-U_GLIBCXX_ASSERTIONS',
  '-DNDEBUG',
]
# GCC 12 warns about its own AVX-512 headers.
kernel_args += meson.get_compiler('cpp').get_supported_arguments('-Wno-maybe-uninitialized')
# Complex arithmetic stays inline, and does not call the compiler's support library.
kernel_args += meson.get_compiler('cpp').get_supported_arguments('-fcx-fortran-rules')
kernel_settings = {
  'include_directories': root_include,
  'dependencies': eigen_dep,
  'pic': true,
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['optimization=3', 'debug=false', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
}

kernel_libraries = {
  'portable': static_library('portable', portable_kernels, cpp_args: kernel_args + '-march=x86-64-v2', kwargs: kernel_settings),
}
kernel_levels = ['v2', 'v3', 'v4']
foreach level : kernel_levels
  level_args = kernel_args + ['-march=x86-64-' + level, '-ffp-contract=fast']
  kernel_libraries += {level: static_library(level, vector_kernels, cpp_args: level_args, kwargs: kernel_settings)}
endforeach

library_calls = static_library('library_calls', 'library_calls.cpp', cpp_args: kernel_args, kwargs: kernel_settings)

# Meson's own archives are thin: they only name their members.
archives = []
foreach name, library : kernel_libraries
  objects = [library.extract_all_objects(recursive: false)]
  if name == 'portable'
    objects += library_calls.extract_all_objects(recursive: false)
  endif
  archives += custom_target(
    input: objects,
    output: name + '.kernels',
    command: ['sh', '-c', 'rm -f "$0" && ar rcsD "$0" "$@"', '@OUTPUT@', '@INPUT@'],
  )
endforeach
embedded_archives = custom_target(
  input: ['embed.s', archives],
  output: 'embed.o',
  command: [find_program('as'), '-I', '@OUTDIR@', '-o', '@OUTPUT@', '@INPUT0@'],
)

kernels_dep = declare_dependency(
  link_with: static_library('kernels', 'archives.cpp', embedded_archives, include_directories: root_include),
  include_directories: root_include,
)
