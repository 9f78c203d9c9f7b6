"""The exported cases of one version of Paddle, which are kept from run to run."""

import json
import os
import subprocess
from functools import cached_property
from pathlib import Path

from .table import HERE, Call


class Store:
    def __init__(self, python: Path, cache: Path) -> None:
        self.python = python
        query = "from importlib.metadata import version; print(version('paddlepaddle'))"
        self.version = subprocess.check_output([python, "-c", query], text=True).strip()
        self.root = cache / self.version
        self.root.mkdir(parents=True, exist_ok=True)

    def _run_exporter(self, *words: str, given: str = "") -> None:
        environment = os.environ | {"PYTHONPATH": str(HERE.parent), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [str(self.python), "-m", "sweeping.export", *words]
        with (self.root / "export.log").open("w") as log:
            if subprocess.run(command, input=given, text=True, env=environment, stdout=log, stderr=log).returncode:
                raise OSError(f"Paddle {self.version} could not export: see {log.name}")

    @cached_property
    def _attributes(self) -> dict[str, bool]:
        """Each name in the modules, and whether its module lists it as public."""
        file = self.root / "attributes.json"
        if not file.exists():
            self._run_exporter("names", str(file))
        return json.loads(file.read_text())

    @property
    def public_names(self) -> set[str]:
        return {name for name, is_public in self._attributes.items() if is_public}

    def offers(self, call: Call) -> bool:
        return all(function in self._attributes for function in call.functions)

    def folder(self, call: Call) -> Path:
        return self.root / call.folder_name

    def export(self, calls: list[Call]) -> None:
        """Exports those that are not here yet."""
        new = {str(self.folder(call)): call.text for call in calls if not (self.folder(call) / "call.json").exists()}
        if new:
            self._run_exporter("export", given=json.dumps(new))

    def export_failure(self, call: Call) -> str | None:
        """Why Paddle could not export the call, or run what it had exported."""
        return json.loads((self.folder(call) / "call.json").read_text())["failure"]
