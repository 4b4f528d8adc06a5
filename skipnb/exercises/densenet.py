"""Checks for chapter 5."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

from skipnb.exercises.feedback import expect
from skipnb.models import cifar_densenet


def dense_weights(answer: Callable) -> str:
    for layers, growth in ((4, 12), (7, 5)):
        block = cifar_densenet(3 * layers + 4, growth_rate=growth, bc=False).body[0]
        wanted = sum(p.numel() for p in block.parameters() if p.ndim == 4)
        mistakes = {
            "The first layer reads only the block's input.": wanted + 9 * growth**2 * layers,
            "Each kernel has 3×3 weights.": wanted // 9,
        }
        expect(answer(16, growth, layers), wanted, f"For {layers} layers, the count", mistakes)
    return "it matches the block that skipnb builds."


def read_separately(answer: Callable) -> str:
    features = [torch.randn(2, channels, 5, 5) for channels in (4, 2, 3)]
    weight = torch.randn(6, 9, 3, 3)
    mistakes = {
        "The first feature map owns the first input channels.": F.conv2d(
            torch.cat(features[::-1], 1), weight, padding=1
        )
    }
    wanted = F.conv2d(torch.cat(features, 1), weight, padding=1)
    expect(answer(features, weight), wanted, "The output", mistakes)
    return "it equals the convolution of the concatenated maps."


CHECKS = {check.__name__: check for check in (dense_weights, read_separately)}
