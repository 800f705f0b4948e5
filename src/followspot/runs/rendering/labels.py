"""Names as pictures, in any script that a font on this machine has."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from followspot.geometry import Pixels

_MAX_CHARACTERS = 40


@lru_cache(maxsize=1024)
def label_ink(text: str, height: int) -> Pixels:
    """The text's opacity, on a tag of that height with a margin at each side."""
    if len(text) > _MAX_CHARACTERS:
        text = text[: _MAX_CHARACTERS - 1] + "…"
    font = ImageFont.truetype(font_for(text), round(height * 0.7))
    margin = height // 4
    tag = Image.new("L", (round(font.getlength(text)) + 2 * margin, height))
    ImageDraw.Draw(tag).text((margin, height / 2), text, fill=255, font=font, anchor="lm")
    return np.asarray(tag)


@lru_cache(maxsize=1024)
def font_for(text: str) -> Path:
    """Matplotlib's DejaVu Sans, or else the system font that has most of the characters."""
    # Found without importing Matplotlib, which would delay every run's first frame.
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    bundled = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    if text.isascii():
        return bundled

    from matplotlib import font_manager

    regular = (f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400))
    installed = sorted({font.fname for font in regular if "Last Resort" not in font.name})
    best, fewest = bundled, len(text) + 1
    for path in (bundled, *map(Path, installed)):
        font = font_manager.get_font(str(path))
        missing = sum(not font.get_char_index(ord(character)) for character in text)
        if missing < fewest:
            best, fewest = path, missing
        if not missing:
            break
    return best
