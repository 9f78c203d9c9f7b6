"""A page's way through the networks."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import ThreadPool
from . import _geometry
from ._detector import Detector
from ._geometry import Box
from ._lines import Classifier, Recogniser
from ._pages import Picture, Source, pages_of
from ._settings import PathLike

T = TypeVar("T")

LEAST_SCORE = 0.5  # A line that scores less is most often not text.
SURE_SCORE = 0.9  # A line that scores this is the right way up.


@dataclass(frozen=True)
class Line:
    """One line of text. `box` is four corners (x, y), clockwise from the top left, and `page` counts from 1."""

    text: str
    score: float
    box: tuple[tuple[int, int], ...]
    page: int = 1


@functools.cache
def _callers(threads: int, process: int) -> ThreadPoolExecutor:
    """The threads that feed the networks. For each process, since a forked child has none of its parent's."""
    return ThreadPoolExecutor(threads, "tirc.ocr")


class Reader:
    """Reads pictures and PDFs with a PP-OCR detector and recogniser. It is safe from any number of threads.

    `cls` is a line-orientation model. `letters` is the recogniser's dictionary file, and `height` its line height,
    where its folder does not give them. By default `threads` is all the CPUs that the process is allowed.
    `precision` lets the networks' products use "int16" or "int8".
    """

    def __init__(
        self,
        det: PathLike,
        rec: PathLike,
        cls: PathLike | None = None,
        letters: PathLike | None = None,
        threads: int | None = None,
        precision: str = "float32",
        *,
        height: int | None = None,
    ) -> None:
        # A page has all of the pool. Its lines have a thread each, until the last ones take up those left idle.
        pool = ThreadPool(threads)
        self._threads = pool.threads
        self._recogniser = Recogniser(rec, letters, height, threads=pool, precision=precision)
        self._detector = Detector(det, threads=pool, precision=precision)
        self._classifier = None if cls is None else Classifier(cls, threads=pool, precision=precision)

    def read(self, source: Source) -> list[Line]:
        """The lines of a picture or a PDF, given its path, or of an RGB array, in reading order."""
        return [line for page, picture in enumerate(pages_of(source), 1) for line in self._read_page(picture, page)]

    def _read_page(self, picture: Picture, page: int) -> list[Line]:
        (boxes,) = self._map(self._detector.find, [picture])
        # Longest first, so that the threads finish together.
        boxes.sort(key=lambda box: -max(_geometry.sides(box)) / max(1, min(_geometry.sides(box))))
        readings = self._map(functools.partial(self._read_line, picture), boxes)
        found = [
            (Line(text, score, tuple((x, y) for x, y in box.astype(int).tolist()), page), as_read)
            for box, (text, score, as_read) in zip(boxes, readings, strict=True)
            if score >= LEAST_SCORE and text.strip()
        ]
        return [found[index][0] for index in _geometry.reading_order([as_read for _, as_read in found])]

    def _read_line(self, picture: Picture, box: Box) -> tuple[str, float, Box]:
        """Also gives the box from the text's own top left."""
        box = _geometry.along_the_line(box)
        line = _geometry.cut_out(picture, box)
        if self._classifier is None:
            return *self._recogniser.read(line), box
        # A wrong turn would lose the line, so the classifier only says which way to try first.
        ways = [(line, box), (np.ascontiguousarray(line[::-1, ::-1]), np.roll(box, 2, axis=0))]
        readings = []
        for pixels, corners in ways[::-1] if self._classifier.is_upside_down(line) else ways:
            readings.append((*self._recogniser.read(pixels), corners))
            if readings[-1][1] >= SURE_SCORE:
                break
        return max(readings, key=lambda reading: reading[1])

    def _map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        if self._threads == 1:
            return list(map(function, items))
        return list(_callers(self._threads, os.getpid()).map(function, items))
