foreach name : ['check_layers', 'steps']
  test(name, find_program(name + '_test.py'), suite: 'scripts')
endforeach
