"""A run's name: a hash of all that its configuration says. Released names never change."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

from skipnb.training.own.options import defaults, to_json


def name_of(config: Any, *, as_typed: bool = False) -> str:
    """`as_typed`, the name changes with spelling too. Older records and checkpoints carry it."""
    digest = hashlib.sha256(to_json(_settings(config, as_typed)).encode()).hexdigest()
    depth = f"-{depth_of(config)}" if depth_of(config) else ""
    return f"{config.model.partition('#')[0]}{depth}-seed{config.seed}-{digest[:12]}"


def depth_of(config: Any) -> float:
    """The option `depth` if it is a number, else 0."""
    depth = config.options.get("depth")
    return canonical(depth) if type(depth) in (int, float) else 0


def canonical(value: Any) -> Any:
    """One spelling for 2 and 2.0, and for a list and a tuple."""
    if isinstance(value, tuple | list):
        return tuple(map(canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _settings(value: Any, as_typed: bool) -> Any:
    """Without defaults, so that a field added in a later release leaves old names as they are."""
    if not is_dataclass(value):
        return value if as_typed else canonical(value)
    chosen = {f.name: v for f in fields(value) if (v := getattr(value, f.name)) != f.default}
    if "options" in chosen and not as_typed:
        usual, options = defaults(chosen["model"]), chosen["options"].items()
        chosen["options"] = {n: canonical(v) for n, v in options if (n, v) not in usual.items()}
    return {name: _settings(part, as_typed) for name, part in chosen.items()}
