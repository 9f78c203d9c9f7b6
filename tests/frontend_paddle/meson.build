# Tests of the frontend_paddle layer.
