"""The examples and the random numbers of the race in the browser, so that Python can repeat it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from skipnb.datasets import Data, load
from skipnb.errors import require_choice
from skipnb.files import SAMPLES

__all__ = ["examples", "uniform"]
PHOTOGRAPH = 48  # pixels a side


@dataclass(frozen=True)
class Stored:
    """Bytes, which are small to send. An input is `x * scale - shift`."""

    x: np.ndarray  # (N, inputs)
    y: np.ndarray  # (N,) classes, or (N, 3) colours
    scale: float
    shift: np.ndarray  # (inputs,)


def _spirals() -> Stored:
    turns, y = np.repeat(np.linspace(0.02, 1, 128), 2) ** 0.7, np.tile([0, 1], 128)
    points = 120 * turns * np.exp(1j * np.pi * (3.5 * turns + y))
    x = np.round(127.5 + np.stack([points.real, points.imag], 1))
    return Stored(x.astype(np.uint8), y.astype(np.uint8), 3 / 127.5, np.full(2, 3.0))


def _photograph() -> Stored:
    from PIL import Image  # training on a bare server must not need it

    with Image.open(SAMPLES / "photographs" / "coffee.png") as whole:
        cup = whole.convert("RGB").resize((PHOTOGRAPH, PHOTOGRAPH), box=(100, 0, 500, 400))
    rows, columns = np.indices((PHOTOGRAPH, PHOTOGRAPH), np.uint8).reshape(2, -1)
    x, y = np.stack([columns, rows], 1), np.array(cup).reshape(-1, 3)
    return Stored(x, y, 6 / (PHOTOGRAPH - 1), np.full(2, 3.0))


def _digits() -> Stored:
    """Prepared as in the tour, whose Train button uses them too."""
    digits = load(Data("mnist-sample", flat=True))
    pixels = (digits.train_x + digits.mean).numpy()
    scale = float(pixels.max()) / 255
    x, y = np.round(pixels / scale).astype(np.uint8), digits.train_y.numpy().astype(np.uint8)
    return Stored(x, y, scale, digits.mean.double().numpy().ravel().round(6))


TASKS = {"spirals": _spirals, "photograph": _photograph, "digits": _digits}


@cache
def stored(task: str) -> Stored:
    require_choice("task", task, TASKS)
    return TASKS[task]()


def examples(task: str) -> tuple[Tensor, Tensor]:
    """The training set of one of the playground's tasks.

    Args:
        task: "spirals", "photograph" or "digits".

    Returns:
        The inputs, (N, inputs); and a class for each, (N,), or for the photograph a colour, (N, 3),
        from −1 to 1.
    """
    data = stored(task)
    x, y = torch.tensor(data.x * data.scale - data.shift).float(), torch.tensor(data.y)
    return x, y.long() if y.ndim == 1 else y / 127.5 - 1


def uniform(seed: int, stream: int) -> Iterator[float]:
    """The browser's random numbers, between 0 and 1, from Park and Miller's generator.

    Args:
        seed: The race's seed.
        stream: Which of its independent sequences.
    """
    modulus = 2**31 - 1
    state = (seed * 2654435761 + stream * 1013904223 + 12345) % modulus
    while True:
        state = state * 48271 % modulus
        yield state / modulus
