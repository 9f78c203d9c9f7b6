# The bench layer.
