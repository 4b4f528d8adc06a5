"""Running a reader's model without leaving a trace on it."""

import copy
import random
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.auditing.operations import input_tensors, is_continuous
from skipnb.errors import OptionError

_HOOKS = frozenset(k for k, v in vars(nn.Module()).items() if "hook" in k and isinstance(v, dict))
_COPIED = (Tensor, dict, list, set, deque, np.ndarray)


def require_traceable(model: object) -> None:
    if not isinstance(model, nn.Module):
        hint = " Give its .module()." * (type(model).__name__ == "ExportedProgram")
        raise OptionError(f"This needs a torch.nn.Module, not a {type(model).__name__}.{hint}")
    for name, part in model.named_modules():
        where = name or "The model"
        if isinstance(part, torch.jit.ScriptModule):
            raise OptionError(
                f"{where} is TorchScript, whose calls are hidden. Audit the original."
            )
        if ".quantized" in type(part).__module__ and "FloatFunctional" not in type(part).__name__:
            raise OptionError(f"{where} is quantised, which hides its weights. Audit the original.")
        for weight in part._parameters.values():
            if weight is not None and (nn.parameter.is_lazy(weight) or weight.is_meta):
                raise OptionError(f"{where} has no weights yet. Load them, or run the model once.")


@contextmanager
def borrowed(model: nn.Module, *, share_weights: bool = False) -> Iterator[None]:
    """For a while, every module has copies of its tensors and attributes, and all weights train.

    The random generators are put back too, so every pass draws the same dropout masks.
    With `share_weights`, the weights are frozen in place of being copied.
    """
    originals = [(part, vars(part)) for part in model.modules()]
    shared = model.parameters() if share_weights else ()
    copies: dict[int, Any] = {
        id(weight): _like(weight, weight.detach(), False) for weight in shared
    }
    # A hook's handle points to its table, so these are shared, and refilled afterwards.
    tables = [v for _, own in originals for k, v in own.items() if k in _HOOKS]
    hooks = {id(table): table.copy() for table in tables if table}
    generators = random.getstate(), np.random.get_state()
    device = next((weight.device for weight in model.parameters()), torch.device("cpu"))
    gpus = [] if device.type == "cpu" else [device]
    with ExitStack() as stack:
        stack.enter_context(
            torch.random.fork_rng(gpus, device_type=device.type if gpus else "cuda")
        )
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if "torch._dynamo" in sys.modules:  # else nothing can have been compiled
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        try:
            for part, own in originals:
                twins = {k: v if k in _HOOKS else _twin(v, copies) for k, v in own.items()}
                object.__setattr__(part, "__dict__", twins)
            yield
        finally:
            for part, own in originals:
                object.__setattr__(part, "__dict__", own)
            for table in tables:
                if table or id(table) in hooks:
                    table.clear()
                    table.update(hooks.get(id(table), {}))
            random.setstate(generators[0])
            np.random.set_state(generators[1])


def _twin(value: Any, copies: dict[int, Any]) -> Any:
    """A copy of a tensor, array or container, and of those within it. Tied ones stay tied."""
    if not isinstance(value, _COPIED):
        return value
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, Tensor):
        twin = _like(value, value.detach().clone(), is_continuous(value))
        return copies.setdefault(id(value), twin)
    own: Any = copies.setdefault(id(value), copy.copy(value))
    if isinstance(value, dict | list | deque):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, _COPIED):
                own[key] = _twin(item, copies)
    return own


def _like(original: Tensor, values: Tensor, trains: bool) -> Tensor:
    if isinstance(original, nn.Parameter):
        values = Tensor._make_subclass(type(original), values, trains)
    vars(values).update(vars(original))
    return values


def copied(inputs: Any, *, gradients: bool = False) -> Any:
    """A copy that the model may overwrite. With `gradients`, it takes part in autograd."""
    copies = {}
    for tensor in input_tensors(inputs):
        wanted = tensor.is_floating_point() and (gradients or tensor.requires_grad)
        copies[id(tensor)] = tensor.detach().clone().requires_grad_(wanted).clone()
    return _replaced(inputs, copies)


def _replaced(value: Any, copies: dict[int, Tensor]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(item, copies) for item in value)
    if type(value) is dict:
        return {key: _replaced(item, copies) for key, item in value.items()}
    return copy.deepcopy(value, dict(copies)) if any(True for _ in input_tensors(value)) else value
