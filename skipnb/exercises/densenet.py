"""Checks for chapter 5."""

import torch
import torch.nn.functional as F
from torch import nn

from skipnb.exercises.feedback import Answer, agree, expect, real, whole


def dense_weights(answer: Answer) -> str:
    channels, growth, layers = whole(2, 32), whole(2, 12), whole(2, 8)
    block = (nn.Conv2d(channels + layer * growth, growth, 3) for layer in range(layers))
    wanted = sum(layer.weight.numel() for layer in block)
    mistakes = {
        "The first layer reads only the block's input.": wanted + 9 * growth**2 * layers,
        "Each kernel has 3×3 weights.": wanted // 9,
    }
    agree(answer, wanted, mistakes, channels=channels, growth=growth, layers=layers)
    return "it matches the block's convolutions."


def read_separately(answer: Answer) -> str:
    features = [torch.randn(2, whole(1, 4), 5, 5) for _ in range(whole(2, 4))]
    weight = torch.randn(whole(2, 6), sum(maps.shape[1] for maps in features), 3, 3)
    wanted, backwards = (
        F.conv2d(torch.cat(features[::step], 1), weight, padding=1) for step in (1, -1)
    )
    mistakes = {"The first feature map owns the first input channels.": backwards}
    expect(answer(features, weight), wanted, "The output", mistakes)
    return "it equals the convolution of the concatenated maps."


def settled_channels(answer: Answer) -> str:
    theta, layers, growth, channels = real(0.2, 0.8), whole(2, 32), whole(4, 48), 0.0
    for _ in range(100):
        channels = theta * (channels + layers * growth)
    mistakes = {"That is what a block ends with, before it is compressed.": channels / theta}
    agree(answer, channels, mistakes, theta=theta, layers=layers, growth=growth)
    return "a hundred blocks settle there."


CHECKS = {1: dense_weights, 2: read_separately, 4: settled_channels}
