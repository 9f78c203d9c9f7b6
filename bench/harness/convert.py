"""Converts Paddle models to the peers' formats, once: results and failures are both cached."""

import sys
from collections.abc import Callable
from pathlib import Path

from .cases import Case
from .isolate import EngineError, isolated

OPSET = 17


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    failure = path.with_name(f"{path.name}.failed")
    if failure.exists():
        raise EngineError(failure.read_text())
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        try:
            write(partial)
        except EngineError as error:
            failure.write_text(str(error))
            raise
        partial.rename(path)
    return path


def _combined_weights(case: Case) -> Path:
    """The exporter wants one file, which is the files of the tensors in the order of their names."""
    if case.weights.exists():
        return case.weights
    others = {case.program.name, "case.json"}
    files = [path for path in case.folder.iterdir() if path.name not in others and path.suffix != ".npz"]
    tensors = sorted(path for path in files if path.is_file() and not path.name.startswith("."))
    return cached(case.cache / "weights", lambda out: out.write_bytes(b"".join(map(Path.read_bytes, tensors))))


def to_pdmodel(case: Case) -> Path:
    """A legacy model under the names that Paddle 2 gives it."""
    if case.program.suffix == ".pdmodel":
        return case.program
    cached(case.cache / "model.pdiparams", lambda out: out.symlink_to(_combined_weights(case)))
    return cached(case.cache / "model.pdmodel", lambda out: out.symlink_to(case.program))


def _export_onnx(case: Case, out: Path, old_exporter: bool) -> None:
    if old_exporter:
        sys.path.insert(0, f"{sys.prefix}/old-paddle2onnx")
    import onnxruntime
    import paddle2onnx

    # The exporter's default optimiser installs packages as it runs, and every peer folds constants itself.
    options = {} if old_exporter else {"optimize_tool": None}
    paddle2onnx.export(str(case.program), str(_combined_weights(case)), str(out), OPSET, **options)
    onnxruntime.InferenceSession(out)  # Refuses an invalid graph.


def _export_with_either(case: Case, out: Path) -> None:
    try:
        isolated(_export_onnx, case, out, False)
    except EngineError:
        if case.program.suffix == ".json":
            raise
        isolated(_export_onnx, case, out, True)


def _fix_input_sizes(case: Case, source: Path, out: Path) -> None:
    import onnx

    model = onnx.load(source)
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, case.shapes[value.name], strict=True):
            dim.dim_value = size
    # The other declared shapes may belong to the placeholder size.
    del model.graph.value_info[:]
    for value in model.graph.output:
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()
    onnx.save(model, out)


def to_onnx(case: Case, static: bool) -> Path:
    dynamic = cached(case.cache / "dynamic.onnx", lambda out: _export_with_either(case, out))
    if not static:
        return dynamic
    return cached(case.cache / f"{case.size}.onnx", lambda out: isolated(_fix_input_sizes, case, dynamic, out))


def _export_mnn(source: Path, out: Path) -> None:
    import _tools  # MNN's converter itself: the `mnnconvert` command around it sends usage reports.

    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(out)])
    if not out.exists():
        raise EngineError("MNN's converter wrote nothing")


def to_mnn(case: Case, static: bool) -> Path:
    source = to_onnx(case, static)
    return cached(source.with_suffix(".mnn"), lambda out: isolated(_export_mnn, source, out))
