ir_sources = files(
  'assembler.cpp',
  'builder.cpp',
  'compiler_step.cpp',
  'convert.cpp',
  'dim.cpp',
  'dim_algebra.cpp',
  'dim_text.cpp',
  'function.cpp',
  'interpreter.cpp',
  'number_algebra.cpp',
  'op.cpp',
  'parser.cpp',
  'printer.cpp',
  'rewriter.cpp',
  'scanner.cpp',
  'tensor.cpp',
  'text_syntax.cpp',
  'tracker.cpp',
  'type.cpp',
  'verify.cpp',
  'walk.cpp',
)

subdir('ops')
subdir('passes')

ir_dep = declare_dependency(
  link_with: static_library('ir', ir_sources, link_whole: ops_loops, include_directories: root_include, dependencies: fmt_dep),
  include_directories: root_include,
  dependencies: fmt_dep,
)
