#!/usr/bin/env python3
"""Print the lines of text in a picture, using a PP-OCR detector and recogniser. Needs Pillow.

Only its import of `inference` knows about tirc: with Paddle's module there, it runs on Paddle.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tirc.inference as inference
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

Array = NDArray[Any]

LONGEST_SIDE = 960  # Of the detector's input.
TEXT_PIXEL_SCORE = 0.3
LEAST_BOX_SCORE = 0.6
LEAST_LINE_SCORE = 0.5
UNSHRINK_RATIO = 1.5  # The detector marks a line's shrunken core.
LINE_HEIGHTS = (32, 48)  # What recognisers are trained on: up to PP-OCRv2, and since.
LEAST_LINE_WIDTH = 320


@dataclass
class Line:
    text: str
    score: float
    box: Array  # Four corners (x, y), clockwise from the top left.


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        program = folder / "inference.json"
        program = program if program.exists() else folder / "inference.pdmodel"
        config = inference.Config(str(program), str(folder / "inference.pdiparams"))
        config.disable_gpu()
        config.disable_mkldnn()
        config.disable_glog_info()
        config.set_cpu_math_library_num_threads(threads)
        self.predictor = inference.create_predictor(config)

    def __call__(self, pixels: Array) -> Array:
        """Run on one [height, width, channels] picture."""
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
        self.predictor.get_input_handle(self.predictor.get_input_names()[0]).copy_from_cpu(batch)
        self.predictor.run()
        return self.predictor.get_output_handle(self.predictor.get_output_names()[0]).copy_to_cpu()[0]


def blue_green_red(picture: Image.Image, size: tuple[int, int]) -> Array:
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))[..., ::-1] / 255


def regions(mask: Array) -> Iterator[Array]:
    """The (x, y) of the pixels of each connected region, found by joining the rows' runs."""
    edges = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))
    rows, starts, ends = edges[::2, 0], edges[::2, 1], edges[1::2, 1]
    unseen = np.ones(len(rows), bool)
    while unseen.any():
        runs = [int(unseen.argmax())]
        unseen[runs] = False
        for run in runs:
            low, high = np.searchsorted(rows, [rows[run] - 1, rows[run] + 2])
            near = slice(low, high)
            touching = low + np.flatnonzero(unseen[near] & (starts[near] <= ends[run]) & (ends[near] >= starts[run]))
            unseen[touching] = False
            runs.extend(touching)
        xs = np.concatenate([np.arange(starts[run], ends[run]) for run in runs])
        yield np.stack([xs, np.repeat(rows[runs], (ends - starts)[runs])], axis=1)


def box_around(points: Array) -> Array:
    """The smallest rectangle, tilted by up to 45 degrees, grown to undo the detector's shrinking."""
    angles = np.radians(sorted(range(-45, 46), key=abs))
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
    along = axes @ (points.T + 0.5)
    lows, highs = along.min(axis=2) - 0.5, along.max(axis=2) + 0.5
    best = (highs - lows).prod(axis=1).argmin()
    size = highs[best] - lows[best]
    margin = UNSHRINK_RATIO * size.prod() / (2 * size.sum())
    (left, top), (right, bottom) = lows[best] - margin, highs[best] + margin
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) @ axes[best]


def cut_out(picture: Image.Image, box: Array) -> Image.Image:
    width, height = (max(1, round(float(np.linalg.norm(box[0] - box[corner])))) for corner in (1, 3))
    corners = box[[0, 3, 2, 1]].ravel().tolist()
    crop = picture.transform((width, height), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
    return crop.transpose(Image.Transpose.ROTATE_90) if height >= 1.5 * width else crop


class Reader:
    def __init__(self, options: argparse.Namespace) -> None:
        self.letters = ["", *options.dict.read_text(encoding="utf-8").splitlines(), " "]
        self.heights = [options.height] if options.height else LINE_HEIGHTS
        self.detector = Network(options.det, options.threads)
        self.recogniser = Network(options.rec, options.threads)

    def read(self, picture: Image.Image) -> list[Line]:
        """The lines, from top to bottom."""
        boxes = sorted(self.find_boxes(picture), key=lambda box: tuple(box.mean(axis=0)[::-1]))
        crops = [cut_out(picture, box) for box in boxes]
        readings = [[self.recognise(crop, height) for crop in crops] for height in self.heights]
        surest = max(readings, key=lambda reading: sum(score for _, score in reading))
        lines = [Line(text, score, box) for (text, score), box in zip(surest, boxes, strict=True)]
        return [line for line in lines if line.score >= LEAST_LINE_SCORE]

    def find_boxes(self, picture: Image.Image) -> Iterator[Array]:
        scale = min(1, LONGEST_SIDE / max(picture.size))
        width, height = (max(32, round(side * scale / 32) * 32) for side in picture.size)
        pixels = (blue_green_red(picture, (width, height)) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        scores = self.detector(pixels)[0]
        for points in regions(scores > TEXT_PIXEL_SCORE):
            if np.ptp(points, axis=0).min() >= 3 and scores[points[:, 1], points[:, 0]].mean() >= LEAST_BOX_SCORE:
                yield box_around(points) * [picture.width / width, picture.height / height]

    def recognise(self, crop: Image.Image, height: int) -> tuple[str, float]:
        width = max(1, round(crop.width * height / crop.height))
        pixels = blue_green_red(crop, (width, height)) * 2 - 1
        scores = self.recogniser(np.pad(pixels, [(0, 0), (0, max(0, LEAST_LINE_WIDTH - width)), (0, 0)]))
        if scores.shape[1] > len(self.letters):
            raise ValueError(f"the recogniser has {scores.shape[1]} classes, too many for this --dict")
        # CTC: class 0 is a gap, and a class that repeats without one is a single letter.
        best = scores.argmax(axis=1)
        kept = (best != 0) & (np.diff(best, prepend=0) != 0)
        text = "".join(self.letters[index] for index in best[kept])
        return text, float(scores.max(axis=1)[kept].mean()) if text else 0.0


def open_picture(source: Any) -> Image.Image:
    with Image.open(source) as picture:
        return ImageOps.exif_transpose(picture).convert("RGB")


def add_reader_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--det", type=Path, required=True, metavar="DIR", help="the detector's folder")
    parser.add_argument("--rec", type=Path, required=True, metavar="DIR", help="the recogniser's folder")
    parser.add_argument("--dict", type=Path, required=True, metavar="FILE", help="the recogniser's letters")
    parser.add_argument("--height", type=int, help="the recogniser's line height (default: the surer of 32 and 48)")
    parser.add_argument("--threads", type=int, default=1, help="for each model (default: 1)")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    add_reader_options(parser)
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="save the picture with the lines' boxes")
    options = parser.parse_args()
    try:
        picture = open_picture(options.picture)
        lines = Reader(options).read(picture)
        for line in lines:
            print(line.text)
            ImageDraw.Draw(picture).polygon(line.box.ravel().tolist(), outline="red", width=2)
        if options.draw:
            picture.save(options.draw)
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
