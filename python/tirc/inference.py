"""The CPU part of `paddle.inference`: existing code changes one import.

Switches that tune Paddle's own engine are accepted and change nothing. Asking for another device is an Error.
"""

import enum
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _model, _native
from ._model_files import ModelFiles
from ._native import Error

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]

_LOD = ".lod"
_PADDLE_VERSION = "3.2.2"  # The release whose interface this follows.
_LEAST_BYTES_HANDED_OVER = 1 << 16  # A smaller output is copied in microseconds.


class PlaceType(enum.Enum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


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


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return np.dtype("uint16" if dtype == DataType.BFLOAT16 else dtype.name.lower()).itemsize


def get_version() -> str:
    """In Paddle's form, since scripts take it apart."""
    return f"version: {_PADDLE_VERSION}\ncommit: tirc-{_native.version()}\nbranch: tirc\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    return 0, 0, 0


def get_trt_runtime_version() -> tuple[int, int, int]:
    return 0, 0, 0


def convert_to_mixed_precision(*arguments: Any, **keywords: Any) -> None:
    raise Error("tirc cannot write a mixed-precision model, which is for a GPU. Run the float32 model.")


def _accepted(self: object, *arguments: Any, **keywords: Any) -> None:
    """Changes nothing in tirc."""


def _never(self: object) -> bool:
    return False


def _zero(self: object) -> int:
    return 0


def _refused(device: str) -> Callable[..., None]:
    def refuse(self: object, *arguments: Any, **keywords: Any) -> None:
        raise Error(f"tirc runs only on the CPU, so it cannot use {device}. Remove the call that asks for it.")

    return refuse


def _has_json_program(stem: str) -> bool:
    """Beside a .pdmodel, a JSON file may be a list of labels."""
    json = Path(stem + ".json")
    return json.is_file() and (not os.path.exists(stem + ".pdmodel") or b'"base_code"' in json.read_bytes())


class _PassBuilder:
    delete_pass = append_pass = insert_pass = set_passes = append_analysis_pass = turn_on_debug = _accepted

    def all_passes(self) -> list[str]:
        return []

    analysis_passes = all_passes


class Config:
    """Names a model: by its folder, its program and weights files, or its folder and its files' stem."""

    Precision = PrecisionType

    def __init__(self, model: "_model.Path | Config" = "", params: _model.Path = "") -> None:
        self._threads = 1
        self._ir_optim = True
        self._precision = "float32"
        self._glog_info_disabled = False
        self._buffers: tuple[bytes, bytes] | None = None
        if isinstance(model, Config):
            vars(self).update(vars(model))
        else:
            self.set_model(model, params)

    def set_model(self, model: _model.Path, params: _model.Path = "") -> None:
        self._program, self._params = os.fspath(model), os.fspath(params)
        if self._params and os.path.isdir(self._program):
            stem = os.path.join(self._program, self._params)
            self._program = stem + (".json" if _has_json_program(stem) else ".pdmodel")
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

    def switch_ir_optim(self, x: bool = True) -> None:
        self._ir_optim = bool(x)

    def ir_optim(self) -> bool:
        return self._ir_optim

    def enable_onednn_int8(self, *op_types: Any, **keywords: Any) -> None:
        """Lets products use int8. Which of them do is tirc's choice."""
        self._precision = "int8"

    def onednn_int8_enabled(self) -> bool:
        return self._precision == "int8"

    enable_mkldnn_int8 = enable_onednn_int8
    mkldnn_int8_enabled = onednn_int8_enabled

    def disable_glog_info(self) -> None:
        self._glog_info_disabled = True

    def glog_info_disabled(self) -> bool:
        return self._glog_info_disabled

    def pass_builder(self) -> _PassBuilder:
        return _PassBuilder()

    def summary(self) -> str:
        return f"tirc on the CPU: model {self._program!r}, params {self._params!r}, threads {self._threads}"

    enable_use_gpu = _refused("a GPU")
    enable_tensorrt_engine = enable_tensorrt_dla = _refused("TensorRT")
    enable_xpu = _refused("an XPU")
    enable_npu = _refused("an NPU")
    enable_mlu = _refused("an MLU")
    enable_ipu = _refused("an IPU")
    enable_custom_device = _refused("a custom device")

    use_gpu = use_xpu = tensorrt_engine_enabled = mkldnn_enabled = onednn_enabled = onnxruntime_enabled = _never
    use_npu = lite_engine_enabled = openvino_engine_enabled = _never
    new_ir_enabled = use_feed_fetch_ops_enabled = specify_input_name = shape_range_info_collected = _never
    tensorrt_dynamic_shape_enabled = tuned_tensorrt_dynamic_shape = trt_allow_build_at_runtime = _never
    gpu_device_id = xpu_device_id = memory_pool_init_size_mb = fraction_of_gpu_memory_for_pool = _zero

    def tensorrt_precision_mode(self) -> PrecisionType:
        return PrecisionType.Float32

    # Settings of the devices above, which Paddle too ignores on a CPU.
    set_trt_dynamic_shape_info = enable_tuned_tensorrt_dynamic_shape = enable_tensorrt_memory_optim = _accepted
    enable_tensorrt_varseqlen = exp_disable_tensorrt_ops = set_tensorrt_optimization_level = _accepted
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = exp_enable_use_cutlass = _accepted
    enable_low_precision_io = set_xpu_device_id = set_xpu_config = enable_lite_engine = _accepted

    disable_gpu = enable_profile = enable_memory_optim = set_optim_cache_dir = _accepted
    switch_ir_debug = switch_use_feed_fetch_ops = switch_specify_input_names = _accepted
    delete_pass = enable_custom_passes = set_optimization_level = enable_new_ir = enable_new_executor = _accepted
    enable_mkldnn = disable_mkldnn = enable_mkldnn_bfloat16 = _accepted
    enable_onednn = disable_onednn = enable_onednn_bfloat16 = _accepted
    set_mkldnn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = set_bfloat16_op = _accepted
    set_onednn_cache_capacity = set_onednn_op = disable_onednn_fc_passes = _accepted
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = enable_openvino_engine = _accepted
    enable_cinn = enable_save_optim_model = use_optimized_model = collect_shape_range_info = _accepted


class _Program:
    """The model that a predictor and its clones share.

    Paddle never enforces declared sizes, and many are placeholders. So compiling waits for the first inputs.
    """

    def __init__(self, config: Config) -> None:
        self._files = ModelFiles(config._program, config._params, config._buffers)
        # Scripts ask Paddle for ten threads on any machine.
        self._threads = max(1, min(config._threads, _native.default_thread_count()))
        self._precision = config._precision
        self._locks: dict[int, threading.Lock] = {}  # By process: a forked child may inherit one that is held.
        self.model: _model.Model | None = None
        with self._files.on_disk() as path:
            self.signature = _model.inspect(path)

    def taking(self, arrays: Sequence[NDArray[Any]]) -> _model.Model:
        """The compiled model, with each declared size that the arrays contradict opened."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            infos = (self.model or self.signature).inputs
            shapes = {info.name: _opened(info, array) for info, array in zip(infos, arrays, strict=True)}
            if self.model is None or any(shapes[info.name] != info.shape for info in infos):
                self.model = self._compile(shapes)
            return self.model

    def _compile(self, shapes: dict[str, tuple[int | None, ...]]) -> _model.Model:
        # With none of them changed, the cache entry is the one that tirc.compile and the command use.
        changed = {info.name: shapes[info.name] for info in self.signature.inputs if shapes[info.name] != info.shape}
        return self._compile_changed({**changed})

    def _compile_changed(self, shapes: dict[str, _model.Shape]) -> _model.Model:
        with self._files.on_disk() as path:
            model = _model.compile(path, shapes, threads=self._threads, precision=self._precision)
        model._recompile = lambda others: self._compile_changed({**shapes, **others})  # The path may be temporary.
        self._files.drop_spare_copies()
        return model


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
        self._is_shared = False
        self._recompute: Callable[[], NDArray[Any]] | None = None
        self._is_read_repeatedly = False

    def reshape(self, shape: Sequence[int]) -> None:
        self._shape = list(shape)

    def copy_from_cpu(self, data: ArrayLike) -> None:
        self._hold(_model.as_numpy(data, self._info.name).copy(order="C"))

    def share_external_data(self, data: ArrayLike) -> None:
        self._hold(_model.as_numpy(data, self._info.name), is_shared=True)

    def copy_to_cpu(self) -> NDArray[Any]:
        """An array of the caller's own.

        A large output is handed over, since nearly every script reads it once. If one reads it again, that run is
        repeated, and the handle copies from then on.
        """
        array = self._data()
        if self._recompute is None or self._is_read_repeatedly or array.nbytes < _LEAST_BYTES_HANDED_OVER:
            return array.copy()
        self._array = None
        return array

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

    def _hold(
        self, array: NDArray[Any], is_shared: bool = False, recompute: Callable[[], NDArray[Any]] | None = None
    ) -> None:
        self._array, self._is_shared, self._recompute = array, is_shared, recompute
        self._shape = list(array.shape)

    def _data(self) -> NDArray[Any]:
        if self._array is None and self._recompute is not None:
            self._array, self._is_read_repeatedly = self._recompute(), True
        if self._array is None:
            raise Error(f"{self._info.name!r} holds no data. Give each input with copy_from_cpu, and then call run.")
        return self._array


class Predictor:
    """Used by one thread at a time. `clone` makes another that shares the compiled model."""

    def __init__(self, program: _Program) -> None:
        self._program = program
        infos = program.signature.inputs
        offsets = {info.name + _LOD for info in infos}
        self._inputs = {info.name: Tensor(info) for info in infos if info.name not in offsets}
        self._outputs = {info.name: Tensor(info) for info in program.signature.outputs}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return [info.name for info in self._program.signature.outputs]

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
        arrays = [_with_declared_rank(self._input_array(info.name), info) for info in self._program.signature.inputs]
        model = self._program.taking(arrays)
        results = dict(zip(model._output_names, model.run(arrays, model._output_names), strict=True))
        # The caller may change a shared input, and then the run cannot be repeated.
        can_repeat = not any(handle._is_shared for handle in self._inputs.values())
        for name, handle in self._outputs.items():
            handle._hold(results[name], recompute=partial(_one_output, model, arrays, name) if can_repeat else None)
            handle._offsets = results.get(name + _LOD)
        return None if inputs is None else [results[name] for name in self.get_output_names()]

    def clone(self) -> "Predictor":
        return Predictor(self._program)

    def try_shrink_memory(self) -> None:
        """Give back the working memory that earlier runs needed. The handles keep their data."""
        if self._program.model is not None:
            self._program.model.release_memory()

    clear_intermediate_tensor = _accepted

    def _input_array(self, name: str) -> NDArray[Any]:
        if name in self._inputs:
            return self._inputs[name]._data()
        rows = self._inputs[name.removesuffix(_LOD)]
        if rows._offsets is None:
            raise Error(f"input {rows._info.name!r} is a batch of sequences. Give their offsets with set_lod.")
        return rows._offsets


def _with_declared_rank(array: NDArray[Any], info: _model.TensorInfo) -> NDArray[Any]:
    """Paddle wrote a scalar as [1] before 2.5, and takes either form for the other."""
    is_scalar = array.size == 1 and max(array.ndim, len(info.shape)) <= 1
    return array.reshape((1,) * len(info.shape)) if is_scalar else array


def _one_output(model: _model.Model, arrays: list[NDArray[Any]], name: str) -> NDArray[Any]:
    return model.run(arrays, [name])[0]


def _handle(handles: dict[str, Tensor], name: str, role: str) -> Tensor:
    if name not in handles:
        raise Error(f"the model has no {role} {name!r}. It has {list(handles)}.")
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    """Read and check the model. Its first run compiles it, or finds it in the compile cache."""
    return Predictor(_Program(config))


class PredictorPool:
    """Predictors that share one compiled model, for a thread each."""

    def __init__(self, config: Config, size: int) -> None:
        first = create_predictor(config)
        self._predictors = [first.clone() for _ in range(size)]

    def retrieve(self, index: int) -> Predictor:
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling.
