ir_sources = files(
  'assembler.cpp',
  'builder.cpp',
  'dim.cpp',
  'dim_algebra.cpp',
  'dim_text.cpp',
  'function.cpp',
  'interpreter.cpp',
  'number_algebra.cpp',
  'parser.cpp',
  'printer.cpp',
  'rewriter.cpp',
  'scanner.cpp',
  'text_syntax.cpp',
  'tracker.cpp',
  'verify.cpp',
  'walk.cpp',
)

ir_dep = declare_dependency(
  link_with: static_library('ir', ir_sources, include_directories: root_include, dependencies: fmt_dep),
  include_directories: root_include,
  dependencies: fmt_dep,
)
