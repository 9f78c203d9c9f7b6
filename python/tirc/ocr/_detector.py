"""Finds the lines of a page with a DB network, which scores each pixel."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from . import _geometry
from ._geometry import Box
from ._pages import Picture
from ._settings import IMAGENET, PathLike, Settings, one_of, size

STRIDE = 32  # The network's sizes are multiples of this.
LEAST_SCALE = 0.4  # Shrunk further, the ordinary print of a large scan gets loose boxes, or none.
MOST_PIXELS = 3000 * 2000  # The network works in about 40 bytes for each.
STRIP_HEIGHT = 100  # A picture this narrow may be text from edge to edge, which the network does not know.

# Sizes of the marks that the network makes, in its own pixels.
LEAST_CORE = 3  # A thinner one is noise.
CLEAR_CORE = 5.5  # A thinner one is text at the limit of what it can see.
LOST_LINE = 100  # Rejected marks of this length in all may be a line of small print.


@dataclass
class _Look:
    """What the network saw at one scale. The lengths are those of its marks, in all."""

    scale: float
    boxes: list[Box] = field(default_factory=list)
    boxed_length: float = 0
    thin_length: float = 0  # A part of `boxed_length`.
    rejected_length: float = 0

    @property
    def may_have_missed_text(self) -> bool:
        has_lost_a_line = self.rejected_length >= min(LOST_LINE, self.boxed_length / 20)
        return has_lost_a_line or self.thin_length > self.boxed_length / 3

    @property
    def worth(self) -> float:
        """The length of text found, in the picture's pixels. Thin marks count less: their boxes are loose."""
        return (self.boxed_length - self.thin_length / 4) / self.scale


class Detector:
    def __init__(self, path: PathLike, **options: Any) -> None:
        settings = Settings(path, "detector", output_rank=4)
        settings.get("PostProcess", "name", one_of("DBPostProcess"), "")
        settings.get("PostProcess", "box_type", one_of("quad"), "")
        limits_longer_side = settings.get("DetResizeForTest", "limit_type", str, "min") != "min"
        limit = settings.get("DetResizeForTest", "limit_side_len", size, 960) if limits_longer_side else 960
        self._side = settings.get("DetResizeForTest", "resize_long", size, limit)
        self._pixel_score = settings.get("PostProcess", "thresh", float, 0.3)
        self._box_score = settings.get("PostProcess", "box_thresh", float, 0.6)
        self._growth = settings.get("PostProcess", "unclip_ratio", float, 1.5)
        self._most_boxes = settings.get("PostProcess", "max_candidates", size, 1000)
        self._dilates = settings.get("PostProcess", "use_dilation", lambda text: text.lower() == "true", False)
        self._scores_outline = settings.get("PostProcess", "score_mode", one_of("fast", "slow"), "fast") == "slow"
        self._model = settings.compile((None, None), IMAGENET, "BGR", **options)

    def find(self, picture: Picture) -> list[Box]:
        size = np.array(picture.shape[1::-1])
        margin = int(size.min()) // 2 if size.min() < STRIP_HEIGHT else 0
        if margin:
            paper = np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0)
            picture = cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_CONSTANT, value=paper.tolist())
        return [(box - margin).round().clip(0, size).astype(np.float32) for box in self._best_look(picture).boxes]

    def _best_look(self, picture: Picture) -> _Look:
        """Ordinary print reads best and soonest at the model's own size. Only small print gets a closer look."""
        height, width = picture.shape[:2]
        largest_scale = math.sqrt(MOST_PIXELS / (height * width))
        scale = min(max(self._side / max(height, width), LEAST_SCALE), 1, largest_scale)
        looks = [self._look(picture, scale)]
        if looks[0].may_have_missed_text and scale < largest_scale:
            zoom = 1.5 if looks[0].boxed_length > looks[0].rejected_length else 2
            looks.append(self._look(picture, min(zoom * scale, largest_scale)))
        return max(looks, key=lambda look: look.worth)

    def _look(self, picture: Picture, scale: float) -> _Look:
        page_size = np.array(picture.shape[1::-1])
        width, height = (max(1, round(int(side * scale) / STRIDE)) * STRIDE for side in page_size)
        scores = self._model.run([cv2.resize(picture, (width, height))[None]])[0][0, 0]
        if width * height > self._side**2:
            self._model.release_memory()  # Or one unusual page would set the memory held for all the rest.
        mask = (scores > self._pixel_score).view(np.uint8)
        if self._dilates:
            mask = cv2.dilate(mask, np.ones((2, 2), np.uint8))
        look = _Look(scale)
        for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            core, thickness = _geometry.box_around(outline)
            length = max(_geometry.sides(core))
            box = self._box_of(core, outline, scores) if thickness >= LEAST_CORE else None
            if box is None:
                look.rejected_length += length
            elif len(look.boxes) < self._most_boxes:
                look.boxes.append(box * page_size / (width, height))
                look.boxed_length += length
                look.thin_length += length * (thickness < CLEAR_CORE)
        return look

    def _box_of(self, core: Box, outline: NDArray[Any], scores: NDArray[Any]) -> Box | None:
        if _geometry.mean_inside(scores, outline[:, 0] if self._scores_outline else core) < self._box_score:
            return None
        box, thickness = _geometry.grown(core, self._growth)
        return box if thickness >= LEAST_CORE + 2 else None
