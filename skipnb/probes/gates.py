"""What the gates of a highway network do, and what is lost when one layer's are shut."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.errors import OptionError
from skipnb.models import Block, Gate, Network
from skipnb.models.gated import Blend


@torch.no_grad()
def gate_activity(model: Network, x: Tensor) -> dict[str, Tensor]:
    """The "bias" (layers × width), "gate" and "output" (layers × N × width) of a highway MLP."""
    model = _highway_copy(model)
    x = model.stem(x)
    biases, gates, outputs = [], [], []
    for block in model.body:
        transform = block.get_submodule("merge.transform")
        biases.append(transform.get_parameter("bias").detach())
        gates.append(transform(x).sigmoid())
        x = block(x)
        outputs.append(x)
    return {"bias": torch.stack(biases), "gate": torch.stack(gates), "output": torch.stack(outputs)}


@torch.no_grad()
def lesion_losses(model: Network, x: Tensor, y: Tensor) -> dict[str, list[float]]:
    """The "loss" and "error" with each layer's transform gates shut in turn (T = 0, so y = x)."""
    model = _highway_copy(model)
    x = model.stem(x)
    losses, errors = [], []
    for index, block in enumerate(model.body):
        logits = model.head(model.body[index + 1 :](x))
        losses.append(F.cross_entropy(logits, y).item())
        errors.append((logits.argmax(1) != y).float().mean().item())
        x = block(x)
    return {"loss": losses, "error": errors}


def _highway_copy(model: Network) -> Network:
    gated = [isinstance(block, Block) and isinstance(block.merge, Gate) for block in model.body]
    if not gated or not all(gated):
        raise OptionError("This probe needs a gate in every block, and at least one block.")
    return copy.deepcopy(model).eval()


@torch.no_grad()
def thresholded(model: Network, x: Tensor, y: Tensor, threshold: float) -> dict[str, Any]:
    """Of a `gated_mlp` whose transform gates are 0 below `threshold`: its "error", and by layer the
    mean "opening" and the share of gates "shut"."""
    model = copy.deepcopy(model).eval()
    gates = [part.transform for part in model.modules() if isinstance(part, Blend)]
    if not gates:
        raise OptionError("This probe needs a gated_mlp with gates.")
    seen: list[Tensor] = []
    for gate in gates:
        gate.threshold = threshold
        gate.register_forward_hook(lambda gate, inputs, t: seen.append(t))
    return {
        "error": (model(x).argmax(1) != y).float().mean().item(),
        "opening": [t.mean().item() for t in seen],
        "shut": [(t == 0).float().mean().item() for t in seen],
    }
