"""The shipped novel, as windows of characters in which each predicts the next."""

from functools import cache

import torch
from torch import Tensor

from skipnb.errors import OptionError
from skipnb.files import SAMPLES

TEXT = "text-sample"
WINDOW = 32


@cache
def _text() -> str:
    return (SAMPLES / "moby-dick.txt").read_text(encoding="utf-8")


@cache
def alphabet() -> str:
    """The characters of "text-sample", as a string. A character's code is its place in it."""
    return "".join(sorted(set(_text())))


def encode(text: str) -> Tensor:
    """Turn text into the codes that a language model takes.

    Args:
        text: Any string of characters from `alphabet()`.

    Returns:
        An int64 tensor with a code for each character.
    """
    codes = {character: code for code, character in enumerate(alphabet())}
    if unknown := sorted(set(text) - set(codes)):
        raise OptionError(f"The shipped text never uses {unknown}, so they have no code.")
    return torch.tensor([codes[character] for character in text], dtype=torch.int64)


def windows(split: str, length: int, count: int | None) -> tuple[Tensor, Tensor]:
    """Inputs and targets that do not overlap. The test split is the last tenth of the book."""
    edge = len(_text()) * 9 // 10
    text = _text()[:edge] if split == "train" else _text()[edge:]
    available = (len(text) - 1) // length
    if (count or 1) > available:
        raise OptionError(f"{TEXT} has {available:,} {split} windows of {length} characters.")
    codes = encode(text[: (count or available) * length + 1])
    return codes[:-1].view(-1, length), codes[1:].view(-1, length)
