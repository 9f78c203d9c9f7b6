"""What runs in an engine's own process: `load` first, then any of the measurements."""

import re
import statistics
import time
from pathlib import Path

from .cases import Case, Inputs, Outputs, Shapes
from .peers import Loader, Run, Setting

_case: Case
_inputs: Inputs
_run: Run
_baseline_mb: float


def _memory_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def _call_ms(inputs: Inputs) -> float:
    start = time.perf_counter()
    _run(inputs)
    return (time.perf_counter() - start) * 1000


def load(loader: Loader, case: Case, file: Path, setting: Setting) -> None:
    global _case, _inputs, _run, _baseline_mb
    _case, _inputs = case, case.inputs()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    _baseline_mb = _memory_mb("VmRSS")
    _run = loader(case, file, setting)


def answer(shapes: Shapes | None = None) -> Outputs:
    return _run(_case.inputs(shapes))


def median_ms(repeat: int) -> float:
    """After one untimed call, which warms the caches that other engines have used since."""
    _run(_inputs)
    return statistics.median(_call_ms(_inputs) for _ in range(repeat))


def total_ms(calls: list[Shapes]) -> float:
    return sum(_call_ms(_case.inputs(shapes)) for shapes in calls)


def peak_mb() -> float:
    """The peak resident memory that the engine added to Python, NumPy and the input, its libraries included."""
    return _memory_mb("VmHWM") - _baseline_mb
