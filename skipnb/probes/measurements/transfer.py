"""What a network's frozen features are worth on other images: the shipped Fashion-MNIST sample."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.datasets import Data, load
from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.probes.common import copy_of, require_network
from skipnb.probes.statistics import with_fresh_statistics

LABELS = (256, 1024, 4096)
FEATURES = 1024  # maps are pooled to at most so many numbers
RIDGES = [10 ** (power / 2) for power in range(-8, 5)]


@torch.no_grad()
def transfer(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """Test errors of linear probes, by number of labels, on pixels and at the end of each stage."""
    clothes = load(Data("fashion-mnist-sample", size=x.shape[-1]))
    pixels = torch.cat([clothes.train_x, clothes.test_x])
    images = pixels.expand(-1, x.shape[1], -1, -1).to(x.device)

    def errors(features: Tensor) -> list[float]:
        test = features[len(clothes.train_y) :]
        guesses = (ridge_guesses(features[:n], clothes.train_y[:n], test) for n in LABELS)
        return [(guess != clothes.test_y).float().mean().item() for guess in guesses]

    networks = {"stored": copy_of(model), "fresh": with_fresh_statistics(model, images[:256])}
    measured: dict[str, Any] = {"labels": list(LABELS), "pixels": errors(pixels.flatten(1))}
    for name, network in networks.items():
        by_batch = [_stage_ends(network.eval(), part) for part in images.split(128)]
        measured[name] = [errors(torch.cat(stage)) for stage in zip(*by_batch, strict=True)]
    return measured


@torch.no_grad()
def trial(model: Network, x: Tensor, y: Tensor) -> None:
    require_network(model, "The measurement 'transfer'")
    if x.ndim != 4:
        raise OptionError("The measurement 'transfer' needs a network that reads images.")
    _stage_ends(model, x)


def ridge_guesses(train: Tensor, labels: Tensor, test: Tensor) -> Tensor:
    """Classes by ridge regression. Leaving out one training example at a time picks the penalty."""
    train, test = train.double().nan_to_num(0, 0, 0), test.double().nan_to_num(0, 0, 0)
    mean, targets = train.mean(0), F.one_hot(labels).double()
    u, s, vh = torch.linalg.svd(train - mean, full_matrices=False)
    centred = targets - targets.mean(0)
    projected = u.T @ centred

    def left_out_loss(penalty: float) -> float:
        kept = s**2 / (s**2 + penalty)
        leverage = u**2 @ kept + 1 / len(train)
        residuals = centred - u @ (kept[:, None] * projected)
        return (residuals / (1 - leverage[:, None])).square().sum().item()

    unit = s.square().mean().item() or 1.0
    penalty = min((ridge * unit for ridge in RIDGES), key=left_out_loss)
    weights = vh.T @ ((s / (s**2 + penalty))[:, None] * projected)
    return ((test - mean) @ weights + targets.mean(0)).argmax(1)


def _stage_ends(model: Any, x: Tensor) -> list[Tensor]:
    x, ends = model.stem(x), {}
    for block in model.body:
        x = block(x)
        ends[x.shape[2:]] = x
    pooled = (
        F.adaptive_avg_pool2d(maps.cpu(), max(1, min(maps.shape[2], side)))
        for maps in ends.values()
        for side in [int((FEATURES / maps.shape[1]) ** 0.5)]
    )
    return [maps.flatten(1) for maps in pooled]
