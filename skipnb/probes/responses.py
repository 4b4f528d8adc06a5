"""How strongly each layer of a branch answers its input (He et al., 2015, Figure 7)."""

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Block
from skipnb.probes.common import copy_of, takes_arrays


@takes_arrays
@torch.no_grad()
def layer_responses(model: nn.Module, x: Tensor) -> list[float]:
    """The standard deviation of what each batch norm in a branch puts out, in evaluation mode.

    Args:
        model: A network of `Block`s that have batch norms in their branches.
        x: A batch of inputs.

    Returns:
        A number for each such norm, in the order in which they run.
    """
    model = copy_of(model).eval()
    responses: list[float] = []
    for block in model.modules():
        for layer in block.branch.modules() if isinstance(block, Block) else ():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.register_forward_hook(lambda _, __, y: responses.append(y.std().item()))
    model(x)
    if not responses:
        raise OptionError("This probe needs blocks with batch normalisation in their branches.")
    return responses
