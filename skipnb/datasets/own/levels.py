"""The one form that every picture is brought to: small, with 16-bit levels from black to white."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skipnb.datasets.names import some
from skipnb.errors import SkipnbError

SIDE = 32  # no experiment of the book looks at more
WHITE = 65_535
Scale = tuple[float, float]  # the numbers that mean black and white


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray  # 1 or 3 channels × height × width, uint16
    label: str
    split: str | None  # "train" or "test", if the reader has said


class Found(NamedTuple):
    examples: list[Example]
    scales: dict[str, Scale]
    passed_over: list[str]
    notes: list[str]


class Span(NamedTuple):
    kind: str
    low: float
    high: float


def span_of(pixels: np.ndarray) -> Span:
    """Unsigned pixels of 8 or 16 bits span their whole type."""
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        return Span("byte", 0, 255) if pixels.dtype.itemsize == 1 else Span("whole", 0, WHITE)
    kind = "float" if pixels.dtype.kind == "f" else "whole"
    return Span(kind, float(pixels.min()), float(pixels.max()))


def scale_of(spans: Iterable[Span]) -> Scale:
    """The first usual range that suits them all, or else their own."""
    kinds, lows, highs = zip(*spans, strict=True)
    low, high = min(lows), max(highs)
    spill = 0.1 if "float" in kinds else 0  # resampling overshoots a little
    for white in (1, 255, WHITE):
        if low >= -spill * min(1, high) and white / 300 < (high or 1) <= white * (1 + spill):
            return 0, white
    return low, high if high > low else low + 1


def scales_of(spans: dict[str, Span]) -> dict[str, Scale]:
    """One scale for each kind of number in a set. The keys of `spans` say where each was found."""
    kinds = {span.kind for span in spans.values()}
    scales = {kind: scale_of(s for s in spans.values() if s.kind == kind) for kind in sorted(kinds)}
    for source, (kind, low, high) in sorted(spans.items(), key=lambda item: item[1].low):
        if len(kinds) > 1 and scales[kind] not in ((0, 1), (0, 255), (0, WHITE)):
            raise SkipnbError(
                f"{source} has values from {low:g} to {high:g}, and the rest have another type of "
                "number, so they may be on different scales. Save all in one type."
            )
    return scales


def dim_ones(spans: dict[str, Span], scales: dict[str, Scale]) -> list[str]:
    """Notes on files that use little of their scale. If most vanish in it, the outlier is named."""
    used = {n: (s.high - s.low) / (scales[s.kind][1] - scales[s.kind][0]) for n, s in spans.items()}
    if 2 * sum(0 < share < 16 / WHITE for share in used.values()) > len(used):
        name = max(spans, key=lambda name: max(spans[name].high, -spans[name].low))
        values = f"values from {spans[name].low:g} to {spans[name].high:g}"
        raise SkipnbError(f"{name} has {values}, beside which most other pictures are blank.")
    dim = [name for name, share in used.items() if 0 < share < 0.005 * max(used.values())]
    return [f"These are 200 times fainter than others. Are they on one scale? {some(dim)}."] * bool(
        dim
    )


def shrunk(pixels: np.ndarray, alpha: np.ndarray | None, scale: Scale, side: int) -> np.ndarray:
    levels = _to_levels(pixels, *scale)
    if alpha is not None:  # shown on white: an icon's whole shape may be in its alpha
        opacity = _to_levels(alpha, *scale_of([span_of(alpha)]))
        if opacity.min() < WHITE:
            levels = (WHITE - (WHITE - levels) * (opacity / np.float32(WHITE))).round()
    levels, side = levels[:1] if (levels == levels[0]).all() else levels, max(side, SIDE)
    return resized(levels, side) if max(levels.shape[1:]) > side else levels.astype(np.uint16)


def resized(pixels: np.ndarray, side: int) -> np.ndarray:
    from PIL import Image

    if pixels.shape[1:] == (side, side):
        return pixels
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in pixels)
    small = [np.asarray(plane.resize((side, side), Image.Resampling.BILINEAR)) for plane in planes]
    return np.round(small).astype(np.uint16)


def _to_levels(pixels: np.ndarray, black: float, white: float) -> np.ndarray:
    """Whole numbers, so that an 8-bit picture and its copy in floats become the same bytes."""
    if pixels.dtype == np.uint8 and (black, white) == (0, 255):
        return pixels * np.uint16(257)  # the same, without a photograph's size in float64
    levels = (pixels.astype(np.float64) - black) * (WHITE / (white - black))
    return levels.round().clip(0, WHITE).astype(np.uint16)
