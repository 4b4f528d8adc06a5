"""What the probes ask of a model, and how they score its answers."""

import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Block, Network


def require_network(model: nn.Module, probe: str) -> None:
    if not isinstance(model, Network):
        raise OptionError(
            f"{probe} needs a skipnb.models.Network, and this is a {type(model).__name__}. Wrap "
            "its layers as Network(stem, body, head), or use skipnb.audit, which takes any model."
        )


def has_shortcut(layer: nn.Module) -> bool:
    return isinstance(layer, Block) and layer.shortcut is not None


def loss_of(logits: Tensor, y: Tensor) -> Tensor:
    """The mean cross-entropy, over examples, tokens or pixels."""
    return F.cross_entropy(_classes_second(logits, y), y)


def error_of(logits: Tensor, y: Tensor) -> float:
    """The share of examples, tokens or pixels whose largest logit is not their label's."""
    return (_classes_second(logits, y).argmax(1) != y).float().mean().item()


def _classes_second(logits: Tensor, y: Tensor) -> Tensor:
    if not isinstance(logits, Tensor):
        raise OptionError(f"This probe needs a tensor of logits, not a {type(logits).__name__}.")
    if logits.ndim == 3 and logits.shape[:2] == y.shape:  # a language model's
        return logits.transpose(1, 2)  # (N, T, vocabulary) -> (N, vocabulary, T)
    probabilities = y.is_floating_point() and y.shape == logits.shape
    if not probabilities and y.shape != logits.shape[:1] + logits.shape[2:]:
        raise OptionError(
            "This probe needs a label for each example, token or pixel that the model answers "
            f"for. The logits have the shape {tuple(logits.shape)}, and y has {tuple(y.shape)}."
        )
    return logits
