"""The pictures and tables that a notebook shows."""

import base64
import html
import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from followspot.geometry import Pixels
from followspot.masks import Mask

MAX_ROWS = 20
_SHOWN_SIDE = 420  # pixels
_GROUND = 40  # the grey that stands in for a frame


def drawn(
    masks: Iterable[tuple[Mask, str]], size: tuple[int, int], rgb: Pixels | None = None
) -> Image.Image:
    """Each mask and its box in its colour, over a frame or a plain ground."""
    image = Image.new("RGB", size, (_GROUND,) * 3) if rgb is None else Image.fromarray(rgb).copy()
    for mask, colour in masks:
        opacity = Image.fromarray(mask.crop * np.uint8(255 if rgb is None else 100))
        image.paste(ImageColor.getrgb(colour), (mask.x, mask.y), opacity)
        corners = mask.x, mask.y, mask.box.right - 1, mask.box.bottom - 1
        ImageDraw.Draw(image).rectangle(corners, outline=colour, width=max(size) // 500 + 1)
    return image


def picture_html(image: Image.Image) -> str:
    small, data = image.copy(), io.BytesIO()
    small.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
    small.save(data, "JPEG", quality=85)
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img style="display:inline" alt="" src="data:image/jpeg;base64,{encoded}"> '


def table_html(
    caption: str, columns: Sequence[str], rows: Sequence[tuple[str, Sequence[object]]]
) -> str:
    """Each row has its object's colour and its cells."""

    def cells(tag: str, values: Sequence[object]) -> str:
        return "".join(f"<{tag}>{html.escape(_text(value))}</{tag}>" for value in values)

    lines = [
        f'<tr><td style="background:{html.escape(colour)}"></td>{cells("td", values)}</tr>'
        for colour, values in rows[:MAX_ROWS]
    ]
    more = f"<p>and {len(rows) - MAX_ROWS} more</p>" if len(rows) > MAX_ROWS else ""
    head = f"{cells('p', [caption])}<table><tr>{cells('th', ['', *columns])}</tr>"
    return f"{head}{''.join(lines)}</table>{more}"


def _text(value: object) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
