"""What the gates of a network do, and what is lost when they are shut."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Block, Gate, Network
from skipnb.models.gated import Opening
from skipnb.probes.common import (
    copy_of,
    error_of,
    has_shortcut,
    loss_of,
    require_network,
    takes_arrays,
)


@takes_arrays
@torch.no_grad()
def gate_activity(model: Network, x: Tensor) -> dict[str, Any]:
    """The biases, transform gates and outputs of the gated blocks (Srivastava et al., 2015).

    Args:
        model: A `Network` with a `Gate` in at least one block. Other blocks are not listed.
        x: A batch of inputs.

    Returns:
        Three entries, each indexed first by gated block, in order. "bias": (layers, width), the
        last bias in the gate's `transform`, or zeros if it has none. "gate": T, and "output": the
        block's output, both (layers, N, width) or (layers, N, C, H, W). An entry whose layers
        differ in shape is a list of tensors, one for each layer.
    """
    model = _gated_copy(model, "gate_activity")
    seen: dict[str, list[Tensor]] = {"bias": [], "gate": [], "output": []}

    def record(block: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        t, parameters = block.merge.opening(inputs[0]), block.merge.transform.named_parameters()
        biases = [
            value.detach() for name, value in parameters if name.endswith(("bias", "bias_orig"))
        ]
        seen["bias"].append(biases[-1] if biases else t.new_zeros(t.shape[1:2]))
        seen["gate"].append(t)
        seen["output"].append(output.clone())

    for block, _ in _gated(model.body):
        block.register_forward_hook(record)
    model.body(model.stem(x))
    return {
        name: torch.stack(layers) if len({layer.shape for layer in layers}) == 1 else layers
        for name, layers in seen.items()
    }


@takes_arrays
@torch.no_grad()
def lesion_losses(model: Network, x: Tensor, y: Tensor) -> dict[str, list[float]]:
    """The loss and error with each block's gates shut in turn (Srivastava et al., 2015).

    Whatever the kind of gate, a shut one passes on its shortcut alone: T = 0 and C = 1.

    Args:
        model: A `Network` with a `Gate` in at least one block. Other blocks are not listed.
        x: A batch of inputs.
        y: Their labels: (N,), or one for each token or pixel.

    Returns:
        "loss" and "error" (from 0 to 1), each with a number for every gated block, in order.
    """
    model = _gated_copy(model, "lesion_losses")
    x = model.stem(x)
    losses, errors = [], []
    for index, layer in enumerate(model.body):
        for _, gate in _gated(layer):
            with gate.register_forward_hook(lambda gate, inputs, merged: inputs[1]):
                shut = layer(x.clone())
            logits = model.head(model.body[index + 1 :](shut))
            losses.append(loss_of(logits, y).item())
            errors.append(error_of(logits, y))
        x = layer(x)
    return {"loss": losses, "error": errors}


@takes_arrays
@torch.no_grad()
def thresholded(model: Network, x: Tensor, y: Tensor, threshold: float) -> dict[str, Any]:
    """What happens when nearly shut transform gates count as 0, so that their work could be saved.

    Args:
        model: A `Network` with a `Gate` in at least one block. Other blocks are not listed.
        x: A batch of inputs.
        y: Their labels: (N,), or one for each token or pixel.
        threshold: T becomes 0 where it is below this. A "constrained" gate of `gated_mlp` falls
            only to its floor, where its sigmoid is below this.

    Returns:
        "error": the network's, from 0 to 1. "opening": the mean of T, and "shut": the share of T
        that is 0, each with a number for every gated block, in order.
    """
    model = _gated_copy(model, "thresholded")
    seen: list[Tensor] = []

    def shut_logits(layer: nn.Module, inputs: object, logits: Tensor) -> Tensor:
        return logits.masked_fill(logits.sigmoid() < threshold, -math.inf)

    def shut_openings(layer: nn.Module, inputs: object, t: Tensor) -> Tensor:
        return t.masked_fill(t < threshold, 0)

    for gate in {gate for _, gate in _gated(model.body)}:
        if isinstance(gate.transform, Opening):
            gate.transform.logits.register_forward_hook(shut_logits)
        else:
            gate.transform.register_forward_hook(shut_logits if gate.sigmoid else shut_openings)
        gate.register_forward_pre_hook(lambda gate, inputs: seen.append(gate.opening(inputs[2])))
    return {
        "error": error_of(model(x), y),
        "opening": [t.mean().item() for t in seen],
        "shut": [(t == 0).float().mean().item() for t in seen],
    }


def _gated(layers: nn.Module) -> list[tuple[Block, Gate]]:
    blocks = (part for part in layers.modules() if isinstance(part, Block) and has_shortcut(part))
    return [(block, block.merge) for block in blocks if isinstance(block.merge, Gate)]


def _gated_copy(model: Network, probe: str) -> Network:
    require_network(model, probe)
    if not _gated(model.body):
        raise OptionError(f"{probe} needs a gate: no block of this network merges with a Gate.")
    return copy_of(model).eval()
