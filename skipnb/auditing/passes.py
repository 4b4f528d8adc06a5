"""The audit: one traced pass, the way back, and a pass for each cut."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.auditing.borrowing import borrowed, require_traceable, running_module, spare
from skipnb.auditing.merges import Cutter, Merge, norm
from skipnb.auditing.operations import input_tensors, tensors_in
from skipnb.auditing.report import Report, Skip
from skipnb.auditing.tracing import Tracer
from skipnb.errors import OptionError
from skipnb.progress import progress_bar


def audit(
    model: nn.Module,
    /,
    *inputs: Any,
    cuts: bool = True,
    metric: Callable[[Any], Any] | None = None,
    **keyword_inputs: Any,
) -> Report:
    """Find and measure the skip connections of any model, in its present mode.

    The model, the inputs and the random state are left as they were.

    Args:
        model: Any `nn.Module`. It is called as `model(*inputs, **keyword_inputs)`.
        *inputs: An example to run, as tensors.
        cuts: Whether to measure what removing each branch and each shortcut does. That costs two
            more forward passes a skip.
        metric: Maps the output to one number, whose change the cuts then report. Without it, they
            report the output's relative change.
        **keyword_inputs: The model's inputs that go by name.

    Returns:
        A report: a figure and a table in a notebook, and text elsewhere. It has `.skips`,
        `.metric`, `.charts()` and `.to_dict()`.
    """
    require_traceable(model)
    given = inputs, keyword_inputs
    if not inputs and not keyword_inputs:
        raise OptionError("audit needs an example to run: audit(model, x).")
    try:
        merges, shares, output = _trace(model, given, nullcontext())
    except _Overwritten:
        # `x += f(x)` overwrites what the way back needs. Copies cost time, so come second.
        keeping = torch.autograd.graph.saved_tensors_hooks(
            lambda t: t.detach().clone(), lambda t: t
        )
        merges, shares, output = _trace(model, given, keeping)

    baseline = _score(metric, output) if metric else None
    intact = [tensor.detach() for tensor in _floats(output)]
    if cuts and merges and not intact and not metric:
        raise OptionError(
            f"The output, a {type(output).__name__}, has no tensor to compare. "
            "Give a metric, or cuts=False."
        )

    def change(merge: Merge, side: str) -> float:
        with borrowed(model):
            args, kwargs = spare(given)
            with Cutter(merge.call, merge.places[side]):
                cut = model(*args, **kwargs)
            if metric and baseline is not None:
                return _score(metric, cut) - baseline
        return _relative_change(intact, _floats(cut))

    skips, uses = [], Counter(merge.module for merge in merges)
    seen: Counter[str] = Counter()
    with progress_bar("cutting", len(merges), show=cuts and len(merges) > 20, unit="skip") as bar:
        for merge, share in zip(merges, shares, strict=True):
            seen[merge.module] += 1
            name = merge.module + (f" #{seen[merge.module]}" if uses[merge.module] > 1 else "")
            changes = {f"{side}_cut": change(merge, side) for side in merge.places if cuts}
            measured: dict[str, Any] = merge.measured | changes | {"branch_gradient": share}
            skips.append(
                Skip(name, merge.module, merge.kind, bool(merge.route.projection), **measured)
            )
            bar.update()
    return Report(type(model).__name__, model.training, tuple(skips), baseline)


class _Overwritten(Exception):
    pass


def _trace(
    model: nn.Module, given: tuple, saving: AbstractContextManager
) -> tuple[list[Merge], list[float | None], Any]:
    names = {id(part): name or type(part).__name__ for name, part in model.named_modules()}
    with borrowed(model):
        args, kwargs = spare(given)
        with saving, Tracer(input_tensors([args, kwargs]), lambda: running_module(names)) as tracer:
            try:
                output = model(*args, **kwargs)
            except RuntimeError as error:
                if "requires grad" in str(error):
                    error.add_note("audit turns gradients on: put that step under torch.no_grad().")
                raise
        try:
            return tracer.merges, _gradient_shares(tracer.merges, output), output
        except RuntimeError as error:
            if "inplace operation" in str(error) and isinstance(saving, nullcontext):
                raise _Overwritten from error
            # Some operations have no derivative, or allow only one way back. The rest still holds.
            return tracer.merges, [None] * len(tracer.merges), output


def _gradient_shares(merges: list[Merge], output: Any) -> list[float | None]:
    """The gradient is that of a fixed random projection of the output, so it needs no labels."""
    ends = [tensor for tensor in _floats(output) if tensor.requires_grad]
    edges = [merge.edge for merge in merges if merge.edge is not None]
    if not ends or not edges:
        return [None] * len(merges)
    generator = torch.Generator().manual_seed(0)
    directions = [torch.randn(end.shape, generator=generator).to(end) for end in ends]
    found = iter(torch.autograd.grad(ends, edges, directions, retain_graph=True, allow_unused=True))
    return [m.branch_gradient(None if m.edge is None else next(found)) for m in merges]


def _floats(output: Any) -> list[Tensor]:
    """Its floating-point tensors; or, if it has none, those that it has."""
    tensors = list(tensors_in(output))
    return [t for t in tensors if t.is_floating_point()] or [t.float() for t in tensors]


def _relative_change(intact: list[Tensor], cut: list[Tensor]) -> float:
    if [t.shape for t in intact] != [t.shape for t in cut]:
        return math.nan
    # Masked logits are −∞ with or without the cut.
    pairs = [(a[~a.isinf()], b[~a.isinf()]) for a, b in zip(intact, cut, strict=True)]
    size = norm(*(before for before, _ in pairs))
    return norm(*(after - before for before, after in pairs)) / size if size else math.nan


def _score(metric: Callable[[Any], Any], output: Any) -> float:
    with torch.no_grad():
        score = metric(output)
    try:
        return float(score.detach() if isinstance(score, Tensor) else score)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"metric must give one number, not {score!r:.60}.") from error
