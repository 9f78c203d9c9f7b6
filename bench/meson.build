executable(
  'machine-limits',
  'machine_limits.cpp',
  cpp_args: ['-march=native', '-ffp-contract=fast'],
  dependencies: fmt_dep,
)
