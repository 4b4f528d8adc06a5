"""Running a reader's model without leaving a trace on it."""

import copy
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.auditing.operations import tensors_in
from skipnb.errors import OptionError


def require_traceable(model: object) -> None:
    if not isinstance(model, nn.Module):
        raise OptionError(f"audit needs a torch.nn.Module, not a {type(model).__name__}.")
    for name, part in model.named_modules():
        where = name or "The model"
        if isinstance(part, torch.jit.ScriptModule):
            raise OptionError(
                f"{where} is TorchScript, whose calls are hidden. Audit the original."
            )
        for weight in part._parameters.values():
            if weight is not None and (nn.parameter.is_lazy(weight) or weight.is_meta):
                raise OptionError(f"{where} has no weights yet. Load them, or run the model once.")


@contextmanager
def borrowed(model: nn.Module) -> Iterator[None]:
    """For a while, every module has copies of its tensors and attributes, and all weights train.

    The random generators are put back too, so every pass draws the same dropout masks.
    """
    copies: dict[int, Tensor | None] = {id(None): None}

    def twin(tensor: Any) -> Any:
        if id(tensor) not in copies:  # tied weights stay tied
            copied = tensor.detach().clone()
            trains = isinstance(tensor, nn.Parameter)
            copies[id(tensor)] = (
                nn.Parameter(copied, copied.is_floating_point()) if trains else copied
            )
        return copies[id(tensor)]

    originals = [(part, vars(part)) for part in model.modules()]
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
            for part, attributes in originals:
                own = {k: v.copy() if type(v) in (list, dict) else v for k, v in attributes.items()}
                own |= {k: twin(v) for k, v in attributes.items() if isinstance(v, Tensor)}
                for kind in ("_parameters", "_buffers"):
                    own[kind] = {name: twin(tensor) for name, tensor in attributes[kind].items()}
                object.__setattr__(part, "__dict__", own)
            yield
        finally:
            for part, attributes in originals:
                object.__setattr__(part, "__dict__", attributes)
            random.setstate(generators[0])
            np.random.set_state(generators[1])


def spare(inputs: Any) -> Any:
    """A copy that the model may overwrite, whose floating-point tensors take part in autograd."""
    copies = {}
    for tensor in tensors_in(inputs):
        copies[id(tensor)] = (
            tensor.detach().clone().requires_grad_(tensor.is_floating_point()).clone()
        )
    return _replaced(inputs, copies)


def _replaced(value: Any, copies: dict[int, Tensor]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(item, copies) for item in value)
    if type(value) is dict:
        return {key: _replaced(item, copies) for key, item in value.items()}
    return copy.deepcopy(value, dict(copies)) if any(True for _ in tensors_in(value)) else value


def running_module(names: dict[int, str]) -> str:
    """The innermost of these modules on Python's stack. Hooks would slow every layer down."""
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        code = frame.f_code
        if code.co_argcount and (name := names.get(id(frame.f_locals.get(code.co_varnames[0])))):
            return name
    return next(iter(names.values()))
