# Tests of the lowering layer.
