"""Names as pictures, in any script that a font on this machine has."""

from functools import lru_cache
from importlib.util import find_spec
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from followspot.geometry import Pixels

_MAX_CHARACTERS = 40


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"


@lru_cache(maxsize=1024)
def label_ink(text: str, height: int) -> Pixels:
    """The text's opacity, on a tag of that height with a margin at each side."""
    runs = [
        (ImageFont.truetype(path, round(height * 0.7)), "".join(characters))
        for path, characters in groupby(shortened(text), key=font_for)
    ]
    lengths = [font.getlength(run) for font, run in runs]
    margin = height // 4
    tag = Image.new("L", (round(sum(lengths)) + 2 * margin, height))
    for (font, run), x in zip(runs, accumulate(lengths, initial=margin), strict=False):
        ImageDraw.Draw(tag).text((x, round(height * 0.75)), run, fill=255, font=font, anchor="ls")
    return np.asarray(tag)


@lru_cache(maxsize=4096)
def font_for(character: str) -> Path:
    """Matplotlib's DejaVu Sans, or else a font of the system that has the character."""
    # Found without importing Matplotlib, which would delay every run's first frame.
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    bundled = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    if character.isascii():
        return bundled

    from matplotlib import font_manager

    fonts = font_manager.fontManager.ttflist
    regular = {
        f.fname
        for f in fonts
        if (f.style, f.weight) == ("normal", 400) and "Last Resort" not in f.name
    }
    for path in (str(bundled), *sorted(regular)):
        if font_manager.get_font(path).get_char_index(ord(character)):
            return Path(path)
    return bundled
