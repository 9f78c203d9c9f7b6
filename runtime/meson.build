runtime_include = [root_include, include_directories('include')]
# Only its header is used, so the library is not needed at run time.
xxhash_dep = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

is_windows = host_machine.system() == 'windows'
system_sources = files(
  'system' / host_machine.cpu_family() + '.cpp',
  'system' / host_machine.system() + '_memory.cpp',
  'system' / host_machine.system() + '_process.cpp',
)
runtime_args = ['-DTIRC_VERSION="@0@"'.format(meson.project_version())]
if is_windows
  runtime_args += ['-DTIRC_API=__declspec(dllexport)', '-DWIN32_LEAN_AND_MEAN']
  # The DLL holds what it needs of MinGW's libraries.
  runtime_link_args = ['-static', '-Wl,--gc-sections']
else
  system_sources += files('system/linux_cpu_limit.cpp')
  runtime_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']
endif

runtime_static = static_library(
  'tirc-runtime',
  'arena.cpp',
  'artifact_format.cpp',
  'artifact_reader.cpp',
  'c_api.cpp',
  'executor.cpp',
  'image.cpp',
  'launcher.cpp',
  'loaded_model.cpp',
  'memory.cpp',
  'printable.cpp',
  'signature.cpp',
  'team.cpp',
  system_sources,
  cpp_args: runtime_args,
  include_directories: runtime_include,
  dependencies: [threads_dep, xxhash_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  install: true,
)

runtime_shared = shared_library(
  'tirc-runtime',
  link_whole: runtime_static,
  link_args: runtime_link_args,
  link_depends: 'exports.map',
  dependencies: threads_dep,
  kwargs: is_windows ? {'name_prefix': ''} : {'version': '1.0.0'},
  install: true,
)

runtime_dep = declare_dependency(
  link_with: runtime_static,
  include_directories: runtime_include,
  dependencies: threads_dep,
)
meson.override_dependency('tirc-runtime', runtime_dep)

install_headers('include/tirc/runtime.h', 'include/tirc/runtime.hpp', subdir: 'tirc')
pkgconfig.generate(
  name: 'tirc-runtime',
  description: 'Runs models compiled by tirc',
  libraries: ['-L${libdir}', '-ltirc-runtime'],
  libraries_private: ['-lstdc++', '-lm', '-pthread'],
)
