"""The names that a call may use besides Paddle's modules: inputs with seeded data, and a few helpers."""

import importlib
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import paddle

from .table import MODULES

N = -1  # The open batch.
Draw = Callable[[np.random.Generator, list[int]], np.ndarray]

# Each becomes an input when a call first names it.
COMMON_INPUTS = {
    "x": "real(N, 4, 6)",
    "y": "real(N, 4, 6)",
    "xd": "real(N, 4, 6, dtype='float64')",
    "yd": "real(N, 4, 6, dtype='float64')",
    "m": "real(N, 5)",
    "m2": "real(N, 5)",
    "m3": "real(N, 5)",
    "vec": "real(N)",
    "row": "real(6)",
    "pos": "between(0.1, 6, N, 4, 6)",
    "posd": "between(0.1, 6, N, 4, 6, dtype='float64')",
    "unit": "between(-0.95, 0.95, N, 4, 6)",
    "prob": "between(0.05, 0.95, N, 5)",
    "odd": "special(N, 16)",
    "gaps": "with_nans(N, 4, 6)",
    "k": "ints(-9, 10, N, 4, 6, dtype='int32')",
    "k2": "ints(1, 6, N, 4, 6, dtype='int32')",
    "j": "ints(-9, 10, N, 4, 6)",
    "j2": "ints(1, 6, N, 4, 6)",
    "b": "ints(0, 2, N, 4, 6, dtype='bool')",
    "b2": "ints(0, 2, N, 4, 6, dtype='bool')",
    "label": "ints(0, 5, N)",
    "seq": "real(N, 4, 12)",
    "img": "real(N, 4, 8, 10)",
    "vol": "real(N, 4, 4, 6, 6)",
    "wave": "real(N, 200)",
    "sq": "real(N, 4, 4) + 3 * P.eye(4)",
    "sqd": "real(N, 5, 5, dtype='float64')",
    "spd": "positive_definite(N, 4, 4)",
    "tall": "real(N, 6, 4)",
    "z": "P.complex(real(N, 4, 6), real(N, 4, 6))",
    "z2": "P.complex(real(N, 4, 6), real(N, 4, 6))",
    "zd": "P.complex(xd, yd)",
    "zsq": "P.complex(sq, real(N, 4, 4))",
}
SPECIAL = [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2, -2.5, 7, -7, 30, np.inf, -np.inf, np.nan, 1e-3]


class Input(NamedTuple):
    name: str
    variable: Any
    shape: list[int]
    dtype: str
    draw: Draw


class Operands(dict[str, Any]):
    """The namespace of one call. `batch` is the size that it declares for N."""

    def __init__(self, batch: int = N) -> None:
        super().__init__({short: importlib.import_module(name) for short, name in MODULES.items()})
        makers = "real between ints rising special with_nans positive_definite boxes"
        self.update({name: getattr(self, name) for name in makers.split()})
        self.update(N=batch, np=np, const=const, weight=weight, drawn=drawn, layer=layer)
        self.inputs: list[Input] = []

    def __missing__(self, name: str) -> Any:
        self[name] = eval(COMMON_INPUTS[name], self)
        return self[name]

    def data(self, batch: int) -> dict[str, np.ndarray]:
        random = np.random.default_rng(batch)
        return {
            name: np.asarray(draw(random, [batch if size == N else size for size in shape])).astype(dtype)
            for name, _, shape, dtype, draw in self.inputs
        }

    def make_input(self, shape: list[int], dtype: str, draw: Draw) -> Any:
        return paddle.static.data(f"in{len(self.inputs)}", shape, dtype)

    def declare(self, shape: tuple[int, ...], dtype: str, draw: Draw) -> Any:
        variable = self.make_input(list(shape), dtype, draw)
        self.inputs.append(Input(f"in{len(self.inputs)}", variable, list(shape), dtype, draw))
        return variable

    def real(self, *shape: int, dtype: str = "float32") -> Any:
        return self.declare(shape, dtype, lambda random, size: random.normal(size=size))

    def between(self, low: float, high: float, *shape: int, dtype: str = "float32") -> Any:
        return self.declare(shape, dtype, lambda random, size: random.uniform(low, high, size))

    def ints(self, low: int, high: int, *shape: int, dtype: str = "int64") -> Any:
        return self.declare(shape, dtype, lambda random, size: random.integers(low, high, size))

    def rising(self, *shape: int, dtype: str = "float32") -> Any:
        return self.declare(shape, dtype, lambda random, size: np.sort(random.normal(size=size) * 2))

    def special(self, *shape: int, dtype: str = "float32") -> Any:
        return self.declare(shape, dtype, lambda random, size: np.resize(random.permutation(SPECIAL), size))

    def with_nans(self, *shape: int) -> Any:
        def draw(random: np.random.Generator, size: list[int]) -> np.ndarray:
            return np.where(random.random(size) < 0.3, np.nan, random.normal(size=size))

        return self.declare(shape, "float32", draw)

    def positive_definite(self, *shape: int, dtype: str = "float32") -> Any:
        def draw(random: np.random.Generator, size: list[int]) -> np.ndarray:
            factor = random.normal(size=size)
            return factor @ factor.swapaxes(-1, -2) + np.eye(size[-1])

        return self.declare(shape, dtype, draw)

    def boxes(self, *shape: int, side: float = 8) -> Any:
        def draw(random: np.random.Generator, size: list[int]) -> np.ndarray:
            corner, extent = random.uniform(0.1, side / 2, [2, *size[:-1], 2])
            return np.concatenate([corner, corner + extent], -1)

        return self.declare((*shape, 4), "float32", draw)


def outputs_of(text: str, operands: Operands) -> list[Any]:
    """The call's results, with a last axis of 2 for a complex one."""
    results = [result for result in paddle.utils.flatten(eval(text, operands)) if result is not None]
    if not operands.inputs:  # A predictor needs one.
        results.append(-operands["vec"])
    inputs = {id(each.variable) for each in operands.inputs}  # Paddle 3 cannot fetch one.
    results = [paddle.abs(result) if id(result) in inputs else result for result in results]
    return [paddle.as_real(result) if paddle.is_complex(result) else result for result in results]


def const(values: Any, dtype: str | None = None) -> Any:
    array = np.array(values, dtype)
    return paddle.assign(array.astype("float32") if dtype is None and array.dtype.kind == "f" else array)


def weight(*shape: int) -> Any:
    values = np.random.default_rng(zlib.crc32(str(shape).encode())).normal(size=shape).astype("float32")
    return paddle.create_parameter(shape, "float32", default_initializer=paddle.nn.initializer.Assign(values))


def drawn(tensor: Any) -> Any:
    """What two generators' numbers have in common: the shape, and being finite."""
    return paddle.isfinite(tensor.astype("float32"))


def layer(module: Any) -> Any:
    module.eval()
    return module
