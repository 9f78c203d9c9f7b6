ir_sources = files(
  'dim.cpp',
  'dim_algebra.cpp',
  'dim_text.cpp',
)

ir_dep = declare_dependency(
  link_with: static_library('ir', ir_sources, include_directories: root_include, dependencies: fmt_dep),
  include_directories: root_include,
  dependencies: fmt_dep,
)
