"""Times the concatenate kernel beside memcpy, Eigen and ONNX Runtime, and what inlining it gains."""

import ctypes
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from .table import Table, number, ratio
from .tirc_cli import Artifact, Tirc

Floats = NDArray[np.float32]
Timer = Callable[[int], float]  # From a number of calls to the seconds that each took.

SIZES = {"1 KB": 1 << 10, "16 KB": 1 << 14, "128 KB": 1 << 17, "4 MB": 1 << 22, "64 MB": 1 << 26}
TURN_BYTES = 1 << 18
ROUND_SECONDS = 0.012
PAGE = 4096


@dataclass
class Family:
    """Pieces of shape [*before, size, *after], where n, the one None, grows to fill the bytes asked for."""

    before: list[int | None]
    sizes: list[int | None]
    after: list[int | None]

    def shapes(self, n: int) -> list[list[int]]:
        return [[n if d is None else d for d in (*self.before, size, *self.after)] for size in self.sizes]

    def filling(self, total: int) -> list[list[int]] | None:
        n = round(total / sum(4 * math.prod(shape) for shape in self.shapes(1)))
        return self.shapes(n) if n else None

    def __str__(self) -> str:
        def spelt(dims: list[int | None]) -> list[str]:
            return [str(d or "n") for d in dims]

        same = len(set(self.sizes)) == 1
        joined = f"{len(self.sizes)}×{spelt(self.sizes)[0]}" if same else "+".join(spelt(self.sizes))
        return f"[{', '.join([*spelt(self.before), joined, *spelt(self.after)])}]"


FAMILIES = [
    Family([], [None] * 2, []),
    Family([], [1] * 9, [None]),
    Family([2], [1, 2, 1], [4, None]),
    Family([1], [2] * 4, [2, 2, None]),
    Family([None], [64] * 2, []),
    Family([None, 1], [70, 99, 81], []),
    Family([1, None, 1], [64] * 9, []),
    Family([None, 1, 1], [8, 24], [32]),
    Family([1, None, 2], [24] * 4, []),
    Family([None], [1] * 2, []),
    Family([None, 2], [1] * 4, []),
    Family([None, 2], [4, 1, 2], []),
    Family([None, 2, 2], [8] * 2, []),
    Family([None, 1, 2, 2], [3, 5], []),
    Family([None], [1] * 9, []),
    Family([None], [1, 2, 3, 4, 5, 6, 7, 8, 1], []),
]


def aligned(count: int, offset: int) -> Floats:
    """Starts `offset` bytes into a page, so that no run gets luckier addresses than another."""
    block = np.zeros(4 * count + 2 * PAGE, np.uint8)
    start = -block.ctypes.data % PAGE + offset
    return block[start : start + 4 * count].view(np.float32)


def onnx_timer(pieces: list[Floats], result: Floats, axis: int) -> Timer:
    import onnxruntime
    from onnx import TensorProto, helper

    names = [f"x{i}" for i in range(len(pieces))]
    values = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape)
        for name, x in zip([*names, "y"], [*pieces, result], strict=True)
    ]
    graph = helper.make_graph([helper.make_node("Concat", names, ["y"], axis=axis)], "concat", values[:-1], values[-1:])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    for name, piece in zip(names, pieces, strict=True):
        binding.bind_cpu_input(name, piece)
    binding.bind_output("y", "cpu", 0, np.float32, result.shape, result.ctypes.data)

    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            session.run_with_iobinding(binding)
        return (time.perf_counter() - start) / calls

    return timer


