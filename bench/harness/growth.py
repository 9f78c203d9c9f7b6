"""Holds tirc's time and memory to growing no faster than the picture."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from . import table
from .cases import Case
from .compare import Plan

SIZES = ("320x320", "640x1600")  # The second has ten times the pixels.
LIMIT = 12
CALLS_PER_ROUND = 3


def measure(plan: Plan, case: Case, threads: int) -> list[tuple[float, float]]:
    """The milliseconds and the peak megabytes at each size."""
    with TemporaryDirectory() as scratch:
        artifact = plan.tirc.compile(case, Path(scratch))

        def bench(size: str) -> dict[str, float]:
            shapes = [f"--shape={name}=1x{shape[1]}x{size}" for name, shape in case.images().items()]
            flags = ("--threads", threads, "--repeat", CALLS_PER_ROUND, "--json")
            return json.loads(plan.tirc.call("bench", artifact.path, *shapes, *flags))

        rounds = [[bench(size) for size in SIZES] for _ in range(plan.rounds)]
    return [
        (plan.summarise([run["median_ms"] for run in runs]), max(run["peak_rss_mb"] for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def run_growth(plan: Plan, cases: list[Case], thread_counts: list[int]) -> bool:
    layout = table.Table("Model", "Threads", "Small ms", "Large ms", "Ratio", "Small MB", "Large MB", "Ratio")
    print(layout.head())
    ratios = []
    for threads in thread_counts:
        for case in cases:
            figures = []
            for small, large in zip(*measure(plan, case, threads), strict=True):
                ratios.append(large / small)
                figures += [small, large, ratios[-1]]
            print(layout.line(case.name, threads, *map(table.number, figures)), flush=True)
    return max(ratios) <= LIMIT
