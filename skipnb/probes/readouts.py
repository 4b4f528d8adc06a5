"""How well a linear classifier reads the labels from each block's output."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.errors import OptionError
from skipnb.models import Block, Network
from skipnb.probes.common import copy_of, require_network, takes_arrays

FEATURES = 128  # maps are pooled to about so many numbers, so that every stage gets an equal probe
RIDGE = 0.01


@takes_arrays
@torch.no_grad()
def linear_probes(model: Network, x: Tensor, y: Tensor) -> dict[str, list[float]]:
    """Errors by block, of ridge regressions fitted on half of the examples and scored on the rest.

    They read the merged stream, before anything that follows the merge, and standardise it.

    Args:
        model: A `Network`, with any merges.
        x: A batch of inputs.
        y: One label for each, or for each token.

    Returns:
        Two lists of errors. "own" is of a probe fitted to that block, and "borrowed" of the probe
        of the last block of the same shape.
    """
    require_network(model, "linear_probes")
    if y.shape not in (x.shape[:1], x.shape[:2]) or len(x) < 2:
        raise OptionError(
            "linear_probes needs two examples or more, with one label each or a token."
        )
    tokens, half, y = y.ndim == 2, y[: len(y) // 2].numel(), y.flatten()
    model, outputs = copy_of(model).eval(), []
    x = model.stem(x)
    for layer in model.body:
        after = None
        if isinstance(layer, Block):
            after, layer = layer.after, copy_of(layer)  # the body may use it again
            layer.after = None
        x = layer(x)
        # A token is an example, and hyper-connections keep their streams in the first axis.
        rows = x.movedim(0, 2 if x.ndim == 4 else 0).reshape(len(y), -1) if tokens else x
        outputs.append((x.shape, _features(rows, half)))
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
