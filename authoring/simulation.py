"""Imaginary studies with a known effect, to check the method against."""

import math
from collections.abc import Iterator

import numpy as np

from skipnb.comparison import Comparison

STUDIES = 2000


def simulated(
    effect: float,
    seeds: int,
    *,
    smallest: float = 0.0,
    paired: bool = True,
    noise: str = "standard_normal",
) -> Iterator[Comparison]:
    """Differences between the arms have a mean of `effect`, and a standard deviation of 1."""
    rng = np.random.default_rng(0)
    for _ in range(STUDIES):
        luck = 3 * rng.standard_normal(seeds) * paired  # what both runs of a seed share
        a, b = luck + getattr(rng, noise)((2, seeds)) / math.sqrt(2)
        first_seed_of_b = 0 if paired else seeds
        yield Comparison(dict(enumerate(a + effect)), dict(enumerate(b, first_seed_of_b)), smallest)
