"""Reads pages with PP-OCR models. Needs `pip install tirc[ocr]`."""

try:
    from ._reader import Line, Reader
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"tirc.ocr needs the module {error.name}. Install it with: pip install 'tirc[ocr]'", name=error.name
    ) from None

__all__ = ["Line", "Reader"]
