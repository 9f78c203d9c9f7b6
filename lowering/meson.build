# Meson 1.0 does not know the name llvm-config-19, so it is asked directly.
llvm_config = find_program('llvm-config-19', 'llvm-config', version: ['>=19', '<20'])
llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_folder = run_command(llvm_config, '--libdir', check: true).stdout().strip()

llvm_libraries = []
llvm_link_args = []
if get_option('static_llvm')
  components = ['x86', 'aarch64', 'passes', 'lto', 'option', 'debuginfodwarf']
  foreach flag : run_command(llvm_config, '--link-static', '--libs', components, check: true).stdout().split()
    # Polly is packaged apart from LLVM.
    if not flag.startswith('-lPolly')
      llvm_libraries += cpp.find_library(flag.substring(2), dirs: llvm_folder, static: true)
    endif
  endforeach
  # LLD names every back end, and Polly, but we use only two. A harmless function stands in.
  unused = ['_Z18getPollyPluginInfov']
  foreach target : run_command(llvm_config, '--targets-built', check: true).stdout().split()
    foreach part : target in ['X86', 'AArch64'] ? [] : ['TargetInfo', 'Target', 'TargetMC', 'AsmPrinter', 'AsmParser']
      unused += 'LLVMInitialize' + target + part
    endforeach
  endforeach
  foreach name : unused
    llvm_link_args += '-Wl,--defsym=@0@=LLVMInitializeX86TargetInfo'.format(name)
  endforeach
  llvm_link_args += '-Wl,--gc-sections'
else
  llvm_libraries += cpp.find_library('LLVM-19', dirs: llvm_folder)
endif

llvm_dep = declare_dependency(
  compile_args: '-isystem' + llvm_include,
  link_args: llvm_link_args,
  dependencies: llvm_libraries,
)

lld_dep = declare_dependency(dependencies: [
  cpp.find_library('lldELF', dirs: llvm_folder, static: true),
  cpp.find_library('lldCommon', dirs: llvm_folder, static: true),
  llvm_dep,
  dependency('zlib'),
  dependency('libzstd'),
])

lowering_sources = files(
  'artifact/flatten.cpp',
  'artifact/link.cpp',
  'artifact/writer.cpp',
  'choose/algorithm.cpp',
  'choose/blocking.cpp',
  'choose/depthwise.cpp',
  'choose/estimate.cpp',
  'choose/precision.cpp',
  'choose/tiles.cpp',
  'choose/whole_numbers.cpp',
  'choose/winograd.cpp',
  'emit/arch/arch.cpp',
  'emit/backend.cpp',
  'emit/chain.cpp',
  'emit/code.cpp',
  'emit/depthwise.cpp',
  'emit/entry.cpp',
  'emit/loops.cpp',
  'emit/math.cpp',
  'emit/product.cpp',
  'emit/quantise.cpp',
  'emit/scope.cpp',
  'emit/softmax.cpp',
  'emit/tiles.cpp',
  'emit/values.cpp',
  'emit/winograd.cpp',
  'lower.cpp',
  'plan/arena.cpp',
  'plan/arrays.cpp',
  'plan/control.cpp',
  'plan/draft.cpp',
  'plan/folds.cpp',
  'plan/groups.cpp',
  'plan/injective.cpp',
  'plan/inlining.cpp',
  'plan/memory.cpp',
  'plan/nests.cpp',
  'plan/planner.cpp',
  'plan/products/chains.cpp',
  'plan/products/convolution.cpp',
  'plan/products/depthwise.cpp',
  'plan/products/integer_weights.cpp',
  'plan/products/matmul.cpp',
  'plan/products/product.cpp',
  'plan/products/softmax_chains.cpp',
  'plan/products/winograd.cpp',
  'plan/resize.cpp',
  'plan/samples.cpp',
  'plan/updates.cpp',
  'program/drawing.cpp',
  'program/expr.cpp',
  'program/formula_text.cpp',
  'program/panels.cpp',
  'program/printer.cpp',
  'program/program.cpp',
  'program/scratch.cpp',
  'program/view.cpp',
  'program/weight_pool.cpp',
  'program/window.cpp',
  'target/target.cpp',
)

lowering_needs = [ir_dep, runtime_dep, lld_dep]
lowering_dep = declare_dependency(
  link_with: static_library('lowering', lowering_sources, dependencies: lowering_needs),
  dependencies: lowering_needs,
)