def best_seconds(library: ctypes.CDLL, shapes: list[list[int]], axis: int, rounds: int) -> dict[str, float]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    source = aligned(ends[-1], 0)
    source.view(np.int32)[:] = np.arange(source.size, dtype=np.int32)
    pieces = [flat.reshape(shape) for flat, shape in zip(np.split(source, ends[:-1]), shapes, strict=True)]
    want = np.concatenate(pieces, axis)
    result = aligned(want.size, PAGE // 2).reshape(want.shape)
    table = np.array([*shapes, want.shape], np.int64)

    def native(engine: str, calls: int) -> float:
        addresses = [x.ctypes.data for x in (table, source, result)]
        words = (addresses[0], len(shapes), want.ndim, axis, *addresses[1:], calls)
        return float(library.time_concat(engine.encode(), *map(ctypes.c_int64, words)))

    timers: dict[str, Timer] = {engine: partial(native, engine) for engine in ("tirc", "memcpy", "eigen")}
    timers["onnxruntime"] = onnx_timer(pieces, result, axis)
    for engine, timer in timers.items():
        result.fill(0)
        timer(1)
        if engine != "memcpy" and not np.array_equal(result.view(np.int32), want.view(np.int32)):
            raise ValueError(f"{engine} joins {shapes} wrongly")
    calls = max(1, TURN_BYTES // want.nbytes)
    best = dict.fromkeys(timers, math.inf)
    for _ in range(rounds):
        for engine, timer in timers.items():
            # Many short turns let the best one escape a busy machine, and the other engines' use of the cache.
            stop = time.perf_counter() + ROUND_SECONDS
            while time.perf_counter() < stop:
                best[engine] = min(best[engine], timer(calls))
    return best


def compare_kernels(tirc: Tirc, rounds: int) -> None:
    library = ctypes.CDLL(str(tirc.program.parent / "bench/libconcat-engines.so"))
    library.time_concat.restype = ctypes.c_double
    layout = Table("Pieces", *(size.rjust(18) for size in SIZES))
    print("tirc's speed over that of memcpy / Eigen / ONNX Runtime\n", layout.head(), sep="\n")
    for family in FAMILIES:
        cells = []
        for total in SIZES.values():
            shapes = family.filling(total)
            best = best_seconds(library, shapes, len(family.before), rounds) if shapes else {}
            gains = [seconds / best["tirc"] for engine, seconds in best.items() if engine != "tirc"]
            cells.append(" / ".join(f"{gain:.{2 if gain < 2 else 1 if gain < 10 else 0}f}" for gain in gains) or "-")
        print(layout.line(str(family), *cells), flush=True)


def concat_then_add(rows: int, width: int, outputs: str) -> str:
    piece = f"f32[{rows},{width}]"
    return f"""tir 1
function(%a: {piece}, %b: {piece}, %c: f32[{rows},{2 * width}]) {{
  %joined = concatenate(%a, %b, axis=1)
  %sum = add(%joined, %c)
  return {outputs}
}}
"""


def compare_inlining(tirc: Tirc, rounds: int, scratch: Path) -> None:
    layout = Table("Concat, then add", "Inlined µs", "Copied µs", "Gain")
    print("", layout.head(), sep="\n")
    for rows, width in [(256, 64), (8192, 64), (65536, 64), (65536, 4)]:
        inputs = scratch / "in.npz"
        piece = np.ones((rows, width), np.float32)
        np.savez(inputs, a=piece, b=piece, c=np.hstack([piece, piece]))
        # A concatenation of inputs that is also an output has to be copied.
        artifacts = []
        for name, outputs in {"inlined": "%sum", "copied": "%sum, %joined"}.items():
            text = scratch / f"{name}.tir"
            text.write_text(concat_then_add(rows, width, outputs))
            artifacts.append(Artifact(tirc, text.with_suffix(".tirc"), inputs))
            tirc.call("compile", text, "-o", artifacts[-1].path, "--target", tirc.target)
        turns = [[1000 * artifact.bench(1, 20)["median_ms"] for artifact in artifacts] for _ in range(rounds)]
        inlined, copied = np.min(turns, axis=0)
        print(layout.line(f"[{rows}, 2×{width}]", number(inlined), number(copied), ratio(copied / inlined)), flush=True)


def run_concat(tirc: Tirc, rounds: int) -> bool:
    compare_kernels(tirc, rounds)
    with TemporaryDirectory() as scratch:
        compare_inlining(tirc, rounds, Path(scratch))
    return True
