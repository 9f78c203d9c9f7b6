# Tests of the lowering layer.
subdir('artifact')
