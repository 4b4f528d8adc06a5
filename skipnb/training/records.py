"""A record is what a run leaves behind: one JSON file, and its weights if it keeps them."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, overload

import numpy as np

from skipnb.errors import OptionError, SkipnbError, require_choice
from skipnb.files import write_atomically
from skipnb.models import Network
from skipnb.training.storage import tensor_files
from skipnb.training.config import Config, to_json

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """The fields are described in the manual's page on records."""

    config: Config
    diverged: bool
    curves: dict[str, list[float]]
    final: dict[str, float]
    measured: dict[str, Any]
    seconds: float
    environment: dict[str, Any]
    weights: bytes | Path | None = field(default=None, compare=False, repr=False)

    def model(self) -> Network:
        """The trained network, on the CPU and in evaluation mode."""
        if self.weights is None:
            raise SkipnbError(f"{self.config.name} kept no weights: train with keep_weights=True.")
        model = self.config.build()
        model.load_state_dict(tensor_files.unpack(self.weights)[0])
        return model.eval()

    def in_memory(self) -> "Record":
        """This record with its weights read in, so that it no longer needs its folder."""
        if isinstance(self.weights, Path):
            return replace(self, weights=self.weights.read_bytes())
        return self

    def save(self, folder: Path | str) -> None:
        path = record_path(Path(folder), self.config)
        # The JSON goes last: once it is there, everything is.
        if isinstance(weights := self.in_memory().weights, bytes):
            write_atomically(path.with_suffix(".safetensors"), weights)
        stored = {"format": FORMAT, **vars(self), "config": self.config.to_dict()}
        del stored["weights"]
        lines = (f' "{name}": {to_json(_without_nan(value))}' for name, value in stored.items())
        write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())

    @classmethod
    def load(cls, path: Path | str) -> "Record":
        return cls._parse(Path(path).read_bytes, Path(path))

    @classmethod
    def _parse(cls, read: Callable[[], bytes], path: Path) -> "Record":
        """`path` is where the record lies, or would if it were not packed."""
        try:
            stored = json.loads(read())
            version = stored.pop("format")
            if version != FORMAT or version is True:
                raise SkipnbError(
                    f"{path} has record format {version!r}; this skipnb reads format {FORMAT}. "
                    "Upgrade skipnb to open it."
                )
            numbers = {name: _with_nan(stored[name]) for name in ("curves", "final", "measured")}
            record = cls(**stored | numbers | {"config": Config.from_dict(stored["config"])})
            _require_sound(record)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise SkipnbError(
                f"{path} is not a readable record ({error}). Move it away to train that run again."
            ) from error
        if record.config.keep_weights:
            return replace(record, weights=path.with_suffix(".safetensors"))
        return record

    def score(self, metric: str) -> float:
        """A final metric. A diverged run answers nothing: its loss is infinite, its error 1."""
        require_choice("metric", metric, self.final or self.curves or [metric])
        if self.diverged:
            return math.inf if metric.endswith("loss") else 1.0
        return self.final[metric]


class Records(Sequence[Record]):
    """Some records, with the few queries that claims and figures need."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = tuple(records)

    def where(self, **settings: Any) -> "Records":
        """Those with the given settings, such as `depth=20, seed=0`."""
        found = [r for r in self if all(r.config.setting(k) == v for k, v in settings.items())]
        if not found:
            raise OptionError(f"None of these {len(self)} records has {settings}.")
        return Records(found)

    def values(self, setting: str) -> list[Any]:
        """The values that a setting takes, in the order of the grid."""
        return list(dict.fromkeys(record.config.setting(setting) for record in self))

    def best(self) -> "Records":
        """For each seed, the run with the lowest training loss. Test data never picks."""
        seeds = (self.where(seed=seed) for seed in self.values("seed"))
        # The name settles a tie, which the order of the records must not.
        return Records(
            min(runs, key=lambda run: (run.score("train_loss"), run.config.name)) for runs in seeds
        )

    def final(self, metric: str) -> np.ndarray:
        return np.array([record.score(metric) for record in self])

    def curves(self, metric: str) -> np.ndarray:
        """Runs × epochs. A diverged run's curve continues as NaN."""
        curves = [record.curves[metric] for record in self]
        longest = max(map(len, curves))
        return np.array([curve + [math.nan] * (longest - len(curve)) for curve in curves])

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> "Records": ...
    def __getitem__(self, index: int | slice) -> "Record | Records":
        return Records(self._records[index]) if isinstance(index, slice) else self._records[index]

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"<{len(self)} records>"


def record_path(folder: Path, config: Config) -> Path:
    return folder / f"{config.name}.json"


def rounded(value: Any) -> Any:
    """Six significant digits: all that float32 gives, at a third of the text."""
    return _map_leaves(value, lambda x: float(f"{x:.6g}") if isinstance(x, float) else x)


def _require_sound(record: Record) -> None:
    """So that damage is met here, where the file can be named, and not in some later figure."""
    kinds = {"diverged": bool, "measured": dict, "environment": dict, "weights": type(None)}
    curves = list(record.curves.values())
    numbers = [record.seconds, *record.final.values(), *(x for curve in curves for x in curve)]
    for name, kind in kinds.items():
        if not isinstance(getattr(record, name), kind):
            raise ValueError(f"its {name} is not a {kind.__name__}")
    if any(type(c) is not list for c in curves) or not {*map(type, numbers)} <= {int, float}:
        raise ValueError("a score or a time is not a number")
    if not record.diverged and (missing := record.curves.keys() - record.final.keys()):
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
