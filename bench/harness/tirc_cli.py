"""Compiles, runs and times models through the tirc command."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .cases import Case, Outputs, read_npz
from .isolate import TIMEOUT_SECONDS, EngineError


@dataclass
class Tirc:
    program: Path
    target: str
    precision: str = "float32"

    @property
    def runtime(self) -> Path:
        """The C runtime of the same build."""
        return self.program.parent / "runtime/libtirc-runtime.so"

    def call(self, *words: object) -> str:
        command = [str(word) for word in (self.program, *words)]
        try:
            with TemporaryDirectory() as empty:  # A compile that is timed must not come from the cache.
                environment = os.environ | {"TIRC_CACHE_DIR": empty}
                done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise EngineError(f"{words[0]} took over {TIMEOUT_SECONDS} s") from None
        if done.returncode:
            raise EngineError(f"{words[0]} exited {done.returncode}: {' '.join(done.stderr.split())[-300:]}")
        return done.stdout

    def compile(self, case: Case, scratch: Path) -> "Artifact":
        """Compiles for all sizes: with batch, height and width open, as far as the model allows."""
        artifact = Artifact(self, scratch / "model.tirc", scratch / "in.npz")
        np.savez(artifact.inputs, allow_pickle=False, **case.inputs())
        declared = case.spec.get("shapes", {})
        opened = declared | {name: f"?x{shape[1]}x?x?" for name, shape in case.images().items()}
        try:
            artifact.build(case, opened)
        except EngineError as error:
            if opened == declared:
                raise
            artifact.build(case, declared)
            artifact.note = f"compiled for the declared sizes only, since with open ones {error}"
        return artifact


@dataclass
class Artifact:
    tirc: Tirc
    path: Path
    inputs: Path
    compile_seconds: float = 0
    note: str | None = None

    def build(self, case: Case, shapes: dict[str, str]) -> None:
        flags = [word for name, dims in shapes.items() for word in ("--shape", f"{name}={dims}")]
        flags += ["--precision", self.tirc.precision] if self.tirc.precision != "float32" else []
        start = time.perf_counter()
        self.tirc.call("compile", case.program, "-o", self.path, "--target", self.tirc.target, *flags)
        self.compile_seconds = time.perf_counter() - start

    def answer(self, threads: int) -> Outputs:
        out = self.path.with_name("out.npz")
        self.tirc.call("run", self.path, "--inputs", self.inputs, "-o", out, "--threads", threads)
        return list(read_npz(out).values())

    def bench(self, threads: int, repeat: int) -> dict[str, float]:
        flags = ("--inputs", self.inputs, "--threads", threads, "--repeat", repeat, "--json")
        return json.loads(self.tirc.call("bench", self.path, *flags))

    def profile(self) -> list[dict[str, Any]]:
        flags = ("--inputs", self.inputs, "--threads=1", "--repeat=3", "--profile", "--json")
        return json.loads(self.tirc.call("bench", self.path, *flags))["kernels"]
