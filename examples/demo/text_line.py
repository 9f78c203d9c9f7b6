"""What goes into the demo's recogniser, and what its answer means."""

from itertools import groupby

import numpy as np
from PIL import Image

ALPHABET = " ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
HEIGHT = 24


def to_input(picture: Image.Image) -> np.ndarray:
    """Scale a picture of one dark line on light paper to [1, 1, HEIGHT, width], with paper 0 and ink 1."""
    width = max(1, round(picture.width * HEIGHT / picture.height))
    grey = picture.convert("L").resize((width, HEIGHT), Image.Resampling.BILINEAR)
    return (1 - np.asarray(grey, np.float32) / 255)[None, None]


def decode(scores: np.ndarray) -> str:
    """Greedy CTC over [steps, classes]: merge repeats, then drop the blanks (class 0)."""
    return "".join(ALPHABET[best - 1] for best, _ in groupby(scores.argmax(axis=1)) if best).strip()
