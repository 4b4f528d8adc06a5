"""Checks for chapter 14."""

import math

import torch

from skipnb.exercises.feedback import Answer, agree, expect, real, whole


def median_turn(answer: Answer) -> str:
    degrees = torch.tensor([real(low, 1.5 * low) for low in (2, 5, 10, 40, 80)])
    order = torch.randperm(5)
    angles, lengths = degrees[order].deg2rad(), torch.tensor([500.0, 1, 2, 3, 4])[order, None]
    plane = torch.linalg.qr(torch.randn(whole(3, 8), 2))[0].T
    before = lengths * plane[0]
    after = real(1, 3) * lengths * torch.stack([angles.cos(), angles.sin()], 1) @ plane
    pooled = torch.cosine_similarity(before.flatten(), after.flatten(), dim=0).acos().rad2deg()
    mistakes = {
        "That is in radians.": degrees[2].deg2rad(),
        "That is the mean, not the median.": degrees.mean(),
        "Take an angle for each token: the longest one swamps the rest.": pooled,
    }
    expect(answer(before, after), degrees[2], "The angle", mistakes)
    return "the one massive token does not sway it."


def logit_shares(answer: Answer) -> str:
    terms, u = torch.randn(whole(3, 6), 8), torch.randn(8)
    each = terms.square().mean(1).sqrt()
    mistakes = {
        "The final norm is missing.": terms @ u,
        "Divide by the rms of the sum, not of each term.": terms @ u / each,
    }
    wanted = terms @ u / terms.sum(0).square().mean().sqrt()
    expect(answer(terms, u), wanted, "The result", mistakes)
    return "the contributions add up to the logit."


def stream_growth(answer: Answer) -> str:
    degrees, layers = whole(5, 30), whole(2, 40)
    wanted = abs(complex(1, math.tan(math.radians(degrees))) ** layers)
    mistakes = {"The new stream is the hypotenuse, so it is the longer.": 1 / wanted}
    agree(answer, wanted, mistakes, degrees=degrees, layers=layers)
    return "writes at right angles can only lengthen the stream."


CHECKS = {1: median_turn, 2: logit_shares, 3: stream_growth}
