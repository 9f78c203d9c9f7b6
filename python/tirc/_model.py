"""Compiled models, and the arrays that they take."""

import operator
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Error

Path = str | os.PathLike[str]
Shape = str | Sequence[int | None]

# In the order of TircDType. As in Paddle, uint16 stands for bfloat16.
_DTYPES = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "i4", "i8", "f2", "u2", "f4", "f8")]
_MOST_OTHER_RANKS = 8  # Kept loaded for each model. The compile cache has the rest.


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. A size of None is open."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]


@dataclass(frozen=True)
class Signature:
    """What `inspect` returns."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


class ThreadPool:
    """Threads for models to share, given as their `threads`. By default, all the CPUs that the process is allowed.

    Calls that are in progress at once split the threads evenly, each counting its caller, and none waits for another.
    """

    threads: int

    def __init__(self, threads: int | None = None) -> None:
        self._asked = threads
        self.threads = _thread_count(threads) or _native.default_thread_count()
        self._pool = _native.ThreadPool(_thread_count(threads))

    def __reduce__(self) -> tuple[Any, ...]:
        return ThreadPool, (self._asked,)


Threads = int | ThreadPool | None


class Model:
    """What `compile` and `load` return. It pickles, and is safe from any number of threads."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(self, artifact: _native.Artifact, threads: Threads) -> None:
        self._artifact = artifact
        self._threads = threads
        self._sources: list[bytes] = []
        self._runner: _native.Runner | None = None
        self._recompile: Callable[[dict[str, str]], Model] | None = None  # With these shapes too.
        self._other_ranks: dict[str, Model] = {}  # By this model's refusal.
        outputs = artifact.outputs()
        self._output_names = [name for name, *_ in outputs]
        self._usual_outputs = [index for index, (*_, auxiliary) in enumerate(outputs) if not auxiliary]
        self.inputs = tuple(_describe(*spec[:3]) for spec in artifact.inputs())
        self.outputs = tuple(_describe(*outputs[index][:3]) for index in self._usual_outputs)

    def run(
        self, inputs: Mapping[str, ArrayLike] | Sequence[ArrayLike], outputs: Sequence[str] | None = None
    ) -> list[NDArray[Any]]:
        """Return new arrays for the model's outputs, or for the named ones, which may be auxiliary.

        Inputs go by name or in order. Contiguous NumPy and DLPack arrays of the right dtype are read in place.
        """
        arrays = [_to_array(value, info) for value, info in zip(self._in_order(inputs), self.inputs, strict=True)]
        chosen = self._usual_outputs if outputs is None else [self._output_index(name) for name in outputs]
        results = self._run(arrays)
        return [results[index] for index in chosen]

    def save(self, path: Path) -> None:
        """Write the artifact, whole or not at all, and never over the model that it was compiled from."""
        self._artifact.save(_encode(path), self._sources)

    def release_memory(self) -> None:
        """Give back the working memory that earlier calls needed. The next call allocates again."""
        if self._runner:
            self._runner.release_memory()
        self._other_ranks = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._artifact.to_bytes(), self._threads)

    def __repr__(self) -> str:
        return f"tirc.Model(inputs={self.inputs}, outputs={self.outputs})"

    def _run(self, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Where a size decides a rank, a refusal names the shapes that compile the other rank."""
        try:
            return (self._runner or self._start()).run(arrays)
        except Error as error:
            refusal = str(error)
            shapes = _shapes_for_other_rank(refusal, self.inputs)
            if self._recompile is None or not shapes:
                raise
        other = self._other_ranks.get(refusal)
        if other is None:
            other = self._recompile(shapes)
            self._other_ranks = dict([*self._other_ranks.items(), (refusal, other)][-_MOST_OTHER_RANKS:])
        return other._run(arrays)

    # Not on construction: a model compiled for another CPU can still be saved.
    def _start(self) -> _native.Runner:
        threads = self._threads._pool if isinstance(self._threads, ThreadPool) else _thread_count(self._threads)
        self._runner = _native.Runner(self._artifact, threads)
        return self._runner

    def _in_order(self, inputs: Mapping[str, ArrayLike] | Sequence[ArrayLike]) -> Sequence[ArrayLike]:
        if isinstance(inputs, (dict, Mapping)):
            ordered = [inputs[info.name] for info in self.inputs if info.name in inputs]
            if len(ordered) == len(inputs) == len(self.inputs):
                return ordered
            given = f"the inputs {list(inputs)}"
        elif isinstance(inputs, Sequence):
            if len(inputs) == len(self.inputs):
                return inputs
            given = f"{len(inputs)} inputs"
        else:
            given = f"a {type(inputs).__name__} in place of a dict or a list of arrays"
        raise Error(f"got {given}, but the model takes {[info.name for info in self.inputs]}.")

    def _output_index(self, name: str) -> int:
        if name not in self._output_names:
            raise Error(f"the model has no output {name!r}. It has {self._output_names}.")
        return self._output_names.index(name)


def compile(
    path: Path,
    shapes: Mapping[str, Shape] | None = None,
    target: str | Sequence[str] = "host",
    *,
    threads: Threads = None,
    cache: bool = True,
    exact: bool = False,
    precision: str = "float32",
    keep_float: str | Sequence[str] = (),
    pixels: str | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    swap_channels: bool = False,
    top: int | None = None,
) -> Model:
    """Compile a Paddle model, given its folder, its .tar or its program file, or a .tir text.

    `shapes` replaces inputs' declared sizes, as {"x": "?x3x48x?"} or {"x": (None, 3, 48, None)}.
    `target` is one or more of "host", "x86-64-v2", "x86-64-v3", "x86-64-v4" and the others that `tirc compile` takes.
    With `exact`, no rewrite changes more than the order of a sum.
    `precision` lets products use "int16" or "int8", but for the ops whose outputs `keep_float` names.
    `pixels` names a float [N,C,H,W] input to take as uint8 [N,H,W,C]: the model sees (pixel - mean) / std, after
    `swap_channels` has reversed the channels. `top` turns the first output into that many of its largest values
    along the last axis, and their indices.
    """
    sizes = {str(name): _parse_shape(shape) for name, shape in (shapes or {}).items()}
    targets = target.split(",") if isinstance(target, str) else [str(name) for name in target]
    name = None if pixels is None else str(pixels)
    edges = _native.pixels_of(name, _per_channel(mean), _per_channel(std), bool(swap_channels)), _count(top)
    kept = [keep_float] if isinstance(keep_float, str) else [str(name) for name in keep_float]
    numbers = bool(exact), str(precision), kept
    source = _encode(path)
    whole_path = os.path.abspath(source)

    def compile_with(more: dict[str, str], file: bytes) -> Model:
        all_sizes = sizes | {name: _parse_shape(shape) for name, shape in more.items()}
        model = Model(_native.compile(file, all_sizes, targets, bool(cache), *numbers, *edges), threads)
        model._recompile = lambda others: compile_with(more | others, whole_path)
        return model

    model = compile_with({}, source)
    model._sources = [os.path.realpath(file) for file in _native.model_files(source)]
    return model


def inspect(path: Path) -> Signature:
    """The inputs and outputs of a model or an artifact. Compiles nothing, but refuses what `compile` cannot read."""
    inputs, outputs = (
        tuple(_describe(name, dtype, shape) for name, dtype, shape, auxiliary in specs if not auxiliary)
        for specs in _native.inspect(_encode(path))
    )
    return Signature(inputs, outputs)


def load(path: Path, threads: Threads = None) -> Model:
    """Load a .tirc artifact. By default each call uses all the CPUs that the process is allowed."""
    model = Model(_native.Artifact.open(_encode(path)), threads)
    model._start()
    return model


def _unpickle(artifact: bytes, threads: Threads) -> Model:
    return Model(_native.Artifact.from_bytes(artifact), threads)


def _thread_count(threads: int | None) -> int:
    if not isinstance(threads, int | None) or not 0 <= (threads or 0) < 2**31:
        raise Error(f"cannot use {threads!r} threads. Give a count, or None for the default.")
    return threads or 0


def _encode(path: Path) -> bytes:
    try:
        return os.fsencode(path)
    except TypeError:
        raise Error(f"expected a path, got {path!r}.") from None


def _describe(name: str, dtype: int, shape: list[int]) -> TensorInfo:
    return TensorInfo(name, _DTYPES[dtype], tuple(None if size < 0 else size for size in shape))


def _parse_shape(shape: Shape) -> list[int | None]:
    if isinstance(shape, str):
        return _native.parse_shape(shape)
    try:
        return _native.parse_shape("x".join("?" if n in (None, -1) else str(operator.index(n)) for n in shape))
    except TypeError:
        raise Error(f"{shape!r} is not a shape. Write it as '?x3x48x?' or (None, 3, 48, None).") from None


def _shapes_for_other_rank(refusal: str, inputs: Sequence[TensorInfo]) -> dict[str, str]:
    flags = refusal.partition("rank depends on a size")[2]
    found = {info.name: re.search(rf"--shape {re.escape(info.name)}=([0-9?x]+)", flags) for info in inputs}
    return {name: match[1] for name, match in found.items() if match}


def _per_channel(values: Sequence[float] | None) -> list[float]:
    try:
        return [] if values is None else np.asarray(values, float).ravel().tolist()
    except (TypeError, ValueError):
        raise Error(f"{values!r} is not a list of numbers. Give mean and std one for each channel.") from None


def _count(value: int | None) -> int | None:
    if value is not None and not (isinstance(value, int | np.integer) and abs(value) < 2**63):
        raise Error(f"{value!r} is not a count. Give a whole number.")
    return None if value is None else int(value)


def as_numpy(value: Any, name: str) -> NDArray[Any]:
    """View, or if need be copy, anything that holds an array."""
    try:
        has_only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        return np.from_dlpack(value) if has_only_dlpack else np.asarray(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise Error(f"input {name!r} is not an array in the CPU's memory: {error}") from None


def _to_array(value: ArrayLike, info: TensorInfo) -> NDArray[Any]:
    array = value if type(value) is np.ndarray else as_numpy(value, info.name)
    if array.dtype != info.dtype:
        array = _convert(array, info)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy(order="C")


def _convert(array: NDArray[Any], info: TensorInfo) -> NDArray[Any]:
    kinds = {array.dtype.kind, info.dtype.kind}
    are_integers = kinds <= {"i", "u"} and (info.dtype != np.uint16 or array.dtype.name == "uint16")
    if kinds != {"f"} and not are_integers:
        raise Error(f"input {info.name!r} is {array.dtype}, but the model takes {info.dtype}. Convert it with astype.")
    result = array.astype(info.dtype, order="C")
    if are_integers and not np.array_equal(result, array):
        raise Error(f"input {info.name!r} holds values that do not fit the model's {info.dtype}.")
    warnings.warn(f"tirc converted input {info.name!r} from {array.dtype} to {info.dtype}", stacklevel=4)
    return result
