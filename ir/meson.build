# The ir layer.
