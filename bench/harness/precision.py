"""Times tirc's integer products beside its float32 ones, and beside the int8 of OpenVINO and ONNX Runtime."""

import math
import statistics
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import convert, table, tirc_runtime, worker
from .cases import Case, Inputs
from .compare import Plan
from .isolate import Child, EngineError, isolated
from .peers import Loader, Setting, load_onnxruntime, load_openvino, openvino_file
from .results import Score

PRECISIONS = ["float32", "int16", "int8"]


def _quantise_with_nncf(case: Case, source: Path, out: Path) -> None:
    import nncf
    import openvino

    model = openvino.Core().read_model(source)
    model.reshape({name: list(shape) for name, shape in case.shapes.items()})
    # The weights go beside it, under a name that the cache's renaming leaves alone.
    final = out.with_name(out.name.removeprefix("partial-"))
    openvino.serialize(
        nncf.quantize(model, nncf.Dataset([case.inputs()]), subset_size=1), out, final.with_suffix(".bin")
    )


def _quantise_with_onnxruntime(case: Case, source: Path, is_static: bool, out: Path) -> None:
    from onnxruntime import quantization

    class Samples:
        def __init__(self) -> None:
            self._left = [case.inputs()]

        def get_next(self) -> Inputs | None:
            return self._left.pop() if self._left else None

    quantization.quant_pre_process(source, out, skip_symbolic_shape=True)
    if is_static:
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(out, out, Samples(), per_channel=True, activation_type=unsigned)
    else:
        quantization.quantize_dynamic(out, out, ["MatMul"], per_channel=True)


def _openvino_int8(case: Case) -> Path:
    write = partial(isolated, _quantise_with_nncf, case, openvino_file(case, static=True))
    return convert.cached(case.cache / f"{case.size}-int8.xml", write)


def _onnx_int8(case: Case, is_static: bool) -> Path:
    write = partial(isolated, _quantise_with_onnxruntime, case, convert.to_onnx(case, static=True), is_static)
    return convert.cached(case.cache / f"{case.size}-int8-{'static' if is_static else 'dynamic'}.onnx", write)


# Each is calibrated on the timed input itself. ONNX Runtime has two ways, and the faster counts.
INT8_PEERS: list[tuple[str, Callable[[Case], Path], Loader]] = [
    ("openvino", _openvino_int8, load_openvino),
    ("onnxruntime", partial(_onnx_int8, is_static=True), load_onnxruntime),
    ("onnxruntime", partial(_onnx_int8, is_static=False), load_onnxruntime),
]


def measure(plan: Plan, case: Case, threads: int) -> dict[str, Score]:
    with ExitStack() as stack:
        timers: list[tuple[str, Callable[[], float]]] = []

        def start(name: str, loader: Loader, file: Path) -> None:
            child = stack.enter_context(Child())
            child.call(worker.load, loader, case, file, Setting(threads, static=True))
            repeat = math.ceil(plan.round_ms / child.call(worker.median_ms, 1))
            timers.append((name, partial(child.call, worker.median_ms, repeat)))

        for precision in PRECISIONS:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            artifact = replace(plan.tirc, precision=precision).compile(case, folder)
            start(precision, partial(tirc_runtime.load, plan.tirc.runtime), artifact.path)
        for name, convert_model, loader in INT8_PEERS:
            with suppress(EngineError):  # Its cell stays empty, and the cache keeps the reason.
                if name in plan.engines:
                    start(name, loader, convert_model(case))
        rounds = [[timer() for _, timer in timers] for _ in range(plan.rounds)]
    scores = [Score(plan.summarise(list(times)), list(times)) for times in zip(*rounds, strict=True)]
    slowest_first = sorted(zip(timers, scores, strict=True), key=lambda pair: -(pair[1].value or 0))
    return {name: score for (name, _), score in slowest_first}


def run_precision(plan: Plan, cases: list[Case], thread_counts: list[int]) -> None:
    peers = ["openvino", "onnxruntime"]
    titles = [f"{table.title(peer)} int8 ms" for peer in peers]
    layout = table.Table(
        "Model", "Threads", "float32 ms", "int8 ms", *titles, "int16 gain", "int8 gain", "int8 vs peer"
    )
    print(layout.head())
    for threads in thread_counts:
        rows = []
        for case in cases:
            scores = measure(plan, case, threads)
            leads = [scores[peer].over(scores["int8"]) for peer in peers if peer in scores]
            gains = [scores["float32"].over(scores[precision]) for precision in PRECISIONS[1:]]
            rows.append([*gains, min(filter(None, leads), default=None)])
            times = [scores.get(name, Score()).value for name in ("float32", "int8", *peers)]
            cells = [table.number(time) if time else "-" for time in times]
            print(layout.line(case.name, threads, *cells, *map(table.ratio, rows[-1])), flush=True)
        columns = [list(filter(None, column)) for column in zip(*rows, strict=True)]
        means = [table.ratio(statistics.geometric_mean(column) if column else None) for column in columns]
        print(layout.line("**Geometric mean**", threads, *[""] * 4, *means))
