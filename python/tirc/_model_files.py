"""The files of a model that is compiled some time after it was named."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import _native
from ._native import Error


class ModelFiles:
    """Paddle reads a model at once, so a script may delete or replace its files before the first run."""

    def __init__(self, program: str, params: str, buffers: tuple[bytes, bytes] | None) -> None:
        self._path = ""  # Where the importer can read the model as it lies.
        self._stamps: dict[str, tuple[int, ...] | None] = {}
        if buffers is None and not program:
            raise Error("the Config names no model. Pass it a program file and a weights file.")
        if buffers is None and params in ("", os.path.splitext(program)[0] + ".pdiparams"):
            self._path = program = os.path.abspath(program)
            self._stamps = {file: _stamp(file) for file in map(os.fsdecode, _native.model_files(os.fsencode(program)))}
            folder = os.path.dirname(next(iter(self._stamps)))
            self._copies = {os.path.relpath(file, folder): _read(file) for file in self._stamps}
        else:
            # The importer finds weights by their name, so it gets a copy under the usual ones.
            text, weights = buffers or (_read(program), _read(params))
            is_json = text.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            self._copies = {"inference.json" if is_json else "inference.pdmodel": text, "inference.pdiparams": weights}

    @contextmanager
    def on_disk(self) -> Iterator[str | Path]:
        if self._path and all(_stamp(file) == stamp for file, stamp in self._stamps.items()):
            yield self._path
            return
        if not self._copies:
            raise Error(f"{self._path} has moved or changed, and this input needs it again. Create a new predictor.")
        with tempfile.TemporaryDirectory() as folder:
            for name, data in self._copies.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            yield Path(folder, next(iter(self._copies)))

    def drop_spare_copies(self) -> None:
        if self._path:
            self._copies = {}


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}. Check the path.") from None
