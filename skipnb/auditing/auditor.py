"""The audit: for each batch one traced pass, and then a pass for each cut."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from typing import Any

from torch import nn
from torch.utils.data import DataLoader

from skipnb.auditing.batches import Batch, read_batches, score
from skipnb.auditing.borrowing import require_traceable
from skipnb.auditing.cutting import SIDES
from skipnb.auditing.passes import Traced, trace
from skipnb.auditing.report import Report
from skipnb.auditing.skips import Choice, Skip, averaged, chosen
from skipnb.errors import OptionError, require_choice
from skipnb.progress import progress_bar

_QUICK = 20  # passes, which need no progress bar


def audit(
    model: nn.Module,
    /,
    *inputs: Any,
    cuts: bool | str = True,
    metric: Callable[..., Any] | None = None,
    batches: Iterable[Any] | None = None,
    skips: Choice = "*",
    **keyword_inputs: Any,
) -> Report:
    """Find and measure the skip connections of any model, in its present mode.

    The model, the inputs and the random state are left as they were.

    Args:
        model: Any `nn.Module`. It is called as `model(*inputs, **keyword_inputs)`.
        *inputs: An example to run, as tensors.
        cuts: Which term of each skip to remove in turn: "branch", "shortcut", True for both, or
            False for neither. Each cut costs a forward pass.
        metric: Maps the output to one number, whose change the cuts then report. If it has a second
            argument, it gets the batch too. Without it, cuts report the output's relative change.
        batches: In place of one example, a list of them or a `DataLoader`. The report then has
            their mean, and their spread.
        skips: Which to cut, as for `Report.find`. By default, all.
        **keyword_inputs: The model's inputs that go by name.

    Returns:
        A `Report`: a figure and a table in a notebook, and text elsewhere.
    """
    require_traceable(model)
    sides = _sides(cuts)
    if len(inputs) == 1 and isinstance(inputs[0], DataLoader) and batches is None:
        batches, inputs = inputs[0], inputs[1:]
    if not (inputs or keyword_inputs) if batches is None else inputs:
        raise OptionError("audit needs an example to run, audit(model, x), or else batches=.")
    if batches is None:
        examples = [Batch(inputs, keyword_inputs, keyword_inputs or inputs)]
    else:
        examples = [
            replace(b, kwargs=b.kwargs | keyword_inputs) for b in read_batches(model, batches)
        ]

    found: list[list[Skip]] = []
    unread: dict[str, None] = {}
    baselines = []
    with ExitStack() as stack:
        for batch in examples:
            traced = trace(model, batch)
            baseline = score(metric, traced.output, batch) if metric else 0.0
            wanted = list(product(chosen(traced.skips, skips) if traced.skips else [], sides))
            if not found:  # only now is the number of cuts known
                total = len(examples) * (1 + len(wanted))
                bar = progress_bar("auditing", total, show=total > _QUICK, unit="pass")
                stack.enter_context(bar)
            bar.update()
            for index, side in wanted:
                change = _change(traced, index, side, metric) - baseline
                traced.skips[index] = replace(traced.skips[index], **{f"{side}_cut": change})
                bar.update()
            found.append(traced.skips)
            baselines.append(baseline)
            unread |= traced.unread
    intact = sum(baselines) / len(baselines) if metric else None
    name = type(model).__name__
    return Report(name, model.training, averaged(found), intact, len(examples), tuple(unread))


def _change(traced: Traced, index: int, side: str, metric: Callable[..., Any] | None) -> Any:
    if metric:
        return score(metric, traced.cut(index, side), traced.batch)
    if not traced.floats:
        raise OptionError(
            f"The output, a {type(traced.output).__name__}, has no tensor to compare. "
            "Give a metric, or cuts=False."
        )
    return traced.relative_change(traced.cut(index, side))


def _sides(cuts: Any) -> tuple[str, ...]:
    if cuts in (True, False, None):
        return SIDES if cuts else ()
    require_choice("cuts", cuts, (True, False, *SIDES, "both"))
    return SIDES if cuts == "both" else (cuts,)
