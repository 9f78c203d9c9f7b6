project(
  'tirc',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'c_std=c11', 'buildtype=release', 'optimization=2', 'warning_level=2'],
)

add_project_arguments(
  # The reference interpreter must round as written; designated initialisers may skip fields.
  '-ffp-contract=off',
  '-Wno-missing-field-initializers',
  language: 'cpp',
)

cpp = meson.get_compiler('cpp')
# LLD links the compiler several times faster than the default linker.
add_project_link_arguments(cpp.get_supported_link_arguments('-fuse-ld=lld'), language: 'cpp')

# Includes are spelt from the root, as "ir/dim.h".
root_include = include_directories('.')
threads_dep = dependency('threads')
pkgconfig = import('pkgconfig')

subdir('runtime')
if not get_option('compiler')
  if get_option('tests') and not meson.is_subproject() and dependency('catch2', required: false).found()
    subdir('examples')
    subdir('tests')
  endif
  subdir_done()
endif

fmt_dep = dependency('fmt')
subdir('ir')
subdir('frontend_paddle')
subdir('kernels')
subdir('lowering')
subdir('driver')

# Defined here so that the program is build/tirc.
tirc_program = executable('tirc', 'driver/cli/main.cpp', dependencies: cli_dep, install: true)
meson.override_find_program('tirc', tirc_program)

if get_option('python')
  subdir('python')
endif
if get_option('tests') and not meson.is_subproject()
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
