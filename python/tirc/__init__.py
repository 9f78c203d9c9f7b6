"""Compile PaddlePaddle models to native CPU code, and run them."""

from . import _native
from ._model import Model, TensorInfo, compile, load
from ._native import Error

__all__ = ["Error", "Model", "TensorInfo", "compile", "load"]
__version__: str = _native.version()
