"""Compile PaddlePaddle models to native CPU code, and run them."""

from . import _native
from ._model import Model, Signature, TensorInfo, ThreadPool, compile, inspect, load
from ._native import Error

__all__ = ["Error", "Model", "Signature", "TensorInfo", "ThreadPool", "compile", "inspect", "load"]
__version__: str = _native.version()
