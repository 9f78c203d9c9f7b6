"""The CPU part of `paddle.inference`: existing code changes one import.

Switches that tune Paddle's own engine are accepted and change nothing. Asking for another device is an Error.
"""

import copy
import enum
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _model, _native
from ._native import Error

__all__ = ["Config", "DataType", "PrecisionType", "Predictor", "PredictorPool", "Tensor", "create_predictor"]

_LOD = ".lod"


class PrecisionType(enum.Enum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class DataType(enum.Enum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


def _accepted(self: object, *arguments: Any, **keywords: Any) -> None:
    """Changes nothing in tirc."""


def _never(self: object) -> bool:
    return False


def _refused(device: str) -> Callable[..., None]:
    def refuse(self: object, *arguments: Any, **keywords: Any) -> None:
        raise Error(f"tirc runs only on the CPU, so it cannot use {device}. Remove the call that asks for it.")

    return refuse


class _PassBuilder:
    delete_pass = append_pass = insert_pass = turn_on_debug = _accepted

    def all_passes(self) -> list[str]:
        return []


class Config:
    """Names a model: by its folder, its program and weights files, or its folder and its files' stem."""

    Precision = PrecisionType

    def __init__(self, model: "_model.Path | Config" = "", params: _model.Path = "") -> None:
        self._threads = 1
        self._buffers: tuple[bytes, bytes] | None = None
        if isinstance(model, Config):
            vars(self).update(vars(model))
        else:
            self.set_model(model, params)

    def set_model(self, model: _model.Path, params: _model.Path = "") -> None:
        self._program, self._params = os.fspath(model), os.fspath(params)
        if self._params and os.path.isdir(self._program):
            stem = os.path.join(self._program, self._params)
            self._program = stem + (".json" if os.path.exists(stem + ".json") else ".pdmodel")
            self._params = stem + ".pdiparams"

    def set_prog_file(self, path: _model.Path) -> None:
        self._program = os.fspath(path)

    def set_params_file(self, path: _model.Path) -> None:
        self._params = os.fspath(path)

    def set_model_buffer(self, program: bytes, program_size: int, params: bytes, params_size: int) -> None:
        self._buffers = (program[:program_size], params[:params_size])

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def model_dir(self) -> str:
        return self._program if os.path.isdir(self._program) else ""

    def prog_file(self) -> str:
        return "" if os.path.isdir(self._program) else self._program

    def params_file(self) -> str:
        return self._params

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        self._threads = threads

    def cpu_math_library_num_threads(self) -> int:
        return self._threads

    def pass_builder(self) -> _PassBuilder:
        return _PassBuilder()

    def summary(self) -> str:
        return f"tirc on the CPU: model {self._program!r}, params {self._params!r}, threads {self._threads}"

    enable_use_gpu = _refused("a GPU")
    enable_tensorrt_engine = _refused("TensorRT")
    enable_xpu = _refused("an XPU")
    enable_npu = _refused("an NPU")
    enable_ipu = _refused("an IPU")
    enable_custom_device = _refused("a custom device")

    use_gpu = use_xpu = tensorrt_engine_enabled = mkldnn_enabled = onednn_enabled = onnxruntime_enabled = _never

    disable_gpu = disable_glog_info = enable_profile = enable_memory_optim = set_optim_cache_dir = _accepted
    switch_ir_optim = switch_ir_debug = switch_use_feed_fetch_ops = switch_specify_input_names = _accepted
    delete_pass = enable_custom_passes = set_optimization_level = enable_new_ir = enable_new_executor = _accepted
    enable_mkldnn = disable_mkldnn = enable_mkldnn_bfloat16 = enable_mkldnn_int8 = _accepted
    enable_onednn = disable_onednn = enable_onednn_bfloat16 = enable_onednn_int8 = _accepted
    set_mkldnn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = set_bfloat16_op = _accepted
    set_onednn_cache_capacity = set_onednn_op = disable_onednn_fc_passes = _accepted
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = enable_openvino_engine = _accepted
    enable_cinn = enable_save_optim_model = use_optimized_model = collect_shape_range_info = _accepted


class _Program:
    """The compiled model that a predictor and its clones share."""

    def __init__(self, config: Config) -> None:
        self._config = copy.copy(config)
        self._lock = threading.Lock()
        self.model = self._compile({})

    def taking(self, arrays: Sequence[NDArray[Any]]) -> _model.Model:
        """Paddle never enforces declared sizes, so those that the arrays contradict are opened."""
        with self._lock:
            shapes = {info.name: _opened(info, array) for info, array in zip(self.model.inputs, arrays, strict=True)}
            if any(shapes[info.name] != info.shape for info in self.model.inputs):
                self.model = self._compile(shapes)
            return self.model

    def _compile(self, shapes: dict[str, tuple[int | None, ...]]) -> _model.Model:
        config = self._config
        # Scripts ask Paddle for ten threads on any machine.
        threads = max(1, min(config._threads, _native.default_thread_count()))
        if config._buffers is None:
            if not config._program:
                raise Error("the Config names no model. Pass it a program file and a weights file.")
            if config._params in ("", os.path.splitext(config._program)[0] + ".pdiparams"):
                return _model.compile(config._program, shapes, threads=threads)
        # The importer finds weights by their name, so it gets a copy under the usual ones.
        program, params = config._buffers or (_read(config._program), _read(config._params))
        with tempfile.TemporaryDirectory() as folder:
            is_json = program.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            Path(folder, "inference.json" if is_json else "inference.pdmodel").write_bytes(program)
            Path(folder, "inference.pdiparams").write_bytes(params)
            return _model.compile(folder, shapes, threads=threads)


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _opened(info: _model.TensorInfo, array: NDArray[Any]) -> tuple[int | None, ...]:
    if array.ndim != len(info.shape):
        return info.shape
    return tuple(size if size == given else None for size, given in zip(info.shape, array.shape, strict=True))


class Tensor:
    """A handle on one input or output of a predictor."""

    def __init__(self, info: _model.TensorInfo) -> None:
        self._info = info
        self._array: NDArray[Any] | None = None
        self._shape = [-1 if size is None else size for size in info.shape]
        self._offsets: NDArray[Any] | None = None

    def reshape(self, shape: Sequence[int]) -> None:
        self._shape = list(shape)

    def copy_from_cpu(self, data: ArrayLike) -> None:
        self.share_external_data(_model.as_numpy(data, self._info.name).copy(order="C"))

    def share_external_data(self, data: ArrayLike) -> None:
        self._array = _model.as_numpy(data, self._info.name)
        self._shape = list(self._array.shape)

    def copy_to_cpu(self) -> NDArray[Any]:
        return self._data().copy()

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        return DataType["BFLOAT16" if self._info.dtype == np.uint16 else self._info.dtype.name.upper()]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if len(lod) > 1:
            raise Error(f"input {self._info.name!r} has {len(lod)} levels of LoD, and tirc takes one.")
        self._offsets = np.array(lod[0], np.int64) if len(lod) else None

    def lod(self) -> list[list[int]]:
        return [] if self._offsets is None else [self._offsets.tolist()]

    def _data(self) -> NDArray[Any]:
        if self._array is None:
            raise Error(f"{self._info.name!r} holds no data. Give each input with copy_from_cpu, and then call run.")
        return self._array


class Predictor:
    """Used by one thread at a time. `clone` makes another that shares the compiled model."""

    def __init__(self, program: _Program) -> None:
        self._program = program
        infos = program.model.inputs
        offsets = {info.name + _LOD for info in infos}
        self._inputs = {info.name: Tensor(info) for info in infos if info.name not in offsets}
        self._outputs = {info.name: Tensor(info) for info in program.model.outputs}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return [info.name for info in self._program.model.outputs]

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    def run(self, inputs: Sequence[ArrayLike] | None = None) -> list[NDArray[Any]] | None:
        """Run on the input handles' data; or on `inputs`, and then return the outputs as NumPy arrays."""
        if inputs is not None:
            if len(inputs) != len(self._inputs):
                raise Error(f"got {len(inputs)} inputs, but the model takes {self.get_input_names()}.")
            for handle, data in zip(self._inputs.values(), inputs, strict=True):
                handle.share_external_data(data)
        arrays = [self._input_array(info.name) for info in self._program.model.inputs]
        model = self._program.taking(arrays)
        results = dict(zip(model._output_names, model.run(arrays, model._output_names), strict=True))
        for name, handle in self._outputs.items():
            handle.share_external_data(results[name])
            handle._offsets = results.get(name + _LOD)
        return None if inputs is None else [results[name] for name in self.get_output_names()]

    def clone(self) -> "Predictor":
        return Predictor(self._program)

    clear_intermediate_tensor = try_shrink_memory = _accepted

    def _input_array(self, name: str) -> NDArray[Any]:
        if name in self._inputs:
            return self._inputs[name]._data()
        rows = self._inputs[name.removesuffix(_LOD)]
        if rows._offsets is None:
            raise Error(f"input {rows._info.name!r} is a batch of sequences. Give their offsets with set_lod.")
        return rows._offsets


def _handle(handles: dict[str, Tensor], name: str, role: str) -> Tensor:
    if name not in handles:
        raise Error(f"the model has no {role} {name!r}. It has {list(handles)}.")
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    """Compile the model, or find it in the compile cache."""
    return Predictor(_Program(config))


class PredictorPool:
    """Predictors that share one compiled model, for a thread each."""

    def __init__(self, config: Config, size: int) -> None:
        first = create_predictor(config)
        self._predictors = [first.clone() for _ in range(size)]

    def retrieve(self, index: int) -> Predictor:
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling.
