"""Checks for chapter 14."""

from collections.abc import Callable

import torch

from skipnb.exercises.feedback import expect


def median_turn(answer: Callable) -> str:
    degrees, lengths = torch.tensor([[1.0, 10, 20, 40, 80], [500, 1, 2, 3, 4]])
    angles = degrees.deg2rad()
    before = lengths[:, None] * torch.tensor([1.0, 0])
    after = 2 * lengths[:, None] * torch.stack([angles.cos(), angles.sin()], 1)
    pooled = torch.cosine_similarity(before.flatten(), after.flatten(), dim=0).acos().rad2deg()
    mistakes = {
        "That is in radians.": angles[2],
        "That is the mean, not the median.": degrees.mean(),
        "Take an angle for each token: the longest one swamps the rest.": pooled,
    }
    expect(answer(before, after), degrees[2], "The angle", mistakes)
    return "the one massive token does not sway it."


def logit_shares(answer: Callable) -> str:
    terms, u = torch.randn(4, 6), torch.randn(6)
    mistakes = {
        "The final norm is missing.": terms @ u,
        "Divide by the rms of the sum, not of each term.": terms
        @ u
        / terms.square().mean(1).sqrt(),
    }
    wanted = terms @ u / terms.sum(0).square().mean().sqrt()
    expect(answer(terms, u), wanted, "The result", mistakes)
    return "the contributions add up to the logit."


CHECKS = {check.__name__: check for check in (median_turn, logit_shares)}
