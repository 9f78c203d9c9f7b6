"""Print the text of pictures, PDFs and folders of them. An unreadable file is reported, and the rest go on."""

import argparse
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import cv2
from PIL import Image, ImageDraw
from tqdm import tqdm

from .. import Error
from ._pages import Picture, pages_of
from ._reader import Line, Reader

SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pdf", ".pgm", ".png", ".pnm", ".ppm"}
SUFFIXES |= {".tif", ".tiff", ".webp"}
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tirc.ocr", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a picture, a PDF, or a folder to search for them")
    add("--det", required=True, metavar="DIR", help="the detector's folder")
    add("--rec", required=True, metavar="DIR", help="the recogniser's folder")
    add("--cls", metavar="DIR", help="a line-orientation model's folder, for text that may be upside down")
    add("--letters", "--dict", metavar="FILE", help="the dictionary, for a recogniser with no inference.yml")
    add("--threads", type=int, metavar="N", help="default: the CPUs allowed")
    add("--precision", default="float32", help="of the products: float32, int16 or int8")
    add("--json", action="store_true", help="print a line of JSON for each page")
    add("--draw", type=Path, metavar="DIR", help="save each page there, with the lines' boxes")
    return parser.parse_args()


def natural_order(name: str) -> list[object]:
    """Puts page2 before page10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.lower()))]


def files_in(path: Path, leave_out: Path | None) -> Iterator[Path]:
    """A folder that cannot be listed is given as it is, to be reported in its turn."""
    try:
        children = sorted(path.iterdir(), key=lambda child: (natural_order(child.name), child.name))
    except OSError:
        yield path
        return
    for child in children:
        if child.name.startswith("."):
            continue
        if not os.path.isdir(child):
            yield from [child] * (child.suffix.lower() in SUFFIXES)
        elif not child.is_symlink() and (leave_out is None or child.resolve() != leave_out.resolve()):
            yield from files_in(child, leave_out)


def show(text: str, to_errors: bool = False) -> None:
    """A file's name or a dictionary's letter must not start a line, or command the terminal."""
    stream = sys.stderr if to_errors else sys.stdout
    tqdm.write(CONTROL_CHARACTER.sub(lambda found: f"\\u{ord(found[0]):04x}", text), stream)
    stream.flush()


class Drawings:
    """Writes NAME.boxes.png for a first page, and NAME.N.boxes.png for page N."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._taken: set[str] = set()

    def save(self, path: Path, page: int, picture: Picture, lines: list[Line]) -> None:
        name = path.name if page == 1 else f"{path.name}.{page}"
        while name in self._taken:  # Folders may hold files of one name.
            name += "+"
        self._taken.add(name)
        image = Image.fromarray(picture)
        for line in lines:
            ImageDraw.Draw(image).line([*line.box, line.box[0]], "red", width=2)
        unfinished = self._folder / f".{os.getpid()}.png"
        try:
            image.save(unfinished, compress_level=1)
            unfinished.replace(self._folder / f"{name}.boxes.png")
        finally:
            unfinished.unlink(missing_ok=True)


def read_files(options: argparse.Namespace) -> bool:
    """Returns whether every file was read."""
    paths = [path for given in options.files for path in files_in(given, options.draw)]
    if not paths:
        raise Error(f"there are no pictures or PDFs in {', '.join(map(str, options.files))}.")
    reader = Reader(options.det, options.rec, options.cls, options.letters, options.threads, options.precision)
    if options.threads:
        cv2.setNumThreads(options.threads)
    drawings = Drawings(options.draw) if options.draw else None
    all_read = True
    for path in (progress := tqdm(paths, unit="file", leave=False, disable=None)):
        try:
            for page, picture in enumerate(pages_of(path), 1):
                progress.set_postfix_str(f"page {page}")
                lines = reader._read_page(picture, page)
                print_page(path, page, lines, options.json, is_alone=len(paths) == 1)
                if drawings:
                    drawings.save(path, page, picture, lines)
        except Error as error:
            all_read = False
            show(f"tirc.ocr: {error}", to_errors=True)
            if options.json:
                show(json.dumps({"path": str(path), "error": str(error)}, ensure_ascii=False))
    return all_read


def print_page(path: Path, page: int, lines: list[Line], as_json: bool, is_alone: bool) -> None:
    if as_json:
        found = [{key: value for key, value in asdict(line).items() if key != "page"} for line in lines]
        show(json.dumps({"path": str(path), "page": page, "lines": found}, ensure_ascii=False))
        return
    if page > 1 or not is_alone:
        show(f"==> {path}{f', page {page}' * (page > 1)} <==")
    for line in lines:
        show(line.text)


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return 0 if read_files(parse_options()) else 2
    except (Error, OSError) as error:
        show(f"tirc.ocr: {error}", to_errors=True)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
