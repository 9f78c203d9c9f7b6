test(
  'importer',
  executable(
    'importer_test',
    'files_test.cpp',
    'programs_test.cpp',
    cpp_args: '-DTIRC_CASES="@0@"'.format(meson.current_source_dir() / 'cases'),
    dependencies: [test_main_dep, frontend_paddle_dep],
    override_options: test_options,
  ),
  suite: 'frontend_paddle',
  timeout: 300,
)

# Paddle's own answers, which make_cases.py records. Float32 sums in another order stay within the
# tolerance; a wrong formula does not.
case_groups = ['activations', 'arithmetic', 'control', 'indexing', 'products', 'reductions', 'shapes', 'windows']
case_groups += ['detection', 'quantization', 'newest', 'ragged', 'sampling']
case_groups += ['edges', 'ranks', 'newest_resizes']
case_groups += ['losses', 'graphs', 'patches', 'sequences', 'assorted', 'fused', 'newest_filters']
case_groups += ['linear_algebra', 'signals', 'statistics', 'newest_norms', 'newest_draws']
foreach group : case_groups
  foreach form : group.startswith('newest') ? ['json'] : ['legacy', 'json']
    case = meson.current_source_dir() / 'cases' / group + '.' + form
    foreach turn : ['0', '1']
      given = ['--inputs', case / 'in_' + turn + '.npz', '--expect', case / 'want_' + turn + '.npz']
      foreach way, flag : {'interpreted': '--interpret', 'compiled': '--no-cache'}
        test(
          ' '.join('paddle', group, form, turn, way),
          tirc_program,
          args: ['check', case, given, flag, '--rtol', '1e-4', '--atol', '1e-5'],
          suite: 'frontend_paddle',
          timeout: 120,
        )
      endforeach
    endforeach
  endforeach
endforeach

ops_page = executable('ops_page', 'ops_page.cpp', dependencies: frontend_paddle_dep, override_options: test_options)
ops_page_file = meson.project_source_root() / 'docs' / 'ops.md'
test('docs/ops.md is current', ops_page, args: ops_page_file, suite: 'frontend_paddle')
run_target('ops-page', command: [ops_page, ops_page_file, '--write'])
