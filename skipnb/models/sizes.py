"""Refuse a network that is far too large, before any of it is allocated."""

import inspect
from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from skipnb import limits
from skipnb.errors import OptionError

_Options = ParamSpec("_Options")
_Network = TypeVar("_Network")
_LIMITS = dict.fromkeys(("depth", "blocks", "layers"), limits.LAYERS) | {"levels": limits.LEVELS}
_SURELY_SMALL = {"depth": 200, "levels": 4}  # and 64 for any other option


def limited(build: Callable[_Options, _Network]) -> Callable[_Options, _Network]:
    """Unless its options are modest, `build` is first rehearsed on tensors that hold nothing."""
    signature = inspect.signature(build)

    @wraps(build)
    def checked(*args: _Options.args, **kwargs: _Options.kwargs) -> _Network:
        options, large = dict(zip(signature.parameters, args, strict=False)) | kwargs, False
        for name, value in options.items():
            counts = value if isinstance(value, tuple | list) else [value]
            size = sum(int(count) for count in counts if isinstance(count, Integral))
            if size > (limit := _LIMITS.get(name, limits.PARAMETERS)):
                raise OptionError(f"{name}={size:,} is past the limit, which is {limit:,}.")
            large |= size > _SURELY_SMALL.get(name, 64)
        if large and torch.get_default_device().type != "meta":
            with torch.device("meta"), _Counting(build.__name__):
                build(*args, **{k: v for k, v in kwargs.items() if not callable(v)})  # type: ignore[arg-type]
        return build(*args, **kwargs)

    return checked


class _Counting(TorchFunctionMode):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.count = name, 0

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = function.__name__, kwargs or {}
        if name.endswith("_") and not name.endswith("__"):  # it initialises, slowly on this device
            return args[0] if args else kwargs["tensor"]
        result = function(*args, **kwargs)
        self.count += result.numel() if name in ("empty", "zeros", "ones", "full") else 0
        if self.count > limits.PARAMETERS:
            raise OptionError(
                f"This {self.name} would pass the limit of {limits.PARAMETERS:,} parameters. "
                "Make it narrower or shallower."
            )
        return result
