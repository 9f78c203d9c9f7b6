"""Runs under Paddle's own Python, and writes calls as folders: a model, its inputs and Paddle's answers."""

import importlib
import json
import os
import shutil
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from .operands import N, Operands, outputs_of
from .table import MODULES
from .tracing import save_traced

BATCHES = [3, 5]
SECONDS_FOR_A_CALL = 20
CALLS_FOR_A_CHILD = 100  # Paddle keeps the threads of every executor.


def attributes() -> dict[str, bool]:
    modules = {short: importlib.import_module(name) for short, name in MODULES.items()}
    return {f"{short}.{name}": name in module.__all__ for short, module in modules.items() for name in dir(module)}


def save_program(text: str, prefix: Path, batch: int = N) -> Operands:
    main, startup, operands = paddle.static.Program(), paddle.static.Program(), Operands(batch)
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        outputs = outputs_of(text, operands)
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        inputs = [each.variable for each in operands.inputs]
        paddle.static.save_inference_model(str(prefix), inputs, outputs, executor, program=main)
    return operands


# Tried in turn, until one gives a model that Paddle can run.
WAYS: list[Callable[[str, Path], Operands]] = [save_program, save_traced, partial(save_program, batch=BATCHES[0])]


def answer(prefix: Path, inputs: dict[str, np.ndarray]) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The inputs that the model kept, and what Paddle's plain kernels make of them."""
    config = paddle.inference.Config()
    config.set_prog_file(str(prefix.with_suffix(".pdmodel" if paddle.__version__ < "3" else ".json")))
    if prefix.with_suffix(".pdiparams").exists():
        config.set_params_file(str(prefix.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    given = {name: inputs[name] for name in predictor.get_input_names()}
    for name, array in given.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return given, [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def write_case(operands: Operands, folder: Path) -> None:
    for turn, batch in enumerate(BATCHES):
        given, wanted = answer(folder / "model", operands.data(batch))
        np.savez(folder / f"in_{turn}.npz", **given)
        np.savez(folder / f"want_{turn}.npz", *wanted)


def read_failures(folder: Path) -> list[str]:
    file = folder / "failures.json"
    return json.loads(file.read_text()) if file.exists() else []


def export(text: str, folder: Path) -> None:
    """Tries the ways that have not failed yet, and ends by writing call.json."""
    failures = read_failures(folder)
    for save in WAYS[len(failures) :]:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "failures.json").write_text(json.dumps([*failures, "it crashed Paddle, or took too long"]))
        signal.alarm(SECONDS_FOR_A_CALL)
        paddle.seed(1)
        try:
            write_case(save(text, folder / "model"), folder)
            break
        except Exception as error:
            failures.append(f"{type(error).__name__}: {' '.join(str(error).split())[-200:]}")
    failure = "; ".join(failures) if len(failures) == len(WAYS) else None
    (folder / "call.json").write_text(json.dumps({"call": text, "failure": failure}))
    (folder / "failures.json").unlink()


def export_all(calls: dict[Path, str]) -> None:
    """Some calls crash Paddle, so a child does the work, and the next child goes on from there."""
    while due := [folder for folder in calls if not (folder / "call.json").exists()]:
        failed_before = len(read_failures(due[0]))
        if os.fork() == 0:
            for folder in due[:CALLS_FOR_A_CHILD]:
                export(calls[folder], folder)
            os._exit(0)
        os.wait()
        if not (due[0] / "call.json").exists() and len(read_failures(due[0])) == failed_before:
            raise OSError(f"cannot write in {due[0]}")


def main() -> None:
    """Takes `names FILE`, or `export` with a JSON object from folders to calls on standard input."""
    warnings.simplefilter("ignore")
    paddle.enable_static()
    if sys.argv[1] == "names":
        Path(sys.argv[2]).write_text(json.dumps(attributes()))
        return
    export_all({Path(folder): text for folder, text in json.load(sys.stdin).items()})


if __name__ == "__main__":
    main()
