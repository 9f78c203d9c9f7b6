#!/usr/bin/env python3
"""Print the lines of text in a picture, using a PP-OCR detector and recogniser. Needs tirc[ocr]."""

import argparse
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps
from tirc import Error
from tirc.ocr import Reader


def add_reader_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--det", type=Path, required=True, metavar="DIR", help="the detector's folder")
    parser.add_argument("--rec", type=Path, required=True, metavar="DIR", help="the recogniser's folder")
    parser.add_argument("--dict", type=Path, metavar="FILE", help="its letters (default: from its inference.yml)")
    parser.add_argument("--height", type=int, help="its line height (default: the model's own)")
    parser.add_argument("--threads", type=int, default=1, help="for each picture (default: 1)")


def make_reader(options: argparse.Namespace) -> Reader:
    return Reader(options.det, options.rec, letters=options.dict, threads=options.threads, height=options.height)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    add_reader_options(parser)
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="save the picture with the lines' boxes")
    options = parser.parse_args()
    try:
        lines = make_reader(options).read(options.picture)
        for line in lines:
            print(line.text)
        if options.draw:
            picture = ImageOps.exif_transpose(Image.open(options.picture)).convert("RGB")
            for line in lines:
                ImageDraw.Draw(picture).polygon(line.box, outline="red", width=2)
            picture.save(options.draw)
    except (Error, OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
