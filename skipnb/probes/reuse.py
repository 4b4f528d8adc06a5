"""Which earlier features each layer of a DenseNet reads, and what is lost when it cannot.

In a dense block, source 0 is the block's input and source s is what layer s added. Reader r is
layer r + 1, and the last reader is the transition or classifier that follows the block.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.models.densenet import DenseBlock
from skipnb.probes.common import copy_of, error_of, loss_of, takes_arrays

Connection = tuple[int, int, int]  # dense block, source, reader


@dataclass(frozen=True)
class _Reading:
    channels: slice
    activation: nn.Module  # what the reader's weights see
    weight: Tensor


def connection_weights(model: Network) -> dict[Connection, float]:
    """The mean absolute weight that each reader gives each source (Huang et al., Figure 5).

    Args:
        model: A `densenet`.

    Returns:
        A number for each connection, which is (dense block, source, reader).
    """
    readings = _readings(model)
    return {c: r.weight[:, r.channels].abs().mean().item() for c, r in readings.items()}


@takes_arrays
@torch.no_grad()
def cut_connections(
    model: Network, x: Tensor, y: Tensor, connections: Iterable[Connection]
) -> dict[str, float]:
    """The damage when these readers get only each channel's mean from these sources.

    Zeros would also shift what the next batch norm expects, and so overstate it.

    Args:
        model: A `densenet`.
        x: A batch of inputs.
        y: Their labels.
        connections: Keys of what `connection_weights` gives.

    Returns:
        The "loss" and "error" on the batch.
    """
    logits = with_cuts(model, [(connection, slice(None)) for connection in connections])(x)
    return {"loss": loss_of(logits, y).item(), "error": error_of(logits, y)}


def channel_weights(model: Network) -> dict[Connection, Tensor]:
    """As `connection_weights`, but with a number for each of the source's channels."""
    return {
        connection: reading.weight[:, reading.channels].abs().transpose(0, 1).flatten(1).mean(1)
        for connection, reading in _readings(model).items()
    }


def with_cuts(model: Network, cuts: Iterable[tuple[Connection, slice]]) -> Network:
    """A copy in which each reader gets only the means of this slice of the source's channels."""
    model = copy_of(model).eval()
    readings = _readings(model)
    for connection, part in cuts:
        if connection not in readings:
            raise OptionError(f"This network has no connection {connection}.")
        reading = readings[connection]
        reading.activation.register_forward_hook(partial(_silence, reading.channels, part))
    return model


def _silence(source: slice, part: slice, _: nn.Module, __: object, seen: Tensor) -> None:
    channels = seen[:, source][:, part]  # a view
    channels[:] = channels.mean((0, 2, 3), keepdim=True)


def _readings(model: Network) -> dict[Connection, _Reading]:
    parts = [*model.body, model.head] if isinstance(model, Network) else []
    blocks = [(a, b) for a, b in zip(parts, parts[1:], strict=False) if isinstance(a, DenseBlock)]
    if not blocks:
        raise OptionError("This probe needs a DenseNet: a cifar_densenet or an imagenet_densenet.")
    readings = {}
    for index, (block, follower) in enumerate(blocks):
        edges = [0]
        for reader, module in enumerate([*block, follower]):
            weight = next(_of_kind(module, nn.Conv2d, nn.Linear)).weight.detach()
            edges.append(weight.shape[1])
            for source in range(reader + 1):
                channels = slice(edges[source], edges[source + 1])
                activation = next(_of_kind(module, nn.ReLU))
                readings[index, source, reader] = _Reading(channels, activation, weight)
    return readings


def _of_kind(module: nn.Module, *kinds: type) -> Iterator[Any]:
    return (child for child in module.modules() if isinstance(child, kinds))
