# The runtime layer.
