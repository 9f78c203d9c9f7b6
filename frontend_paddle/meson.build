# The frontend_paddle layer.
