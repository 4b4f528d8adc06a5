"""A model and its options, checked and brought to the form in which a record holds them."""

import inspect
import json
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from torch import nn

from skipnb.errors import OptionError, require_choice
from skipnb.models.catalogue import MODELS
from skipnb.training.own.code import Code, as_setting, is_plain

# `where` and `rows` would not know which was meant.
_RESERVED = ("model", "options", "data", "recipe", "seed", "measure", "start", "teacher")


def settled(model: Any, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    if not isinstance(options, Mapping):
        raise OptionError(f"options is a dictionary of the model's arguments, not {options!r}.")
    if isinstance(model, nn.Module):
        raise OptionError(
            "A Config builds a new network for each seed, so give it the function or class, and "
            "the arguments as options. To train this very network, use fit."
        )
    if Code.is_spelled_by(model):
        return as_setting(model), {name: as_setting(value) for name, value in options.items()}
    if callable(model) and model not in MODELS.values():
        return Code.of(model), _own_options(model, options)
    name = model.__name__ if callable(model) else model
    require_choice("model", name, MODELS)
    return name, _book_options(name, options)


@cache
def defaults(model: str) -> dict[str, Any]:
    """Of one of the book's models. A reader's are among its options, since they may be edited."""
    parameters = inspect.signature(MODELS[model]).parameters if model in MODELS else {}
    return {name: parameter.default for name, parameter in parameters.items()}


def to_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda number: number.tolist())


def _own_options(model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    name, signature = getattr(model, "__name__", "Your model"), inspect.signature(model)
    try:
        signature.bind(**options)
    except TypeError as error:
        raise OptionError(f"{name}{signature} cannot take these options: {error}.") from error
    if taken := options.keys() & _RESERVED:
        raise OptionError(f"{min(taken)!r} is a field of Config. Give the option another name.")
    unless_given = {
        name: p.default
        for name, p in signature.parameters.items()
        if is_plain(p.default) and name not in _RESERVED and p.kind != p.POSITIONAL_ONLY
    }
    return {name: as_setting(value) for name, value in {**unless_given, **options}.items()}


def _book_options(model: str, options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        require_choice(f"option of {model}", name, defaults(model))
    for name, value in {**defaults(model), **options}.items():
        if value is inspect.Parameter.empty:
            raise OptionError(f"{model} needs the option {name!r}.")
        if isinstance(value, float) and not math.isfinite(value):
            raise OptionError(f"{name} must be finite, not {value}.")
    return {name: _as_read_back(options[name]) for name in sorted(options)}


def _as_read_back(value: Any) -> Any:
    """Sequences as tuples, and NumPy's numbers as Python's."""
    if callable(value) or Code.is_spelled_by(value):
        return as_setting(value)
    value = json.loads(to_json(value))
    return tuple(value) if isinstance(value, list) else value
