# Catch2's macros are slow to optimise, and the tests spend their time in the libraries.
test_options = ['optimization=0']
catch2_dep = dependency('catch2')
test_main_dep = declare_dependency(
  link_with: static_library('test_main', 'main.cpp', dependencies: catch2_dep, override_options: test_options),
  dependencies: catch2_dep,
  include_directories: root_include,
)

add_test_setup('default', is_default: true, env: ['TIRC_VERIFY_PASSES=1'])

subdir('runtime')
if not get_option('compiler')
  subdir_done()
endif
subdir('support')
subdir('ir')
subdir('frontend_paddle')
subdir('kernels')
subdir('lowering')
subdir('driver')
subdir('scripts')
subdir('bench')
subdir('fuzz')
