"""Checks for chapter 8."""

import math
from itertools import combinations

from skipnb.exercises.feedback import Answer, agree, real, whole
from skipnb.models import (
    preact_resnet,
)
from skipnb.models.stochastic import StochasticBlock


def surviving_paths(answer: Answer) -> str:
    blocks, deleted, length = whole(8, 12), whole(2, 4), whole(2, 4)
    paths = list(combinations(range(blocks), length))
    wanted = sum(min(path) >= deleted for path in paths) / len(paths)
    mistakes = {"That is the share over all lengths together.": 2**-deleted}
    agree(answer, wanted, mistakes, blocks=blocks, deleted=deleted, length=length)
    return "it agrees with a count of the paths."


def expected_blocks(answer: Answer) -> str:
    survival = real(0.1, 0.8)
    body = preact_resnet(6 * whole(1, 4) + 2, block="basic", width=1, survival=survival).body
    wanted = sum(block.survival for block in body if isinstance(block, StochasticBlock))
    mistakes = {
        "Only the last block has that probability.": len(body) * survival,
        "The first block is l = 1, so it may be dropped too.": len(body) * (1 + survival) / 2,
    }
    agree(answer, wanted, mistakes, blocks=len(body), survival=survival)
    return "it matches the network that skipnb builds."


def mean_path_length(answer: Answer) -> str:
    blocks, r = whole(2, 60), real(0.1, 0.8)
    weights = [math.comb(blocks, k) * r ** (2 * k) for k in range(blocks + 1)]
    wanted = sum(k * weight for k, weight in enumerate(weights)) / sum(weights)
    mistakes = {"That weighs by the norm. Weigh by its square.": blocks * r / (1 + r)}
    agree(answer, wanted, mistakes, blocks=blocks, r=r)
    return "it agrees with a sum over every length."


CHECKS = {1: surviving_paths, 2: expected_blocks, 3: mean_path_length}
