# The lowering layer.
