"""The calls to try: each line of calls/*.txt is a Python expression, in which {a|b} stands for each choice."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
# What the calls name each module.
MODULES = {
    "P": "paddle",
    "nn": "paddle.nn",
    "F": "paddle.nn.functional",
    "L": "paddle.linalg",
    "fft": "paddle.fft",
    "signal": "paddle.signal",
    "V": "paddle.vision.ops",
}
FUNCTION = re.compile(rf"(?<![\w.])(?:{'|'.join(MODULES)})\.\w+")
CHOICES = re.compile(r"\{([^{}]*)\}")
PLAIN_CALL = re.compile(r"(\w+\.\w+)\((\w+)([,)].*)")


@dataclass(frozen=True)
class Call:
    topic: str
    text: str

    @property
    def functions(self) -> list[str]:
        return FUNCTION.findall(self.text)

    @property
    def folder_name(self) -> str:
        first = self.functions[0] if self.functions else self.topic
        return f"{first}-{hashlib.sha256(self.text.encode()).hexdigest()[:8]}"


def lines_of(file: Path) -> list[str]:
    return [line for line in file.read_text().splitlines() if line and not line.startswith("#")]


def expand(line: str) -> Iterator[str]:
    found = CHOICES.search(line)
    if not found:
        yield line
        return
    for choice in found[1].split("|"):
        yield from expand(line[: found.start()] + choice + line[found.end() :])


def in_place_forms(calls: list[Call], public: set[str]) -> list[Call]:
    """Makes a call of each `name_` from the first plain call of `name`, on real numbers if there is one."""
    wanted = public - {function for call in calls for function in call.functions}
    forms = []
    for call in sorted(calls, key=lambda call: call.topic == "complex"):
        if (found := PLAIN_CALL.fullmatch(call.text)) and f"{found[1]}_" in wanted:
            wanted.remove(f"{found[1]}_")
            forms.append(Call(call.topic, f"{found[1]}_({found[2]}.clone(){found[3]}"))
    return forms


def load_calls(public: set[str]) -> list[Call]:
    """`public` is the names that a version of Paddle lists."""
    files = sorted(HERE.glob("calls/*.txt"))
    calls = [Call(file.stem, text) for file in files for line in lines_of(file) for text in expand(line)]
    return calls + in_place_forms(calls, public)


def names_without_ops() -> set[str]:
    return {name for line in lines_of(HERE / "no_ops.txt") for name in expand(line)}
