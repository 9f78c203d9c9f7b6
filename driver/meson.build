# The driver layer.
