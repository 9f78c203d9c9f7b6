"""Boxes around lines of text, as PaddleOCR makes them: four corners (x, y), clockwise from the top left."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import pyclipper
from numpy.typing import NDArray

from ._pages import Picture

Box = NDArray[np.float32]

UPRIGHT_RATIO = 1.5  # A box this much taller than wide holds a line that runs down the page.


def box_around(points: NDArray[Any]) -> tuple[Box, float]:
    """The smallest rectangle, at any angle, and its shorter side."""
    rectangle = cv2.minAreaRect(points)
    corners = sorted(cv2.boxPoints(rectangle).tolist())
    (top_left, bottom_left), (top_right, bottom_right) = (
        sorted(side, key=lambda corner: corner[1]) for side in (corners[:2], corners[2:])
    )
    return np.array([top_left, top_right, bottom_right, bottom_left], np.float32), min(rectangle[1])


def mean_inside(values: NDArray[Any], outline: NDArray[Any]) -> float:
    last = np.array(values.shape[::-1]) - 1
    left, top = start = np.floor(outline.min(axis=0)).clip(0, last).astype(int)
    right, bottom = np.ceil(outline.max(axis=0)).clip(0, last).astype(int)
    part = values[top : bottom + 1, left : right + 1]
    mask = np.zeros(part.shape, np.uint8)
    cv2.fillPoly(mask, [(outline - start).astype(np.int32)], (1,))
    return cv2.mean(part, mask)[0]


def grown(box: Box, ratio: float) -> tuple[Box, float]:
    """The detector marks a line's shrunken core. This is the whole line, with its shorter side."""
    offset = pyclipper.PyclipperOffset()
    offset.AddPath(box.astype(int).tolist(), pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
    outlines = offset.Execute(cv2.contourArea(box) * ratio / cv2.arcLength(box, True))
    return box_around(np.array(outlines[0], np.int32)) if outlines else (box, 0)


def sides(box: Box) -> tuple[float, float]:
    """The width and the height."""
    top, right, bottom, left = np.linalg.norm(box - np.roll(box, -1, axis=0), axis=1).tolist()
    return max(top, bottom), max(left, right)


def along_the_line(box: Box) -> Box:
    """A rectangle whose first edge is the top of the text, unless that is upside down."""
    box, _ = box_around(box)
    width, height = sides(box)
    return np.roll(box, -1, axis=0) if int(height) >= UPRIGHT_RATIO * int(width) else box


def cut_out(picture: Picture, box: Box) -> Picture:
    width, height = (max(1, int(side)) for side in sides(box))
    # OpenCV warps only pictures of under 32,767 pixels a side, so it gets the part that matters.
    left, top = start = np.floor(box.min(axis=0) - 2).clip(0, np.array(picture.shape[1::-1]) - 1).astype(int)
    right, bottom = np.ceil(box.max(axis=0) + 3).astype(int)
    steps = np.stack([(box[1] - box[0]) / width, (box[3] - box[0]) / height, box[0] - start], axis=1)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    part = picture[top:bottom, left:right]
    return np.asarray(cv2.warpAffine(part, steps, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE))


def reading_order(boxes: Sequence[Box]) -> list[int]:
    """Row by row, and along each row, however the page is turned. Each box starts at its text's top left."""
    if not boxes:
        return []
    corners = np.array(boxes) @ [1, 1j]
    runs = corners[:, 1] - corners[:, 0]
    quarters = np.round(np.angle(runs) / (np.pi / 2)).astype(int) % 4
    direction = runs[quarters == np.bincount(quarters, abs(runs)).argmax()].sum()
    corners = corners * np.exp(-1j * np.angle(direction))
    centres = corners.mean(axis=1)
    heights = np.minimum(abs(corners[:, 3] - corners[:, 0]), abs(runs))

    rows: list[list[int]] = []
    for index in np.argsort(centres.imag, kind="stable").tolist():
        first = rows[-1][0] if rows else index
        if rows and centres[index].imag - centres[first].imag < min(heights[index], heights[first]) / 2:
            rows[-1].append(index)
        else:
            rows.append([index])
    return [index for row in rows for index in sorted(row, key=lambda index: centres[index].real)]
