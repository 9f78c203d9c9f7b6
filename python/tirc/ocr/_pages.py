"""Files and arrays, as the pages that a person would see: RGB, upright and opaque."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from .. import Error

Picture = NDArray[np.uint8]  # [height, width, 3]
Source = str | os.PathLike[str] | NDArray[Any] | Image.Image

PDF_DOTS_PER_INCH = 200
LONGEST_PDF_SIDE = 6000
LIGHTEST_INK = 180  # Paler marks do not show on white.

# PDFium takes one call at a time, even for different documents. The collector may close one inside any call.
_pdfium_lock = threading.RLock()
os.register_at_fork(
    before=_pdfium_lock.acquire, after_in_parent=_pdfium_lock.release, after_in_child=_pdfium_lock.release
)


def pages_of(source: Source) -> Iterator[Picture]:
    """Decodes each page only when it is asked for."""
    if isinstance(source, np.ndarray):
        yield _from_array(source)
    elif isinstance(source, Image.Image):
        yield _from_image(ImageOps.exif_transpose(source))
    elif isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        try:
            yield from _pdf_pages(path) if path.lower().endswith(".pdf") else _picture_pages(path)
        except UnidentifiedImageError:
            raise Error(f"cannot read {path}: it is not a picture. A PDF's name must end in .pdf.") from None
        except Exception as error:  # The decoders raise errors of many classes for a damaged file.
            raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    else:
        raise Error(f"cannot read a {type(source).__name__}. Give a path or an RGB array.")


def _picture_pages(path: str) -> Iterator[Picture]:
    # Given a name, Pillow maps the file, and then scrambles a TIFF that is stored on its side.
    with open(path, "rb") as file, Image.open(file) as image:
        # The frames of other formats are thumbnails or animation.
        for frame in range(getattr(image, "n_frames", 1) if image.format == "TIFF" else 1):
            image.seek(frame)
            ImageOps.exif_transpose(image, in_place=True)
            yield _from_image(image)


def _pdf_pages(path: str) -> Iterator[Picture]:
    import pypdfium2  # Slow to load.

    with open(path, "rb") as file:
        with _pdfium_lock:
            document = pypdfium2.PdfDocument(file)
            document.init_forms()
            page_count = len(document)
        try:
            for index in range(page_count):
                with _pdfium_lock, closing(document[index]) as page:
                    scale = min(PDF_DOTS_PER_INCH / 72, LONGEST_PDF_SIDE / max(page.get_size()))
                    with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                        picture = bitmap.to_numpy()[..., :3].copy()
                yield picture
        finally:
            with _pdfium_lock:
                document.close()


def _from_array(array: NDArray[Any]) -> Picture:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.dtype.name not in ("uint8", "uint16") or array.ndim not in (2, 3) or channels > 4 or array.size == 0:
        raise Error(f"cannot read an array of {array.dtype} and shape {array.shape}. Give uint8 [height, width, 3].")
    if array.dtype.name == "uint16":
        array = (array >> 8).astype(np.uint8)
    if channels == 3:
        return np.ascontiguousarray(array)
    return _from_image(Image.fromarray(array.reshape(array.shape[:2]) if channels == 1 else array))


def _from_image(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to 8 bits, and not scale it.
        return _from_array(np.asarray(image).astype(np.uint16))
    if image.has_transparency_data:
        image = _opaque(image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _opaque(image: Image.Image) -> Image.Image:
    """On white paper, or on black if the ink is too light for that."""
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if np.asarray(on_white.convert("L")).min() <= LIGHTEST_INK:
        return on_white
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
