"""Choosing the layers that a model can best spare, by taking them out and measuring."""

import copy
from collections.abc import Callable, Iterable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from skipnb.auditing.batches import Batch, read_batches, score
from skipnb.auditing.borrowing import copied, require_traceable
from skipnb.auditing.surgery import removable, without
from skipnb.errors import OptionError, require_counts
from skipnb.progress import progress_bar

_SHORTLIST = 3  # after the first round, candidates for each layer to be dropped
_IGNORED = -100


def prune(
    model: nn.Module,
    batches: Iterable[Any],
    *,
    drop: int,
    loss: Callable[..., Any] | None = None,
) -> nn.Module:
    """Make a smaller copy of a model, without the layers that matter least.

    It drops the layer whose absence leaves the lowest loss, and then measures again, since two
    layers that can each be spared may be covering for one another. Nothing is retrained.

    Args:
        model: One whose layers have skips, and stand in an `nn.Sequential` or `nn.ModuleList`.
        batches: A list or a `DataLoader`. Each is a dictionary of the model's inputs, a tensor, or
            a pair of inputs and labels.
        drop: How many layers to take out.
        loss: Maps the output, and the batch if it has a second argument, to one number. By default
            it is a language model's own loss, or a classifier's cross-entropy: against the labels,
            or without any against the intact model's answers.

    Returns:
        The copy. Its `dropped_layers` are the names that they had, in the order of dropping.
    """
    require_traceable(model)
    require_counts(drop=drop)
    examples, intact = read_batches(model, batches), without(model, ()).eval()
    candidates = removable(intact, examples[0])
    stacks = {name.rpartition(".")[0] for name in candidates}
    most = len(candidates) - sum(_is_whole(intact, stack, candidates) for stack in stacks)
    if drop > most:
        raise OptionError(
            f"At most {most} layers of {type(model).__name__} can go, not {drop}. A layer must "
            "stay if it changes the stream's shape or has no skip, and so must one of each stack."
        )
    losses = [_default_loss(intact, batch) if loss is None else loss for batch in examples]

    def measured(layers: list[str]) -> float:
        smaller = without(intact, layers)
        pairs = zip(losses, examples, strict=True)
        mean = fmean(score(function, _run(smaller, batch), batch) for function, batch in pairs)
        bar.update()
        return np.inf if np.isnan(mean) else mean

    dropped: list[str] = []
    shortlist = min(len(candidates), _SHORTLIST * drop + len(stacks))
    total = len(candidates) + sum(shortlist - done for done in range(1, drop))
    with progress_bar("pruning", total, show=total > 20, unit="trial") as bar:
        while len(dropped) < drop:
            trials = [[*dropped, name] for name in candidates]
            trials = [t for t in trials if not _is_whole(intact, t[-1].rpartition(".")[0], t)]
            found = {trial[-1]: measured(trial) for trial in trials}
            best, *candidates = sorted(found, key=found.__getitem__)[: shortlist - len(dropped)]
            if found[best] == np.inf:
                raise OptionError("The loss is not finite, whichever layer is dropped.")
            dropped.append(best)
    pruned = copy.deepcopy(without(model, dropped))
    vars(pruned)["dropped_layers"] = tuple(dropped)
    return pruned


def _is_whole(model: nn.Module, stack: str, layers: list[str]) -> bool:
    members = model.get_submodule(stack)._modules
    return all(f"{stack}.{key}".lstrip(".") in layers for key in members)


@torch.no_grad()
def _run(model: nn.Module, batch: Batch) -> Any:
    args, kwargs = copied((batch.args, batch.kwargs))
    return model(*args, **kwargs)


def _default_loss(model: nn.Module, batch: Batch) -> Callable[[Any], Tensor]:
    intact = _run(model, batch)
    if getattr(intact, "loss", None) is not None:
        return lambda output: output.loss
    logits = _logits(intact)
    labels = _labels(model, batch)
    if labels is None:
        labels = logits.softmax(-1)
        mask = batch.kwargs.get("attention_mask")
        if mask is not None and mask.shape == labels.shape[:-1]:
            labels = labels * mask[..., None]
        return lambda output: cross_entropy(_logits(output).flatten(0, -2), labels.flatten(0, -2))
    if labels.shape != logits.shape[:-1] or labels.is_floating_point():
        raise OptionError(
            f"Labels of {(*labels.shape,)} are not classes for the logits. Give loss=."
        )
    return lambda output: cross_entropy(_logits(output).flatten(0, -2), labels.flatten().long())


def _logits(output: Any) -> Tensor:
    logits = getattr(output, "logits", output)
    if not isinstance(logits, Tensor) or logits.ndim not in (2, 3) or logits.shape[-1] < 2:
        raise OptionError(f"The output, a {type(output).__name__}, has no logits. Give loss=.")
    return logits.float()


def _labels(model: nn.Module, batch: Batch) -> Tensor | None:
    """Each position's next token, for a model that writes text; or what the batch has to spare."""
    writes = hasattr(model, "generate") and not getattr(model.config, "is_encoder_decoder", False)
    if (
        writes
        and (tokens := batch.args[0] if batch.args else batch.kwargs.get("input_ids")) is not None
    ):
        real = batch.kwargs.get("attention_mask", torch.ones_like(tokens)).bool()
        following = tokens.roll(-1, 1).masked_fill(~(real & real.roll(-1, 1)), _IGNORED)
        following[:, -1] = _IGNORED
        return following
    if isinstance(batch.whole, Mapping):
        spare = [value for key, value in batch.whole.items() if key not in batch.kwargs]
    else:
        spare = (
            list(batch.whole[len(batch.args) :]) if isinstance(batch.whole, tuple | list) else []
        )
    return torch.as_tensor(spare[0]) if len(spare) == 1 else None
