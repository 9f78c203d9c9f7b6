"""Seeded imitations of scans and photographs of text, each with the lines that it shows."""

import io
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

FONTS = "/usr/share/fonts/truetype/dejavu"
VOCABULARY = """meeting minutes were approved by the board on Monday after a short debate about budget staff travel and
office rent each member will submit three proposals before 15 March with costs up to 7,400 euros per quarter freight
bridge harbour weather museum ticket Lisbon Oslo No. 382 balance 96.25 keep dry handle with care expires 2031"""
WORDS = VOCABULARY.split()


@dataclass(frozen=True)
class Style:
    size: tuple[int, int]
    font: str
    letter_height: int
    rows: int
    columns: int = 1
    pitch: float = 1.5  # From one row to the next, in letter heights.
    width: float = 0.85  # The part of the paper that text may fill.
    turn: float = 0  # Degrees.
    blur: float = 0.5
    noise: float = 3
    is_photograph: bool = False  # In perspective, and unevenly lit.
    is_fax: bool = False
    is_dark: bool = False


STYLES = {
    "letter": Style((1240, 1754), "DejaVuSerif", 24, 14, turn=0.6),
    "small print": Style((2480, 3508), "DejaVuSans", 24, 14, pitch=1.3, width=0.35, turn=-0.3),
    "tight rows": Style((1654, 2339), "DejaVuSerifCondensed", 20, 16, pitch=1.15, width=0.4, turn=0.4),
    "italics": Style((1654, 1169), "DejaVuSerif-Italic", 26, 14, pitch=1.25, width=0.5, turn=-1, blur=0.9, noise=10),
    "skewed scan": Style((1400, 1000), "DejaVuSans", 26, 14, width=0.7, turn=4),
    "table": Style((1654, 1169), "DejaVuSansCondensed", 26, 8, columns=4, pitch=2.2, turn=0.2),
    "fax": Style((1728, 1100), "DejaVuSansMono", 24, 12, width=0.6, turn=-0.8, noise=25, is_fax=True),
    "upside down": Style((1240, 900), "DejaVuSerif", 26, 10, width=0.6, turn=180.5),
    "screenshot": Style((800, 450), "DejaVuSans", 13, 12, width=0.6, blur=0, noise=0, is_dark=True),
    "photographed page": Style((3000, 2250), "DejaVuSerif", 52, 14, width=0.7, turn=-3, blur=1.8, is_photograph=True),
    "receipt": Style((900, 1600), "DejaVuSansMono", 30, 16, width=0.7, turn=2, blur=1.2, noise=8, is_photograph=True),
    "sign": Style((1600, 1200), "DejaVuSans-Bold", 110, 4, width=0.8, turn=8, blur=2.5, noise=8, is_photograph=True),
}


def _typeset(style: Style, chance: random.Random) -> tuple[Image.Image, list[str]]:
    page = Image.new("L", style.size, 248)
    font = ImageFont.truetype(f"{FONTS}/{style.font}.ttf", style.letter_height)
    column_width, pitch = page.width * style.width / style.columns, style.letter_height * style.pitch
    left, top = page.width * (1 - style.width) / 2, (page.height - style.rows * pitch) / 2
    lines = []
    for row, column in np.ndindex(style.rows, style.columns):
        text, room = chance.choice(WORDS).capitalize(), column_width * chance.uniform(0.5, 1) / min(style.columns, 1.6)
        while font.getlength(longer := f"{text} {chance.choice(WORDS)}") < room:
            text = longer
        ImageDraw.Draw(page).text((left + column * column_width, top + row * pitch), text, 30, font)
        lines.append(text)
    return page, lines


def draw(style: Style, seed: int) -> tuple[Image.Image, list[str]]:
    page, lines = _typeset(style, random.Random(seed))
    page = page.rotate(style.turn, Image.Resampling.BICUBIC, fillcolor=248)
    light = np.ones((1, 1, 3), np.float32)
    if style.is_photograph:
        slant = (1.1, 0.05, -0.06 * page.width, 0.02, 1.12, -0.05 * page.height, 0.05 / page.width, 0.1 / page.height)
        page = page.transform(page.size, Image.Transform.PERSPECTIVE, slant, Image.Resampling.BICUBIC, fillcolor=90)
        light = np.outer(np.linspace(0.95, 0.55, page.width), [1, 0.93, 0.8]).astype(np.float32)[None]
    page = page.filter(ImageFilter.GaussianBlur(style.blur))
    noise = np.random.default_rng(seed).standard_normal((page.height, page.width, 1), np.float32) * style.noise
    pixels = np.asarray(ImageOps.invert(page) if style.is_dark else page)[..., None] * light + noise
    if style.is_fax:
        pixels = 255 * (pixels > 150)
    saved = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(saved, "JPEG", quality=80)
    return Image.open(saved), lines


def of_many_sizes(count: int) -> Iterator[Image.Image]:
    """Pages with a few lines each, so that they are quick to read."""
    chance = random.Random(0)
    for _ in range(count):
        size = chance.randint(300, 2000), chance.randint(300, 2400)
        yield _typeset(Style(size, "DejaVuSans", chance.randint(20, 48), 3, width=chance.uniform(0.3, 0.9)), chance)[0]
