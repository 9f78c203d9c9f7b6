run_model_example = executable('run_model', 'run_model.c', dependencies: runtime_dep, link_language: 'cpp')
if get_option('compiler')
  build_ir_example = executable('build_ir', 'build_ir.cpp', dependencies: compiler_dep)
endif
