"""Holds compiling, loops and attention to costs that grow in proportion to their size."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from . import table
from .compare import Plan

LIMIT = 15
INPUT_COUNTS = (20, 40, 100)
TURN_COUNTS = (1_000, 10_000)
TOKEN_COUNTS = (1_024, 8_192)
MEMORY_LIMIT = 12


def program(count: int, body: str) -> str:
    """Each input has open sizes of its own, as in a Paddle model."""
    params = ", ".join(f"%x{i}: f32[n{i},w{i},8]" for i in range(count))
    return f"tir 1 function({params}) {{ {body} }}"


def concatenation(count: int) -> str:
    return program(count, f"return concatenate({', '.join(f'%x{i}' for i in range(count))}, axis=1)")


def long_sum(count: int) -> str:
    steps = " ".join(f"%s{i} = add(%s{i - 1}, %x{i})" for i in range(1, count))
    return program(count, f"%s0 = negate(%x0) {steps} return %s{count - 1}")


def loop(first: str, rows: str, turn: str) -> str:
    binds = f"binds [{rows}]" if rows.startswith("_") else ""
    return f"""tir 1 function(%row: f32[1,64], %steps: f32[t]) {{
      %turns = reshape(from_dims(values=[t]), shape=[])
      %done, %all = while(bool[]{{1}}, i64[]{{0}}, {first}) {binds}
          with (%i: i64[], %rows: f32[{rows},64]) {{
        %next = add(%i, i64[]{{1}})
        %new = add(%row, cast(%i, to=f32))
        yield less(%next, %turns), %next, {turn}
      }}
      return %all }}"""


ATTENTION = """tir 1 function(%x: f32[1,8,t,64]) {
  return matmul(softmax(matmul(%x, transpose(%x, axes=[0,1,3,2])), axis=3), %x) }"""
COMPILED = {"concat": concatenation, "sum": long_sum}
LOOPS = {
    "append": loop("%row", "_0", "concatenate(%rows, %new, axis=0)"),
    "scatter": loop("zeros(shape=[t,64], dtype=f32)", "t", "scatter_nd(%rows, reshape(%i, shape=[1,1]), %new)"),
}


def run_scaling(plan: Plan) -> bool:
    layout = table.Table("What", "Count", "ms", "ms at ten times the count", "Ratio")
    print(layout.head())
    ratios = []

    def compare(what: str, count: int, measure: Callable[[int], float]) -> None:
        rounds = [(measure(count), measure(10 * count)) for _ in range(plan.rounds)]
        ratios.append(plan.summarise([large / small for small, large in rounds]))
        times = [plan.summarise(list(column)) for column in zip(*rounds, strict=True)]
        print(layout.line(what, count, *map(table.number, [*times, ratios[-1]])), flush=True)

    with TemporaryDirectory() as scratch:
        text, artifact = Path(scratch, "model.tir"), Path(scratch, "model.tirc")

        def compile_ms(source: str) -> float:
            text.write_text(source)
            start = time.perf_counter()
            plan.tirc.call("compile", text, "-o", artifact)
            return 1000 * (time.perf_counter() - start)

        def growing_ms(make: Callable[[int], str], count: int) -> float:
            return compile_ms(make(count))

        def run_ms(turns: int) -> float:
            flags = ("--shape=row=1x64", f"--shape=steps={turns}", "--threads=1", "--repeat=9", "--json")
            return float(json.loads(plan.tirc.call("bench", artifact, *flags))["median_ms"])

        for name, make in COMPILED.items():
            for count in INPUT_COUNTS:
                compare(f"Compiling a {name} of inputs", count, partial(growing_ms, make))
        for name, source in LOOPS.items():
            compile_ms(source)
            for count in TURN_COUNTS:
                compare(f"Turns of a loop's {name}", count, run_ms)

        def peak_mb(tokens: int) -> float:
            flags = (f"--shape=x=1x8x{tokens}x64", "--threads=1", "--repeat=1", "--json")
            return float(json.loads(plan.tirc.call("bench", artifact, *flags))["peak_rss_mb"])

        compile_ms(ATTENTION)
        bare = peak_mb(1)
        short, long = (peak_mb(tokens) - bare for tokens in TOKEN_COUNTS)
    print(
        f"\nAttention over {TOKEN_COUNTS} tokens adds {short:.1f} and {long:.1f} MB: {long / short:.1f} times as much"
    )
    return max(ratios) <= LIMIT and long <= MEMORY_LIMIT * short
