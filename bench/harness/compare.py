"""The three comparisons between engines: time at one size, time over ever new sizes, and memory."""

import itertools
import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import tirc_runtime, worker
from .cases import Case, Shapes
from .isolate import Child, EngineError, isolated
from .peers import PEERS, Loader, Setting, cached_paddle_answer, paddle_answer
from .results import TIRC, Score
from .tirc_cli import Artifact, Tirc

# Long enough for the last engine's idle threads to stop spinning.
SETTLE_SECONDS = 0.25
SIZE_STEP = 32  # What detectors round a picture's sides to.


@dataclass
class Plan:
    engines: list[str]
    tirc: Tirc
    rounds: int
    round_ms: float
    calls: int
    summarise: Callable[[list[float]], float]


class Contest(ExitStack):
    """The engines on one model. An engine that fails is marked, and takes no further turns."""

    def __init__(self, plan: Plan, case: Case, setting: Setting) -> None:
        super().__init__()
        self.plan, self.case, self.setting = plan, case, setting
        self.scores = {name: Score() for name in plan.engines}

    def running(self) -> list[str]:
        return [name for name, score in self.scores.items() if not score.failed]

    @contextmanager
    def turn(self, name: str) -> Iterator[Score]:
        if self.setting.threads > 1:
            time.sleep(SETTLE_SECONDS)
        try:
            yield self.scores[name]
        except EngineError as error:
            self.scores[name] = Score(failed=str(error))

    def compile(self) -> Artifact:
        artifact = self.plan.tirc.compile(self.case, Path(self.enter_context(TemporaryDirectory())))
        self.scores[TIRC].note = artifact.note
        return artifact

    def start(self, name: str) -> Child:
        """A process of its own in which the engine has loaded the model."""
        loader: Loader
        if name == TIRC:
            file, loader = self.compile().path, partial(tirc_runtime.load, self.plan.tirc.runtime)
        else:
            file, loader = PEERS[name].file(self.case, self.setting.static), PEERS[name].load
        child = self.enter_context(Child())
        child.call(worker.load, loader, self.case, file, self.setting)
        return child

    def play(self, rounds: list[dict[str, Callable[[], float]]], summarise: Callable[[list[float]], float]) -> None:
        """Engines take turns, so that a slow spell of the machine falls on all of them."""
        for measurements in rounds:
            for name in self.running():
                with self.turn(name) as score:
                    score.rounds.append(measurements[name]())
        for name in self.running():
            self.scores[name].value = summarise(self.scores[name].rounds)


def _tirc_median_ms(artifact: Artifact, threads: int, repeat: int) -> float:
    return artifact.bench(threads, repeat)["median_ms"]


def latency(plan: Plan, case: Case, threads: int) -> dict[str, Score]:
    """Median ms for a call"""
    want = cached_paddle_answer(case)
    timers: dict[str, Callable[[], float]] = {}
    with Contest(plan, case, Setting(threads, static=True)) as contest:
        for name in plan.engines:
            with contest.turn(name) as score:
                if name == TIRC:
                    artifact = contest.compile()
                    answer, median_ms = partial(artifact.answer, threads), partial(_tirc_median_ms, artifact, threads)
                else:
                    child = contest.start(name)
                    answer, median_ms = partial(child.call, worker.answer), partial(child.call, worker.median_ms)
                timers[name] = partial(median_ms, math.ceil(plan.round_ms / median_ms(1)))
                score.wrong = case.difference(answer(), want)
        contest.play([timers] * plan.rounds, plan.summarise)
    return contest.scores


def new_sizes(case: Case, count: int) -> list[Shapes]:
    """Distinct picture sizes, in a fixed random order, with sides from half to 1.5 times the usual ones."""
    if len(case.images()) != 1:
        raise EngineError("the model needs exactly one picture input")
    ((name, (batch, channels, *sides)),) = case.images().items()
    ranges = [range(math.ceil(side / 2 / SIZE_STEP) * SIZE_STEP, side * 3 // 2 + 1, SIZE_STEP) for side in sides]
    sizes = [size for size in itertools.product(*ranges) if list(size) != sides]
    if len(sizes) < count:
        raise EngineError(f"the model has only {len(sizes)} sizes near its usual one: lower --calls")
    return [{name: (batch, channels, *size)} for size in random.Random(0).sample(sizes, count)]


def sizes(plan: Plan, case: Case, threads: int) -> dict[str, Score]:
    """Total ms for calls that each have a new size"""
    calls = new_sizes(case, plan.calls)
    want = isolated(paddle_answer, case, case.inputs(calls[0]))
    children = {}
    with Contest(plan, case, Setting(threads, static=False)) as contest:
        for name in plan.engines:
            with contest.turn(name):
                children[name] = contest.start(name)
                children[name].call(worker.answer)  # One-off costs are not those of a new size.
        shares = [calls[first :: plan.rounds] for first in range(plan.rounds)]
        contest.play([{n: partial(c.call, worker.total_ms, s) for n, c in children.items()} for s in shares], sum)
        for name in contest.running():
            with contest.turn(name) as score:
                score.wrong = case.difference(children[name].call(worker.answer, calls[0]), want)
    return contest.scores


def memory(plan: Plan, case: Case, threads: int) -> dict[str, Score]:
    """Peak resident MB, over that of the bare host process, to load the model and call it"""
    want = cached_paddle_answer(case)
    with Contest(plan, case, Setting(threads, static=True)) as contest:
        for name in plan.engines:
            with contest.turn(name) as score:
                child = contest.start(name)
                child.call(worker.median_ms, 2)
                score.value = child.call(worker.peak_mb)
                score.wrong = case.difference(child.call(worker.answer), want)
    return contest.scores


COMPARISONS = {"latency": latency, "sizes": sizes, "memory": memory}
