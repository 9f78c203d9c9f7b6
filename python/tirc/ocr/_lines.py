"""The networks that look at one line: which way up it is, and what it says."""

import math
import re
from typing import Any

import cv2
import numpy as np

from .. import Error
from ._pages import Picture
from ._settings import CENTRED, IMAGENET, PathLike, Settings, letters_of, one_of, sizes

WIDEST_LINE = 200  # In heights. Attention's memory grows with the square of the width.
WIDEST_SAMPLE = 6  # In heights.
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
LATIN_RUN_OR_LETTER = re.compile(r"[A-Za-z\d](?:[A-Za-z\d :*.,/%+-]*[A-Za-z\d%])?|.")


def _fitted(line: Picture, height: int, least_width: int, most_width: int) -> Picture:
    """Scaled to the height. Paddle pads with zeros after normalising, which is mid grey."""
    width = min(math.ceil(line.shape[1] * height / line.shape[0]), most_width)
    padded = np.full((height, max(width, least_width), 3), 128, np.uint8)
    padded[:, :width] = cv2.resize(line, (width, height))
    return padded


class Classifier:
    """PP-LCNet's text line orientation model, or the older direction classifier."""

    def __init__(self, path: PathLike, **options: Any) -> None:
        settings = Settings(path, "line-orientation model", output_rank=2)
        if settings.output.shape[1] != 2:
            raise Error(f"{path} has {settings.output.shape[1]} classes, and a line-orientation model has 2.")
        self._stretches = settings.has("ResizeImage") or settings.input.shape[2:] == (80, 160)
        if self._stretches:
            self._width, self._height = settings.get("ResizeImage", "size", sizes(2), [160, 80])
        else:
            _, self._height, self._width = settings.get("ClsResizeImg", "image_shape", sizes(3), [3, 48, 192])
        scaling, order = (IMAGENET, "RGB") if self._stretches else (CENTRED, "BGR")
        self._model = settings.compile((self._height, self._width), scaling, order, **options)

    def is_upside_down(self, line: Picture) -> bool:
        # Squeezed into the input, a long line has no letters left. So the network sees its middle.
        height, width = line.shape[:2]
        excess = max(0, width - WIDEST_SAMPLE * height) // 2
        line = line[:, excess : width - excess]
        if self._stretches:
            pixels = np.asarray(cv2.resize(line, (self._width, self._height)))
        else:
            pixels = _fitted(line, self._height, self._width, self._width)
        return bool(self._model.run([pixels[None]])[0].argmax())


class Recogniser:
    """A CTC network: it gives a class for each narrow slice of the line."""

    def __init__(self, path: PathLike, letters: PathLike | None, height: int | None, **options: Any) -> None:
        if height is not None and not (isinstance(height, int) and height > 0):
            raise Error(f"cannot read lines at a height of {height!r}. Give the one of training, such as 32 or 48.")
        settings = Settings(path, "recogniser", output_rank=3)
        settings.get("PostProcess", "name", one_of("CTCLabelDecode"), "")
        self._letters = letters_of(settings, letters)
        usual_shape = [3, settings.input.shape[2] or 48, 320]
        _, trained_height, self._least_width = settings.get("RecResizeImg", "image_shape", sizes(3), usual_shape)
        self._height = height or trained_height
        self._model = settings.compile((self._height, None), CENTRED, "BGR", top=1, **options)

    def read(self, line: Picture) -> tuple[str, float]:
        """The text, and the mean score of its letters."""
        pixels = _fitted(line, self._height, self._least_width, WIDEST_LINE * self._height)
        scores, classes = (output.ravel() for output in self._model.run([pixels[None]])[:2])
        # Class 0 is a gap, and a class that repeats without one is a single letter.
        kept = (classes != 0) & (np.diff(classes, prepend=0) != 0)
        text = "".join(self._letters[index] for index in classes[kept].tolist())
        return in_logical_order(text), float(scores[kept].mean()) if text else 0.0


def in_logical_order(text: str) -> str:
    """The network reads from the left, so Arabic and Hebrew come out backwards, but for their numbers and Latin."""
    return "".join(LATIN_RUN_OR_LETTER.findall(text)[::-1]) if RIGHT_TO_LEFT.search(text) else text
