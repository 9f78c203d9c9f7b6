"""How each peer loads and runs a model, in float32. Each imports its library only in its own process."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import convert
from .cases import Case, Inputs, Outputs, read_npz
from .isolate import EngineError, isolated

Run = Callable[[Inputs], Outputs]


@dataclass
class Setting:
    threads: int
    static: bool  # Whether the engine is told the input size in advance.


Loader = Callable[[Case, Path, Setting], Run]


def load_onnxruntime(case: Case, file: Path, setting: Setting) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setting.threads
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def _read_with_openvino(program: Path, stamp: Path) -> None:
    import openvino

    openvino.Core().compile_model(program, "CPU")
    stamp.touch()


def openvino_file(case: Case, static: bool) -> Path:
    """OpenVINO reads most legacy programs itself, and runs some faster that way. The rest go through ONNX."""
    if case.program.suffix != ".json":
        with suppress(EngineError):
            program = convert.to_pdmodel(case)
            convert.cached(case.cache / "openvino", lambda stamp: isolated(_read_with_openvino, program, stamp))
            return program
    return convert.to_onnx(case, static)


def load_openvino(case: Case, file: Path, setting: Setting) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    if setting.static:
        model.reshape({name: list(shape) for name, shape in case.shapes.items()})
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": setting.threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda inputs: list(request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())


def load_mnn(case: Case, file: Path, setting: Setting) -> Run:
    from MNN import expr, nn

    manager = nn.create_runtime_manager(({"backend": 0, "precision": "high", "numThread": setting.threads},))
    names = list(case.shapes)
    module = nn.load_module_from_file(str(file), names, [], runtime_manager=manager, shape_mutable=not setting.static)

    def variable(array: np.ndarray) -> Any:
        if array.dtype.kind == "f":
            return expr.const(array, list(array.shape), expr.NCHW, expr.float)
        return expr.const(array.astype(np.int32), list(array.shape), expr.NCHW, expr.int)

    def run(inputs: Inputs) -> Outputs:
        results = module.forward([variable(inputs[name]) for name in names])
        if not results:
            raise EngineError("MNN returned nothing")
        # The arrays borrow from the variables, which must live until they are copied.
        plain = [expr.convert(result, expr.NCHW) for result in results]
        return [np.array(result.read()) for result in plain]

    return run


def _load_paddle(case: Case, file: Path, setting: Setting, passes: bool, onednn: bool, int8: bool = False) -> Run:
    from paddle import inference

    if case.weights.exists():
        config = inference.Config(str(file), str(case.weights))
    elif file.suffix == ".json":
        config = inference.Config(str(file.parent), file.stem)
    else:
        config = inference.Config(str(file.parent))
    config.set_cpu_math_library_num_threads(setting.threads)
    config.switch_ir_optim(passes)
    if onednn:
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)  # As PaddleOCR does; unbounded, it grows with each new size.
    else:
        config.disable_mkldnn()
    if int8:
        config.enable_mkldnn_int8()
    predictor = inference.create_predictor(config)
    feeds = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}

    def run(inputs: Inputs) -> Outputs:
        for name, feed in feeds.items():
            feed.copy_from_cpu(inputs[name])
            if f"{name}.lod" in inputs:
                feed.set_lod([inputs[f"{name}.lod"].tolist()])
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

    return run


def load_paddle(case: Case, file: Path, setting: Setting) -> Run:
    """With oneDNN, but for the models that its passes refuse."""
    try:
        return _load_paddle(case, file, setting, passes=True, onednn=True)
    except (RuntimeError, ValueError):
        return _load_paddle(case, file, setting, passes=True, onednn=False)


@dataclass
class Engine:
    title: str
    file: Callable[[Case, bool], Path]
    load: Loader


PEERS = {
    "onnxruntime": Engine("ONNX Runtime", convert.to_onnx, load_onnxruntime),
    "openvino": Engine("OpenVINO", openvino_file, load_openvino),
    "mnn": Engine("MNN", convert.to_mnn, load_mnn),
    "paddlepaddle": Engine("Paddle", lambda case, static: case.program, load_paddle),
}


def paddle_answer(case: Case, inputs: Inputs) -> Outputs:
    """The right answer: Paddle's plain kernels, with oneDNN and the graph passes off."""
    return _load_paddle(case, case.program, Setting(threads=1, static=False), passes=False, onednn=False)(inputs)


def paddle_int8_answer(case: Case, inputs: Inputs) -> Outputs:
    setting = Setting(threads=1, static=False)
    return _load_paddle(case, case.program, setting, passes=True, onednn=True, int8=True)(inputs)


def cached_paddle_answer(case: Case) -> Outputs:
    def write(out: Path) -> None:
        np.savez(out, *isolated(paddle_answer, case, case.inputs()))

    return list(read_npz(convert.cached(case.cache / f"{case.size}.npz", write)).values())
