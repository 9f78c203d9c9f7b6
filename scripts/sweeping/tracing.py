"""Exports a call as most users would, with paddle.jit.save. That is slower than building a program."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from .operands import Draw, N, Operands, const, outputs_of, weight


class Made:
    """The layers, weights and constants of the eager run, which the traced one takes in the same order."""

    def __init__(self) -> None:
        self.things: list[Any] = []
        self.taken = 0

    def once(self, make: Callable[..., Any]) -> Callable[..., Any]:
        def made(*args: Any, **keywords: Any) -> Any:
            if paddle.in_dynamic_mode():
                self.things.append(make(*args, **keywords))
                return self.things[-1]
            self.taken += 1
            return self.things[(self.taken - 1) % len(self.things)]

        return made

    def __getattr__(self, name: str) -> Any:
        """Stands in for paddle.nn."""
        found = getattr(paddle.nn, name)
        return self.once(found) if isinstance(found, type) else found


class TracedOperands(Operands):
    def __init__(self, made: Made, arguments: list[Any]) -> None:
        super().__init__()
        self.update(nn=made, weight=made.once(weight), const=made.once(const))
        self.arguments = arguments

    def make_input(self, shape: list[int], dtype: str, draw: Draw) -> Any:
        if self.arguments:
            return self.arguments[len(self.inputs)]
        sizes = [3 if size == N else size for size in shape]
        return paddle.to_tensor(np.asarray(draw(np.random.default_rng(0), sizes)).astype(dtype))


class Model(paddle.nn.Layer):
    def __init__(self, text: str) -> None:
        super().__init__()
        made = Made()
        self.eager = TracedOperands(made, [])
        outputs_of(text, self.eager)
        for index, thing in enumerate(made.things):
            setattr(self, f"part{index}", thing)
        self.run = paddle.jit.not_to_static(lambda inputs: outputs_of(text, TracedOperands(made, inputs)))

    def forward(self, inputs: list[Any]) -> list[Any]:
        return self.run(inputs)


def save_traced(text: str, prefix: Path) -> Operands:
    paddle.disable_static()
    try:
        model = Model(text)
        model.eval()
        specs = [paddle.static.InputSpec(each.shape, each.dtype, each.name) for each in model.eager.inputs]
        paddle.jit.save(paddle.jit.to_static(model, [specs], full_graph=True), str(prefix))
    finally:
        paddle.enable_static()
    return model.eager
