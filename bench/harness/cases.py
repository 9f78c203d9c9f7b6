"""A model to time: its files, its input at the timed size, and the tolerance of its answers."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

Inputs = dict[str, np.ndarray]
Outputs = list[np.ndarray]
Shapes = dict[str, tuple[int, ...]]


def read_npz(path: Path) -> Inputs:
    with np.load(path) as archive:
        return {name: archive[name] for name in archive.files}


def parse_shape(text: str) -> tuple[int, ...]:
    return tuple(int(size) for size in text.split("x") if size)


@dataclass
class Case:
    """A folder with case.json, a Paddle model and in_0.npz."""

    folder: Path
    spec: dict[str, Any]
    shapes: Shapes

    @staticmethod
    def load(folder: Path, batch: int | None = None, size: str | None = None) -> "Case":
        spec = json.loads((folder / "case.json").read_text())
        shapes = {name: array.shape for name, array in read_npz(folder / "in_0.npz").items()}
        shapes |= {name: parse_shape(text) for name, text in spec.get("bench", {}).items()}
        if size:
            shapes[next(iter(shapes))] = parse_shape(size)
        if batch:
            shapes = {name: (batch, *shape[1:]) for name, shape in shapes.items()}
        shapes |= {name: (2,) for name in shapes if name.endswith(".lod")}
        return Case(folder, spec, shapes)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def program(self) -> Path:
        return self.folder / self.spec["model"]

    @property
    def weights(self) -> Path:
        """The combined weights file. It does not exist where each weight has a file of its own."""
        if self.program.name == "__model__":
            return self.program.with_name("__params__")
        return self.program.with_suffix(".pdiparams")

    @property
    def size(self) -> str:
        return ",".join("x".join(map(str, shape)) for shape in self.shapes.values())

    @cached_property
    def cache(self) -> Path:
        """Where the files derived from this model are kept. A changed model gets a new folder."""
        digest = hashlib.sha256()
        for path in (self.program, self.weights, self.folder / "in_0.npz"):
            digest.update(path.read_bytes() if path.exists() else b"")
        folder = Path(os.environ["TIRC_BENCH_CACHE"], "models", f"{self.name}-{digest.hexdigest()[:12]}")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def inputs(self, shapes: Shapes | None = None) -> Inputs:
        """The first sample, repeated to fill the shapes. A ragged input is one sequence."""
        sizes = self.shapes | (shapes or {})
        inputs = {name: np.resize(array, sizes[name]) for name, array in read_npz(self.folder / "in_0.npz").items()}
        return inputs | {f"{name}.lod": np.array([0, sizes[name][0]]) for name in sizes if f"{name}.lod" in sizes}

    def images(self) -> Shapes:
        """The inputs that are batches of grey or colour pictures."""
        return {name: shape for name, shape in self.shapes.items() if len(shape) == 4 and shape[1] in (1, 3)}

    def difference(self, got: Outputs, want: Outputs) -> str | None:
        """What separates an answer from Paddle's, or None if it is within the case's tolerance."""
        if len(got) != len(want):
            return f"{len(got)} outputs, want {len(want)}"
        for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
            if ours.shape != theirs.shape:
                return f"output {index} has shape {ours.shape}, want {theirs.shape}"
            if wrong := self._count_wrong(index, ours, theirs):
                return f"output {index}: {wrong} of {theirs.size} values differ"
        return None

    def _count_wrong(self, index: int, got: np.ndarray, want: np.ndarray) -> int:
        atol = self.spec["atol"][index] if isinstance(self.spec["atol"], list) else self.spec["atol"]

        def close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return np.isclose(a, b, self.spec["rtol"], atol, equal_nan=True) if b.dtype.kind == "f" else a == b

        if index not in self.spec.get("unordered_rows", []):
            return int(np.count_nonzero(~close(got, want)))
        unmatched = got
        for row in want:
            equal = np.flatnonzero(close(unmatched, row).reshape(len(unmatched), -1).all(axis=1))
            unmatched = np.delete(unmatched, equal[:1], axis=0)
        return unmatched.size
