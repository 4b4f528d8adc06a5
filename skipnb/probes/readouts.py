"""How well a linear classifier reads the labels from each block's output."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.errors import OptionError
from skipnb.models import Block, Network
from skipnb.probes.common import require_network

FEATURES = 128  # maps are pooled to about so many numbers, so that every stage gets an equal probe
RIDGE = 0.01


@torch.no_grad()
def linear_probes(model: Network, x: Tensor, y: Tensor) -> dict[str, list[float]]:
    """Errors by block, of ridge regressions fitted on half of the examples and scored on the rest.

    They read the merged stream, before anything that follows the merge, and standardise it.

    Args:
        model: A `Network`, with any merges.
        x: A batch of inputs.
        y: One label for each.

    Returns:
        Two lists of errors. "own" is of a probe fitted to that block, and "borrowed" of the probe
        of the last block of the same shape.
    """
    require_network(model, "linear_probes")
    if y.ndim != 1:
        raise OptionError("linear_probes needs one label an example, not one a token or pixel.")
    model, half, outputs = copy.deepcopy(model).eval(), len(x) // 2, []
    x = model.stem(x)
    for layer in model.body:
        after = None
        if isinstance(layer, Block):
            after, layer = layer.after, copy.deepcopy(layer)  # the body may use it again
            layer.after = None
        x = layer(x)
        outputs.append((x.shape, _features(x, half)))
        x = x if after is None else after(x)
    targets = F.one_hot(y[:half].cpu()).double()

    def fitted(features: Tensor) -> Tensor:
        gram = features[:half].T @ features[:half] + RIDGE * half * torch.eye(features.shape[1])
        return torch.linalg.solve(gram, features[:half].T @ targets)

    def error(features: Tensor, probe: Tensor) -> float:
        scores = features[half:] @ probe + targets.mean(0)
        return (scores.argmax(1) != y[half:].cpu()).float().mean().item()

    probes = [fitted(features) for _, features in outputs]
    last = {shape: probe for (shape, _), probe in zip(outputs, probes, strict=True)}
    return {
        "own": [error(f, probe) for (_, f), probe in zip(outputs, probes, strict=True)],
        "borrowed": [error(features, last[shape]) for shape, features in outputs],
    }


def _features(x: Tensor, fitting: int) -> Tensor:
    if x.ndim == 4:
        x = x.cpu() if x.is_mps else x  # MPS pools only to a side that divides the map's
        x = F.adaptive_avg_pool2d(x, max(1, round((FEATURES / x.shape[1]) ** 0.5)))
    x = x.flatten(1).cpu().double()
    return (x - x[:fitting].mean(0)) / (x[:fitting].std(0, correction=0) + 1e-8)
