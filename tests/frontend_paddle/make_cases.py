"""Exports the groups of expressions into cases/, with Paddle's own answers.

Run it with Paddle 2.6.2 for the legacy files, 3.2.2 for the JSON ones, and 3.3.1 for the newest ops.
Name some groups to export only those.
"""

import shutil
import sys
from pathlib import Path

import detection_expressions
import edge_expressions
import expressions as common_expressions
import numeric_expressions
import numpy as np
import paddle
import rarer_expressions
from paddle.base.proto import framework_pb2

FORM = "legacy" if paddle.__version__.startswith("2.") else "json"
TURNS = range(2)


class Feeds(dict):
    """Declares each input when an expression first uses it."""

    def __init__(self, inputs):
        self.inputs = inputs(0)

    def __getattr__(self, name):
        if name not in self:
            shape, data = self.inputs[name]
            self[name] = paddle.static.data(name, shape, str(data.dtype), int(f"{name}.lod" in self.inputs))
        return self[name]


def export(expressions, inputs, prefix):
    main, startup, feeds, results = paddle.static.Program(), paddle.static.Program(), Feeds(inputs), []
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        for expression in expressions:
            if getattr(expression, "form", FORM) == FORM:
                results += paddle.utils.flatten(expression(feeds))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        # Clipping removes results that `gru` cannot run without.
        clip = FORM == "json" or all(op.type != "gru" for op in main.global_block().ops)
        fed = list(feeds.values())
        paddle.static.save_inference_model(str(prefix), fed, results, executor, program=main, clip_extra=clip)


def drop_call_stacks(file):
    """They name the exporting machine's files, and are most of a legacy program's bytes."""
    program = framework_pb2.ProgramDesc.FromString(file.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        for attribute in [each for each in op.attrs if each.name == "op_callstack"]:
            op.attrs.remove(attribute)
    file.write_bytes(program.SerializeToString())


def answer(inputs, prefix, turn):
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
    names = predictor.get_input_names()
    given = {name: data for name, (_, data) in inputs(turn).items() if name.removesuffix(".lod") in names}
    for name in names:
        predictor.get_input_handle(name).copy_from_cpu(given[name])
        if f"{name}.lod" in given:
            predictor.get_input_handle(name).set_lod([given[f"{name}.lod"].tolist()])
    predictor.run()
    wanted = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
    np.savez_compressed(prefix.with_name(f"in_{turn}.npz"), **given)
    np.savez_compressed(prefix.with_name(f"want_{turn}.npz"), *wanted)


def make(expressions, inputs, folder):
    shutil.rmtree(folder, ignore_errors=True)
    paddle.seed(1)
    export(expressions, inputs, folder / "model")
    if FORM == "legacy":
        drop_call_stacks(folder / "model.pdmodel")
    for turn in TURNS:
        answer(inputs, folder / "model", turn)


if __name__ == "__main__":
    paddle.enable_static()
    for source in [common_expressions, detection_expressions, edge_expressions, numeric_expressions, rarer_expressions]:
        groups = getattr(source, "NEWEST", {}) if paddle.__version__.startswith("3.3") else source.GROUPS
        for group, expressions in groups.items():
            if group in sys.argv[1:] or not sys.argv[1:]:
                make(expressions, source.inputs, Path(__file__).parent / "cases" / f"{group}.{FORM}")
