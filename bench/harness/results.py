"""What a comparison measured, and the ratios that follow from it."""

import statistics
from dataclasses import dataclass, field, replace
from typing import Any

TIRC = "tirc"


@dataclass
class Score:
    """One engine on one model. Lower values are better."""

    value: float | None = None
    rounds: list[float] = field(default_factory=list)
    wrong: str | None = None
    failed: str | None = None
    note: str | None = None

    def over(self, other: "Score") -> float | None:
        """A core's speed can halve within seconds, so each round gives a ratio of its own."""
        if self.rounds and other.rounds:
            return statistics.median(a / b for a, b in zip(self.rounds, other.rounds, strict=True))
        return self.value / other.value if self.value and other.value else None


@dataclass
class Row:
    model: str
    size: str
    threads: int
    scores: dict[str, Score]

    def gain(self, peers: list[str]) -> float | None:
        """How many times better tirc is than the best of these peers. A wrong answer from tirc has no gain."""
        ours = self.scores.get(TIRC, Score())
        gains = [score.over(ours) for name, score in self.scores.items() if name in peers]
        return None if ours.wrong else min(filter(None, gains), default=None)

    @property
    def tirc_is_faulty(self) -> bool:
        ours = self.scores.get(TIRC, Score())
        return bool(ours.wrong or ours.failed)


@dataclass
class Report:
    measure: str
    cpu: str
    command: str
    versions: dict[str, str]
    rows: list[Row] = field(default_factory=list)

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Report":
        rows = [Row(**row | {"scores": {k: Score(**v) for k, v in row["scores"].items()}}) for row in data["rows"]]
        return replace(Report(**data), rows=rows)

    @property
    def thread_counts(self) -> list[int]:
        return sorted({row.threads for row in self.rows})

    def gains(self, peers: list[str], threads: int) -> list[float]:
        return [gain for row in self.rows if row.threads == threads and (gain := row.gain(peers))]

    def mean_gain(self, peers: list[str], threads: int) -> float | None:
        gains = self.gains(peers, threads)
        return statistics.geometric_mean(gains) if gains else None
