"""Exports expressions.py into cases/, with Paddle's own answers.

Run it with Paddle 2.6.2 for the legacy files, and with Paddle 3.2.2 for the JSON ones.
Name some groups to export only those.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import paddle
from expressions import GROUPS, inputs
from paddle.base.proto import framework_pb2

FORM = "legacy" if paddle.__version__.startswith("2.") else "json"
TURNS = range(2)


class Feeds(dict):
    """Declares each input when an expression first uses it."""

    def __getattr__(self, name):
        if name not in self:
            shape, data = inputs(0)[name]
            self[name] = paddle.static.data(name, shape, str(data.dtype))
        return self[name]


def export(expressions, prefix):
    main, startup, feeds, results = paddle.static.Program(), paddle.static.Program(), Feeds(), []
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        for expression in expressions:
            if getattr(expression, "form", FORM) == FORM:
                results += paddle.utils.flatten(expression(feeds))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(str(prefix), list(feeds.values()), results, executor, program=main)


def drop_call_stacks(file):
    """They name the exporting machine's files, and are most of a legacy program's bytes."""
    program = framework_pb2.ProgramDesc.FromString(file.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        for attribute in [each for each in op.attrs if each.name == "op_callstack"]:
            op.attrs.remove(attribute)
    file.write_bytes(program.SerializeToString())


def answer(prefix, turn):
    program = prefix.with_suffix(".pdmodel" if FORM == "legacy" else ".json")
    weights = prefix.with_suffix(".pdiparams")
    config = paddle.inference.Config()
    config.set_prog_file(str(program))
    if weights.exists():
        config.set_params_file(str(weights))
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    predictor = paddle.inference.create_predictor(config)
    given = {name: inputs(turn)[name][1] for name in predictor.get_input_names()}
    for name, data in given.items():
        predictor.get_input_handle(name).copy_from_cpu(data)
    predictor.run()
    wanted = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
    np.savez_compressed(prefix.with_name(f"in_{turn}.npz"), **given)
    np.savez_compressed(prefix.with_name(f"want_{turn}.npz"), *wanted)


def make(expressions, folder):
    shutil.rmtree(folder, ignore_errors=True)
    paddle.seed(1)
    export(expressions, folder / "model")
    if FORM == "legacy":
        drop_call_stacks(folder / "model.pdmodel")
    for turn in TURNS:
        answer(folder / "model", turn)


if __name__ == "__main__":
    paddle.enable_static()
    for group in sys.argv[1:] or GROUPS:
        make(GROUPS[group], Path(__file__).parent / "cases" / f"{group}.{FORM}")
