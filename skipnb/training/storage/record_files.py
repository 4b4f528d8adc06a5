"""A record's file: JSON with a version, a field to a line."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skipnb.errors import SkipnbError
from skipnb.files import write_atomically
from skipnb.training.config import Config
from skipnb.training.own.options import to_json

FORMAT = 1
_FIELDS = {"config", "diverged", "curves", "final", "measured", "seconds", "environment"}
_SCORES = ("train_loss", "train_error", "test_loss", "test_error")


def record_path(folder: Path, config: Config) -> Path:
    return folder / f"{config.name}.json"


def write(folder: Path, config: Config, weights: bytes | Path | None, **fields: Any) -> None:
    path = record_path(folder, config)
    # The JSON goes last: once it is there, everything is.
    if weights is not None:
        content = weights.read_bytes() if isinstance(weights, Path) else weights
        write_atomically(path.with_suffix(".safetensors"), content)
    stored = {"format": FORMAT, "config": config.to_dict(), **fields}
    lines = (f' "{name}": {to_json(_without_nan(value))}' for name, value in stored.items())
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def parse(read: Callable[[], bytes], path: Path) -> dict[str, Any]:
    """A record's fields. `path` is where it lies, or would if it were not packed."""
    try:
        stored = json.loads(read())
        version = stored.pop("format")
        if version != FORMAT or version is True:
            raise SkipnbError(
                f"{path} has record format {version!r}; this skipnb reads format {FORMAT}. "
                "Upgrade skipnb to open it."
            )
        stored |= {name: _with_nan(stored[name]) for name in ("curves", "final", "measured")}
        _require_sound(stored)
        config = Config.from_dict(stored["config"])
        if lost := {*config.measure} - stored["measured"].keys():
            raise ValueError(f"it lacks the measurement {min(lost)}")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SkipnbError(
            f"{path} is not a readable record ({error}). Move it away to train that run again."
        ) from error
    weights = path.with_suffix(".safetensors") if config.keep_weights else None
    return stored | {"config": config, "weights": weights}


def rounded(value: Any) -> Any:
    """Six significant digits: all that float32 gives, at a third of the text."""
    return _map_leaves(value, lambda x: float(f"{x:.6g}") if isinstance(x, float) else x)


def _require_sound(stored: dict[str, Any]) -> None:
    """So that damage is met here, where the file can be named, and not in some later figure."""
    if odd := stored.keys() ^ _FIELDS:
        raise ValueError(f"the field {min(odd)} is missing or unknown")
    for name, kind in {"diverged": bool, "measured": dict, "environment": dict}.items():
        if not isinstance(stored[name], kind):
            raise ValueError(f"its {name} is not a {kind.__name__}")
    curves, final = stored["curves"], stored["final"]
    numbers = [stored["seconds"], *final.values(), *(x for c in curves.values() for x in c)]
    lists = all(type(curve) is list for curve in curves.values())
    if not lists or not {*map(type, numbers)} <= {int, float}:
        raise ValueError("a score or a time is not a number")
    if lost := [name for name in _SCORES if curves and name in final and not curves.get(name)]:
        raise ValueError(f"it has no curve of {lost[0]}")
    if not stored["diverged"] and (missing := curves.keys() - final.keys()):
        raise ValueError(f"it has no final {min(missing)}")


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are stored as null."""
    return _map_leaves(
        value, lambda x: None if isinstance(x, float) and not math.isfinite(x) else x
    )


def _with_nan(value: Any) -> Any:
    return _map_leaves(value, lambda x: math.nan if x is None else x)


def _map_leaves(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: _map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_leaves(item, change) for item in value]
    return change(value)
