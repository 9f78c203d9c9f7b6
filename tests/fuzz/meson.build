# Links only with the flags of scripts/build-sanitized. It leaves out the driver, which needs LLVM.
executable(
  'fuzz-readers',
  'readers.cpp',
  '../../driver/cli/npy.cpp',
  '../../driver/cli/npz.cpp',
  '../../driver/files.cpp',
  link_args: '-fsanitize=fuzzer',
  dependencies: [frontend_paddle_dep, runtime_dep, dependency('libzip')],
  build_by_default: false,
)
