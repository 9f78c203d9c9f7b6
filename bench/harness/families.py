"""Times single calls of Paddle's API, family by family, beside Paddle Inference."""

import json
import re
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sweeping.table import expand, lines_of

from . import table, tirc_runtime
from .cases import Case
from .compare import Plan
from .isolate import EngineError
from .peers import Setting, paddle_answer

CALLS = Path(__file__).parents[1] / "families.txt"
NAME_WIDTH = 96


def listed_calls() -> Iterator[tuple[str, str]]:
    family = ""
    for line in lines_of(CALLS):
        if heading := re.fullmatch(r"\[([\w ]+)\]", line):
            family = heading[1]
        else:
            yield from ((family, call) for call in expand(line))


def export(call: str, folder: Path) -> Case:
    import paddle
    from sweeping.export import save_program

    paddle.enable_static()
    np.savez(folder / "in_0.npz", allow_pickle=False, **save_program(call, folder / "model").data(1))
    # Large random matrices are badly conditioned, and Paddle works on them in float32.
    (folder / "case.json").write_text(json.dumps({"model": "model.json", "rtol": 1e-2, "atol": 1e-2}))
    return Case.load(folder)


def paddle_call(case: Case) -> Callable[[], object]:
    """Leaves out the copies into and out of Paddle's tensors, which can cost more than one op."""
    from paddle import inference

    config = inference.Config(str(case.folder), case.program.stem)
    config.disable_glog_info()
    config.disable_mkldnn()  # It has none of these ops, and its `pad` corrupts the heap in `stft`.
    config.set_cpu_math_library_num_threads(1)
    predictor = inference.create_predictor(config)
    for name, array in case.inputs().items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    return predictor.run


def median_ms(run: Callable[[], object], round_ms: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < round_ms:
        start = time.process_time()
        run()
        times.append((time.process_time() - start) * 1000)
    return statistics.median(times)


def measure(plan: Plan, call: str) -> tuple[float, float]:
    """The processor time of tirc and of Paddle, in ms."""
    with TemporaryDirectory() as scratch:
        case, artifact = export(call, Path(scratch)), Path(scratch, "model.tirc")
        plan.tirc.call("compile", case.program, "-o", artifact, "--target", plan.tirc.target)
        run, inputs = tirc_runtime.load(plan.tirc.runtime, case, artifact, Setting(1, static=True)), case.inputs()
        if difference := case.difference(run(inputs), paddle_answer(case, inputs)):
            raise EngineError(f"tirc's answer is not Paddle's: {difference}")
        engines = (lambda: run(inputs), paddle_call(case))
        rounds = [[median_ms(engine, plan.round_ms) for engine in engines] for _ in range(plan.rounds)]
    ours, theirs = (plan.summarise(list(times)) for times in zip(*rounds, strict=True))
    return ours, theirs


def run_families(plan: Plan, only: str) -> bool:
    """Returns whether every call ran, and no family is slower than in Paddle."""
    layout = table.Table("Call", "tirc ms", "Paddle ms", "Gain")
    layout.widths[0] = NAME_WIDTH
    print(layout.head())
    gains: dict[str, list[float]] = {}
    faults = []
    for family, call in listed_calls():
        if not re.search(only, f"{family}: {call}"):
            continue
        try:
            ours, theirs = measure(plan, call)
        except EngineError as error:
            faults.append(f"- {call}: {error}")
            continue
        gains.setdefault(family, []).append(theirs / ours)
        print(layout.line(call, table.number(ours), table.number(theirs), table.ratio(theirs / ours)), flush=True)
    summary = table.Table("Family", "Calls", "Geometric mean", "Least")
    print("", summary.head(), sep="\n")
    for family, some in gains.items():
        print(summary.line(family, len(some), table.ratio(statistics.geometric_mean(some)), table.ratio(min(some))))
    print("", *faults, sep="\n")
    return not faults and all(statistics.geometric_mean(some) >= 1 for some in gains.values())
