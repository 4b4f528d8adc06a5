"""The strokes that the book's drawings are made of. figures.css gives them the page's colours."""

import base64
import html
import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from skipnb.views.saving import Panel

WIDE = 760  # a drawing of this width takes a row of its figure to itself
_LETTER = 7.5  # about the width of one, in a wide font; text that would overflow is squeezed


@dataclass(frozen=True)
class Diagram(Panel):
    title: str
    svg: str

    def to_panel(self) -> dict[str, Any]:
        return {"title": self.title, "svg": self.svg}


def drawing(title: str, parts: Iterable[str], width: int, height: float) -> Diagram:
    wide = ' class="skipnb-wide"' if width >= WIDE else ""
    return Diagram(
        title,
        f'<svg viewBox="0 0 {width} {height}" width="{width}"{wide} role="img" '
        f'aria-label="{html.escape(title)}">{"".join(parts)}</svg>',
    )


def circle(x: float, y: float, sign: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="11" stroke="currentColor"/>{text(x, y, sign)}'


def wire(path: str, colour: str = "currentColor", width: float = 1.2) -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def arrow(x: float, y: float, turn: int, colour: str = "currentColor") -> str:
    """An arrowhead with its tip at (x, y), pointing down before it is turned clockwise."""
    place = f"translate({x} {y}) rotate({turn})"
    return f'<path d="M0 0L-5 -9H5Z" fill="{colour}" transform="{place}"/>'


def text(
    x: float,
    y: float,
    words: str,
    *,
    italic: bool = False,
    small: bool = False,
    room: float = math.inf,
) -> str:
    style = ' font-style="italic"' * italic + ' style="font-size:12px"' * small
    if _LETTER * len(words) > room:
        style += f' textLength="{room}" lengthAdjust="spacingAndGlyphs"'
    return f'<text x="{x}" y="{y}"{style}>{html.escape(words)}</text>'


def png_address(image: Any) -> str:
    """Of pixels from 0 to 1, (1 or 3, H, W)."""
    pixels = (255 * np.asarray(image).clip(0, 1)).round().astype(np.uint8)
    picture = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    picture.save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
