ir_sources += files(
  'checks.cpp',
  'control.cpp',
  'creation.cpp',
  'detection.cpp',
  'elementwise.cpp',
  'gather.cpp',
  'internal/assume_rank.cpp',
  'internal/decoding.cpp',
  'internal/expect.cpp',
  'internal/pool_bins.cpp',
  'loops.cpp',
  'movement.cpp',
  'numeric.cpp',
  'pool.cpp',
  'reduction.cpp',
  'registry.cpp',
  'reshape.cpp',
  'resize.cpp',
  'rnn.cpp',
  'scatter.cpp',
  'search.cpp',
  'sequence.cpp',
  'slice.cpp',
)

# Vectorised products get the interpreter through a real model in seconds.
ops_loops = static_library(
  'ops_loops',
  'product.cpp',
  include_directories: root_include,
  dependencies: fmt_dep,
  override_options: ['optimization=3'],
)
