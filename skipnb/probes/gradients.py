"""How large the signal and the gradient are at each depth."""

import torch
from torch import Tensor

from skipnb.models import Network
from skipnb.probes.common import copy_of, loss_of, require_network, takes_arrays
from skipnb.probes.precision import without_tf32


@takes_arrays
def flow(model: Network, x: Tensor, y: Tensor) -> dict[str, list[float]]:
    """The sizes of signals and gradients in one training-mode pass, in full precision.

    Args:
        model: A `Network`, with any merges.
        x: A batch of inputs.
        y: Their labels.

    Returns:
        Three lists, each with the stem and then every block. "signal" is the root mean square of
        its output. "gradient" is the norm of the loss's gradient with respect to that output, and
        "weight_gradient" with respect to its parameters.
    """
    require_network(model, "flow")
    model = copy_of(model).train().requires_grad_()
    model.zero_grad()
    layers = [model.stem, *model.body]
    outputs = []
    with torch.enable_grad(), without_tf32(), torch.autocast(x.device.type, enabled=False):
        for layer in layers:
            x = layer(x)
            if not x.requires_grad:  # after a stem with no weights
                x = x.detach().requires_grad_().clone()
            x.retain_grad()
            outputs.append(x)
        loss_of(model.head(x), y).backward()
    return {
        "signal": [_norm(h) / h.numel() ** 0.5 for h in outputs],
        "gradient": [_norm(h.grad) for h in outputs],
        "weight_gradient": [_norm(*(p.grad for p in layer.parameters())) for layer in layers],
    }


def _norm(*tensors: Tensor | None) -> float:
    """Summed where the tensors lie, so that only one number of each crosses from a GPU."""
    # The square of a vanishing gradient underflows float32, and MPS has no float64.
    present = (t.detach().cpu() if t.is_mps else t.detach() for t in tensors if t is not None)
    return sum(t.double().square().sum().item() for t in present) ** 0.5
