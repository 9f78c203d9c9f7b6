"""What the Python tests share."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tirc

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "examples/demo/model"


class InFolder(unittest.TestCase):
    """Each class has a folder of its own, and a compile cache in it."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ["TIRC_CACHE_DIR"] = str(cls.folder / "cache")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def compile(self, text, **options):
        return tirc.compile(self.write("model.tir", "tir 1 function" + text), **options)

    def python(self, *arguments, path=()):
        """Runs Python in the folder, with `path` and this tirc on its search path."""
        search_path = os.pathsep.join(map(str, [*path, Path(tirc.__file__).parents[1]]))
        command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": search_path}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300)
