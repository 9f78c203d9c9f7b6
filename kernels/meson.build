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
  '-fsigned-char',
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

# Each CPU family has an archive of the portable kernels, named after it, and one for each of its levels.
level_flags = {
  'x86_64': {'v2': '-march=x86-64-v2', 'v3': '-march=x86-64-v3', 'v4': '-march=x86-64-v4'},
  'aarch64': {'armv8': '-march=armv8-a'},
}
portable_flags = {'x86_64': '-march=x86-64-v2', 'aarch64': '-march=armv8-a'}
kernel_levels = level_flags[host_machine.cpu_family()].keys()
eigen_folder = eigen_dep.get_variable(pkgconfig: 'prefix') / 'include/eigen3'
ccache = find_program('ccache', required: false, native: true)

kernel_libraries = {}
archives = {}
foreach family, levels : level_flags
  is_own = family == host_machine.cpu_family()
  # Meson has one compiler for a build, so the other family's is called by hand.
  other_compiler = is_own ? cpp : find_program(family + '-linux-gnu-g++', required: get_option('cross_targets'), native: true)
  if not is_own and not other_compiler.found()
    continue
  endif
  foreach name, flag : {family: portable_flags[family]} + levels
    is_portable = name == family
    sources = is_portable ? portable_kernels : vector_kernels
    args = kernel_args + flag + (is_portable ? '-ffp-contract=off' : '-ffp-contract=fast')
    objects = []
    if is_own
      library = static_library(name, sources, cpp_args: args, kwargs: kernel_settings)
      kernel_libraries += {is_portable ? 'portable' : name: library}
      objects += library.extract_all_objects(recursive: false)
      if is_portable
        calls = static_library('library_calls', 'library_calls.cpp', cpp_args: args, kwargs: kernel_settings)
        objects += calls.extract_all_objects(recursive: false)
      endif
    else
      foreach source : sources + (is_portable ? files('library_calls.cpp') : [])
        objects += custom_target(
          input: source,
          output: name + '-@BASENAME@.o',
          depfile: name + '-@BASENAME@.d',
          command: [
            ccache.found() ? ccache : [], other_compiler, '-std=c++20', '-O3', '-fPIC', '-fvisibility=hidden', args,
            '-I@CURRENT_SOURCE_DIR@/..', '-isystem' + eigen_folder, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
          ],
        )
      endforeach
    endif
    # Meson's own archives are thin: they only name their members.
    archives += {
      name: custom_target(
        input: objects,
        output: name + '.kernels',
        command: ['sh', '-c', 'rm -f "$0" && ar rcsD "$0" "$@"', '@OUTPUT@', '@INPUT@'],
      ),
    }
  endforeach
endforeach

archive_targets = []
foreach name, archive : archives
  archive_targets += archive
endforeach
# Without ccache, which would not see the included files change.
embedded_archives = custom_target(
  input: ['embed.s', archive_targets],
  output: 'embed.o',
  command: [
    cpp.cmd_array()[-1], '-x', 'assembler-with-cpp', '-DARCHIVES=' + ','.join(archives.keys()), '-Wa,-I@OUTDIR@',
    '-c', '@INPUT0@', '-o', '@OUTPUT@',
  ],
)

kernels_dep = declare_dependency(
  link_with: static_library('kernels', 'archives.cpp', embedded_archives, include_directories: root_include),
  include_directories: root_include,
)
