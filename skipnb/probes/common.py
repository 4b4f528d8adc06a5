"""What the probes ask of a model, and how they score its answers."""

import copy
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Block, Network
from skipnb.segmentation.arrays import as_floats
from skipnb.tasks.task import logits_of

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")
_Model = TypeVar("_Model", bound=nn.Module)


def takes_arrays(probe: Callable[_Options, _Result]) -> Callable[_Options, _Result]:
    """Lets `x` and `y` be NumPy arrays, and names the trouble with a batch of one."""
    signature = inspect.signature(probe)

    @wraps(probe)
    def converting(*args: _Options.args, **kwargs: _Options.kwargs) -> _Result:
        given = signature.bind(*args, **kwargs)
        for name in given.arguments.keys() & {"x", "y"}:
            if not isinstance(value := given.arguments[name], Tensor):
                given.arguments[name] = _as_tensor(name, value, given.arguments["model"])
        try:
            return probe(*given.args, **given.kwargs)
        except ValueError as error:
            if "more than 1 value per channel" not in str(error):
                raise
            raise OptionError(
                "A batch norm here sees one value. Give two examples or more."
            ) from error

    return converting


def _as_tensor(name: str, array: np.ndarray, model: nn.Module) -> Tensor:
    floats, weight = as_floats(name, array), next(model.parameters(), torch.zeros(()))
    embeds = any(isinstance(part, nn.Embedding) for part in model.modules())
    if array.dtype.kind != "f" and (name == "y" or (embeds and array.ndim == 2)):
        return torch.tensor(array.tolist(), dtype=torch.int64, device=weight.device)
    return floats.to(weight)


def copy_of(model: _Model, replacing: dict[int, Any] | None = None) -> _Model:
    """A deep copy, also where `torch.nn.utils.prune` has left weights that are no leaves."""
    held = (value for part in model.modules() for value in vars(part).values())
    derived = {id(t): t.detach().clone() for t in held if isinstance(t, Tensor) and not t.is_leaf}
    return copy.deepcopy(model, derived | (replacing or {}))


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
    if not isinstance(logits := logits_of(logits), Tensor):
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
