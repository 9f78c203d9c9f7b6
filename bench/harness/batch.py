"""Compares tirc's time for each sample of a batch with its time for a lone one."""

import statistics
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import table, tirc_runtime, worker
from .cases import Case
from .compare import Plan
from .isolate import Child
from .peers import Setting


def measure(plan: Plan, case: Case, samples: int, threads: int) -> list[tuple[float, float]]:
    """Each round's milliseconds for a sample: alone, and in the batch."""
    with ExitStack() as stack:
        artifact = plan.tirc.compile(case, Path(stack.enter_context(TemporaryDirectory())))
        loader = partial(tirc_runtime.load, plan.tirc.runtime)
        alone, together = stack.enter_context(Child()), stack.enter_context(Child())
        for child, size in ((alone, 1), (together, samples)):
            child.call(worker.load, loader, Case.load(case.folder, size), artifact.path, Setting(threads, static=True))
        return [
            (alone.call(worker.median_ms, samples), together.call(worker.median_ms, 1) / samples)
            for _ in range(plan.rounds)
        ]


def run_batch(plan: Plan, cases: list[Case], samples: int, thread_counts: list[int]) -> None:
    layout = table.Table("Model", "Threads", "Alone ms", f"In {samples} ms", "Ratio")
    print(layout.head())
    for threads in thread_counts:
        for case in cases:
            rounds = measure(plan, case, samples, threads)
            times = [table.number(plan.summarise(list(column))) for column in zip(*rounds, strict=True)]
            ratio = statistics.median(together / alone for alone, together in rounds)
            print(layout.line(case.name, threads, *times, f"{ratio:.3f}"), flush=True)
