"""What integer products change in the text that trained PP-OCR models read, and in the masks that they draw."""

import os
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from . import drawn_pages, tirc_runtime
from .pages import MODELS as TRAINED
from .pages import ROOT
from .peers import Run
from .precision import PRECISIONS
from .table import Table
from .tirc_cli import Tirc

LINES = 1000
STORED = Path(os.environ.get("TIRC_MODELS", Path.home() / ".cache/tirc-models"))
ASSETS = ROOT.parent / "shared/assets"
FONTS = ["DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "DejaVuSans-Bold", "DejaVuSerif-Italic", "DejaVuSansCondensed"]
LINE_FLAGS = ["--mean=127.5,127.5,127.5", "--std=127.5,127.5,127.5", "--top=1"]
PAGE_FLAGS = ["--mean=123.675,116.28,103.53", "--std=58.395,57.12,57.375"]
PAGE_SIDE, TEXT_SCORE = 960, 0.3


@dataclass
class Recogniser:
    folder: Path
    letters: str
    height: int


RECOGNISERS = [
    Recogniser(STORED / "ppocr_v2_rec_en", "en_dict.txt", 32),
    Recogniser(TRAINED / "ppocr_v3_rec", "ppocr_keys_v1.txt", 48),
    Recogniser(TRAINED / "ppocr_v4_rec", "ppocr_keys_v1.txt", 48),
]
DETECTORS = [STORED / "ppocr_v2_det", STORED / "ppocr_v3_det", TRAINED / "ppocr_v4_det"]


def drawn_lines() -> Iterator[tuple[Image.Image, str]]:
    """In turn: clean, small, blurred and noisy."""
    chance = random.Random(0)
    for number in range(LINES):
        kind = number % 4
        text = " ".join(chance.choices(drawn_pages.WORDS, k=chance.randint(2, 4))).capitalize()
        size = chance.randint(9, 13) if kind == 1 else chance.randint(20, 36)
        font = ImageFont.truetype(f"{drawn_pages.FONTS}/{chance.choice(FONTS)}.ttf", size)
        line = Image.new("L", (int(font.getlength(text)) + size, size * 3 // 2), chance.randint(200, 255))
        ImageDraw.Draw(line).text((size // 2, size // 6), text, chance.randint(0, 70), font)
        line = line.filter(ImageFilter.GaussianBlur(size * chance.uniform(0.04, 0.07) if kind == 2 else 0))
        noise = np.random.default_rng(number).normal(0, 35 if kind == 3 else 2, (line.height, line.width))
        yield Image.fromarray((np.asarray(line) + noise).clip(0, 255).astype(np.uint8)), text


def _load(tirc: Tirc, folder: Path, precision: str, height: int | str, flags: list[str]) -> Run:
    with TemporaryDirectory() as scratch:
        artifact = Path(scratch, "model.tirc")
        options = ["--target", tirc.target, "--precision", precision, f"--shape=x=1x3x{height}x?", "--pixels=x"]
        tirc.call("compile", folder, "-o", artifact, *options, *flags)
        return tirc_runtime.start(tirc.runtime, artifact, 1)


def _pixels(image: Image.Image, width: int, height: int) -> dict[str, np.ndarray]:
    return {"x": np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))[None]}


def _read(tirc: Tirc, model: Recogniser, precision: str, lines: list[Image.Image]) -> list[str]:
    """Spaces aside: the Chinese models often drop them."""
    run = _load(tirc, model.folder, precision, model.height, LINE_FLAGS)
    letters = ["", *(ASSETS / model.letters).read_text().splitlines(), " "]
    texts = []
    for line in lines:
        classes = run(_pixels(line, line.width * model.height // line.height, model.height))[1].ravel()
        texts.append("".join(letters[index] for index in classes[np.diff(classes, prepend=0) != 0]).replace(" ", ""))
    return texts


def _masks(tirc: Tirc, folder: Path, precision: str, pages: list[Image.Image]) -> np.ndarray:
    run = _load(tirc, folder, precision, "?", PAGE_FLAGS)
    sizes = [[side * PAGE_SIDE // max(page.size) // 32 * 32 for side in page.size] for page in pages]
    scores = (run(_pixels(page, *size))[0].ravel() for page, size in zip(pages, sizes, strict=True))
    return np.concatenate([page > TEXT_SCORE for page in scores])


def run_precision_accuracy(tirc: Tirc) -> None:
    if not TRAINED.exists():
        raise ValueError("the trained models are missing: run scripts/check-clients ocr3")
    subprocess.run([ROOT / "scripts/setup", "fonts-dejavu-core", "fonts-dejavu-extra"], check=True)
    lines, truth = [], []
    for line, text in drawn_lines():
        lines.append(line)
        truth.append(text.replace(" ", ""))
    narrow = PRECISIONS[1:]
    layout = Table(
        "Recogniser", *(f"Right, {name}" for name in PRECISIONS), *(f"As float32, {name}" for name in narrow)
    )
    print(layout.head())
    for model in RECOGNISERS:
        texts = np.array([_read(tirc, model, precision, lines) for precision in PRECISIONS])
        counts = [*(texts == np.array(truth)).sum(axis=1), *(texts[1:] == texts[0]).sum(axis=1)]
        print(layout.line(model.folder.name, *counts), flush=True)

    pages = [drawn_pages.draw(style, seed)[0] for seed, style in enumerate(drawn_pages.STYLES.values())]
    layout = Table("Detector", *(f"Overlap, {name}" for name in narrow))
    print("", layout.head(), sep="\n")
    for folder in DETECTORS:
        wanted, *masks = (_masks(tirc, folder, precision, pages) for precision in PRECISIONS)
        overlaps = [(mask & wanted).sum() / (mask | wanted).sum() for mask in masks]
        print(layout.line(folder.name, *(f"{overlap:.4f}" for overlap in overlaps)), flush=True)
