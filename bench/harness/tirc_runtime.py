"""Runs an artifact through tirc's C runtime API, as a program that embeds it would."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from .cases import Case, Inputs, Outputs
from .isolate import EngineError
from .peers import Run, Setting

# In the order of TircDType. NumPy has no bfloat16.
DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]


class Tensor(ctypes.Structure):
    _fields_ = (("dtype", c_int), ("rank", c_int32), ("shape", POINTER(c_int64)), ("data", c_void_p))

    @staticmethod
    def of(array: np.ndarray) -> "Tensor":
        shape = (c_int64 * array.ndim)(*array.shape)
        return Tensor(DTYPES.index(array.dtype.name), array.ndim, shape, array.ctypes.data)

    def view(self) -> np.ndarray:
        """Borrows the data, which is valid until the session's next run."""
        shape, dtype = self.shape[: self.rank], np.dtype(DTYPES[self.dtype])
        data = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(self.data or 0)
        return np.frombuffer(memoryview(data), dtype).reshape(shape) if len(data) else np.empty(shape, dtype)


class TensorInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("auxiliary", c_int32),
    )


def load(library: Path, case: Case, file: Path, setting: Setting) -> Run:
    return start(library, file, setting.threads)


def start(library: Path, file: Path, threads: int) -> Run:
    """The model and the session live as long as the process."""
    api = ctypes.CDLL(str(library))
    api.tirc_last_error.restype = c_char_p
    api.tirc_model_input_count.restype = api.tirc_model_output_count.restype = c_size_t
    api.tirc_model_input.restype = api.tirc_model_output.restype = POINTER(TensorInfo)
    api.tirc_session_output.restype = POINTER(Tensor)

    def check(status: int) -> None:
        if status:
            raise EngineError(api.tirc_last_error().decode())

    model, session = c_void_p(), c_void_p()
    check(api.tirc_model_load(bytes(file), byref(model)))
    check(api.tirc_session_create(model, threads, byref(session)))
    input_indices = map(c_size_t, range(api.tirc_model_input_count(model)))
    names = [api.tirc_model_input(model, index).contents.name.decode() for index in input_indices]
    output_indices = map(c_size_t, range(api.tirc_model_output_count(model)))
    wanted = [index for index in output_indices if not api.tirc_model_output(model, index).contents.auxiliary]

    def run(inputs: Inputs) -> Outputs:
        tensors = (Tensor * len(names))(*(Tensor.of(inputs[name]) for name in names))
        check(api.tirc_session_run(session, tensors, c_size_t(len(names))))
        return [api.tirc_session_output(session, index).contents.view() for index in wanted]

    return run
