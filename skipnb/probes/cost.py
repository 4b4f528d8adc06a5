"""What a model costs, in parameters and multiply-adds."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from skipnb.errors import OptionError
from skipnb.probes.common import copy_of


def count_parameters(model: nn.Module) -> int:
    """How many numbers are in a network's parameters, frozen or not.

    Args:
        model: Any `nn.Module`.

    Returns:
        The count, in which a shared tensor is counted once.
    """
    return sum(parameter.numel() for parameter in model.parameters())


def count_macs(model: nn.Module, input_shape: Sequence[int]) -> int:
    """Multiply-adds of the convolutions and linear layers.

    Args:
        model: Any `nn.Module`.
        input_shape: With the batch, such as (1, 3, 224, 224).

    Returns:
        The count for one forward pass over that batch.
    """
    # A twin on the meta device has shapes but no numbers, so nothing is allocated or computed.
    hollow = {id(t): t.detach().to("meta") for t in chain(model.parameters(), model.buffers())}
    twin = copy_of(model, hollow).eval()
    for part in twin.modules():
        if type(part) in (nn.BatchNorm2d, nn.ReLU):  # not counted, and slow on that device
            part.forward = lambda x: x
    try:
        return _macs(twin, torch.empty(tuple(input_shape), device="meta"))
    except RuntimeError:  # perhaps the forward pass reads a tensor's values
        pass
    try:
        weight = next(model.parameters(), torch.zeros(()))
        return _macs(copy_of(model).eval(), weight.new_zeros(tuple(input_shape)))
    except RuntimeError as error:
        raise OptionError(
            "count_macs needs the shape of a batch that the model can read, and it fails on "
            f"{tuple(input_shape)}: {error}"
        ) from error


def _macs(twin: nn.Module, x: Tensor) -> int:
    for part in twin.modules():
        if isinstance(part, nn.Embedding):  # it reads whole numbers
            part.register_forward_pre_hook(lambda _, inputs: inputs[0].long())
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        twin(x)
    return counter.get_total_flops() // 2
