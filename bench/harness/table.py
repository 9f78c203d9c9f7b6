"""A report as a Markdown table, padded so that it also reads well on a terminal."""

from collections.abc import Iterable, Iterator

from .peers import PEERS
from .results import Report, Row, Score

RIVALS = {"vs ONNX Runtime": ["onnxruntime"], "vs best peer": list(PEERS)}
NAME_WIDTH = 32
CELL_WIDTH = 9


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio(gain: float | None) -> str:
    return f"{gain:.2f}×" if gain else "-"


def title(engine: str) -> str:
    return PEERS[engine].title if engine in PEERS else engine


class Table:
    """Formats one line at a time, so that a long run shows its results as they come."""

    def __init__(self, *headings: str) -> None:
        self.headings = headings
        self.widths = [NAME_WIDTH, *(max(CELL_WIDTH, len(heading)) for heading in headings[1:])]

    def head(self) -> str:
        rules = ["-" * NAME_WIDTH, *("-" * (width - 1) + ":" for width in self.widths[1:])]
        return f"{self.line(*self.headings)}\n{self.line(*rules)}"

    def line(self, name: str, *cells: object) -> str:
        padded = [str(cell).rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True)]
        return f"| {' | '.join([name.ljust(NAME_WIDTH), *padded])} |"


def _cell(score: Score) -> str:
    return "fails" if score.value is None else number(score.value) + "!" * bool(score.wrong)


def _remarks(row: Row) -> Iterator[str]:
    for engine, score in row.scores.items():
        for verb, text in (("fails", score.failed), ("is wrong", score.wrong), ("has a limit", score.note)):
            if text:
                yield f"- {row.model}, {row.threads} thread(s): {title(engine)} {verb}: {text}"


def lines(report: Report, rows: Iterable[Row], details: bool) -> Iterator[str]:
    """`rows` yields the report's rows, and may be measuring them as it does."""
    engines = list(report.versions)
    table = Table("Model", "Threads", *map(title, engines), *RIVALS)
    yield f"{report.measure}, on {report.cpu}. Ratios above 1 favour tirc; ! marks an answer that is not Paddle's."
    yield ""
    yield table.head()
    for row in rows:
        gains = [ratio(row.gain(peers)) for peers in RIVALS.values()]
        yield table.line(row.model, row.threads, *(_cell(row.scores[engine]) for engine in engines), *gains)
    for threads in report.thread_counts:
        means = [ratio(report.mean_gain(peers, threads)) for peers in RIVALS.values()]
        if counted := len(report.gains(list(PEERS), threads)):
            yield table.line(f"**Geometric mean of {counted}**", threads, *[""] * len(engines), *means)
    yield ""
    yield f"`{report.command}`, with {', '.join(f'{title(name)} {v}' for name, v in report.versions.items())}."
    if details:
        yield from (remark for row in report.rows for remark in _remarks(row))
