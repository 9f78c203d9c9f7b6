# The kernels layer.
