"""Holds tirc's compile time, load time and first call to their limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .cases import Case
from .compare import Plan

COMPILE_LIMIT_SECONDS = 10
LOAD_LIMIT_MS = 10
CALLS_PER_ROUND = 5


@dataclass
class Startup:
    model: str
    threads: int
    compile_seconds: float
    load_ms: float
    first_ms: float
    later_ms: float

    def excesses(self) -> Iterator[str]:
        if self.compile_seconds >= COMPILE_LIMIT_SECONDS:
            yield f"compiling takes over {COMPILE_LIMIT_SECONDS} s"
        if self.load_ms >= LOAD_LIMIT_MS:
            yield f"loading takes over {LOAD_LIMIT_MS} ms"
        if self.first_ms > 2 * self.later_ms + 3:
            yield "the first call takes over twice a later one plus 3 ms"


def measure(plan: Plan, case: Case, threads: int) -> Startup:
    with TemporaryDirectory() as scratch:
        artifact = plan.tirc.compile(case, Path(scratch))
        rounds = [artifact.bench(threads, CALLS_PER_ROUND) for _ in range(plan.rounds)]
    times = [plan.summarise([one[key] for one in rounds]) for key in ("load_ms", "first_ms", "median_ms")]
    return Startup(case.name, threads, artifact.compile_seconds, *times)
