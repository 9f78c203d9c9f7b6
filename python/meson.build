python = import('python').find_installation(pure: false)

# nanobind comes as source, for each extension to build with itself.
nanobind_folder = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
stable_abi = get_option('stable_abi')
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_folder / 'include',
    '-isystem' + nanobind_folder / 'ext/robin_map/include',
    '-DNDEBUG',
    stable_abi ? '-DPy_LIMITED_API=0x030C0000' : [],
  ],
  dependencies: python.dependency(),
)
nanobind = static_library(
  'nanobind',
  nanobind_folder / 'src/nb_combined.cpp',
  cpp_args: '-fno-strict-aliasing',
  dependencies: nanobind_headers,
  gnu_symbol_visibility: 'hidden',
)

native_module = python.extension_module(
  '_native',
  'module.cpp',
  'runner.cpp',
  'unlocked.cpp',
  link_with: nanobind,
  # Another package may bring its own LLVM or protobuf into the process.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-s'],
  link_depends: 'exports.map',
  dependencies: [nanobind_headers, cli_dep],
  kwargs: stable_abi ? {'limited_api': '3.12'} : {},
  subdir: 'tirc',
  install: true,
  install_tag: 'python-runtime',
)
alias_target('python-package', native_module)

install_subdir(
  'tirc',
  install_dir: python.get_install_dir(),
  exclude_directories: ['__pycache__', 'as_paddle/__pycache__', 'as_paddle/hook/__pycache__', 'ocr/__pycache__'],
  install_tag: 'python-runtime',
)
