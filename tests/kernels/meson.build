# Tests of the kernels layer.
