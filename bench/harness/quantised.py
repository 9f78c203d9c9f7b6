"""How far the integer code of tirc and of Paddle is from Paddle's float answers, on models that were quantised."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .cases import Case, Outputs
from .isolate import EngineError, isolated
from .peers import cached_paddle_answer, paddle_int8_answer
from .table import Table
from .tirc_cli import Tirc


def _error(got: Outputs, want: Outputs) -> str:
    errors = (np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in zip(got, want, strict=True))
    return f"{max(map(float, errors)):.1e}"


def run_quantised(tirc: Tirc, cases: list[Case]) -> None:
    layout = Table("Model", "tirc float32", "tirc int8", "oneDNN int8")
    print(layout.head())
    for case in cases:
        want, cells = cached_paddle_answer(case), []
        for precision in ("float32", "int8"):
            with TemporaryDirectory() as scratch:
                cells.append(_error(replace(tirc, precision=precision).compile(case, Path(scratch)).answer(1), want))
        try:
            cells.append(_error(isolated(paddle_int8_answer, case, case.inputs()), want))
        except EngineError:
            cells.append("fails")
        print(layout.line(case.name, *cells), flush=True)
