"""Checks for chapter 8."""

from collections.abc import Callable
from itertools import combinations

from skipnb.exercises.feedback import expect
from skipnb.models import preact_resnet
from skipnb.models.stochastic import StochasticBlock


def surviving_paths(answer: Callable) -> str:
    for blocks, deleted, length in ((8, 2, 3), (9, 3, 2), (6, 4, 3)):
        paths = list(combinations(range(blocks), length))
        wanted = sum(min(path) >= deleted for path in paths) / len(paths)
        mistakes = {"That is the share over all lengths together.": 2**-deleted}
        expect(answer(blocks, deleted, length), wanted, f"For length {length}, the share", mistakes)
    return "it agrees with a count of the paths."


def expected_blocks(answer: Callable) -> str:
    for depth, survival in ((20, 0.5), (38, 0.2)):
        body = preact_resnet(depth, block="basic", width=1, survival=survival).body
        wanted = sum(block.survival for block in body if isinstance(block, StochasticBlock))
        mistakes = {
            "Only the last block has that probability.": len(body) * survival,
            "The first block is l = 1, so it may be dropped too.": len(body) * (1 + survival) / 2,
        }
        expect(answer(len(body), survival), wanted, f"For {len(body)} blocks, the mean", mistakes)
    return "it matches the network that skipnb builds."


CHECKS = {check.__name__: check for check in (surviving_paths, expected_blocks)}
