"""A record is what a run leaves behind: one JSON file, and its weights if it keeps them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
from torch import Tensor

from skipnb.errors import OptionError, SkipnbError, require_choice
from skipnb.training.config import Config
from skipnb.training.own.code import matches
from skipnb.training.storage import networks, record_files, tables


@dataclass(frozen=True)
class Record:
    """One run's configuration and results.

    Args:
        config: What was trained.
        diverged: Whether the training loss stopped being finite.
        curves: "train_loss", "train_error", "test_loss" and "test_error", by epoch.
        final: The same four for the finished network; empty if it diverged.
        measured: The measurements that the configuration asked for.
        seconds: How long it took to train.
        environment: The device, precision and library versions.
        weights: The trained weights, or their file, if they were kept.
    """

    config: Config
    diverged: bool
    curves: dict[str, list[float]]
    final: dict[str, float]
    measured: dict[str, Any]
    seconds: float
    environment: dict[str, Any]
    weights: bytes | Path | None = field(default=None, compare=False, repr=False)

    def model(self) -> Any:
        """The trained network, on the CPU and in evaluation mode. Needs `keep_weights`."""
        return networks.unpack(self.config, self.weights)[0]

    def predict(self, pictures: Iterable[Path | str]) -> Tensor:
        """Class probabilities for each of the files `pictures`, prepared as in training."""
        if self.diverged:
            raise SkipnbError(f"{self.config.name} diverged, so it predicts nothing.")
        return networks.predict(self.config, self.weights, pictures)

    def score(self, metric: str) -> float:
        """The final value of `metric`. A diverged run's loss is infinite, and its error 1."""
        require_choice("metric", metric, self.final or self.curves or [metric])
        if self.diverged:
            return math.inf if metric.endswith("loss") else 1.0
        return self.final[metric]

    def in_memory(self) -> "Record":
        """This record with its weights read in, so that it no longer needs its folder."""
        on_disk = self.weights
        return replace(self, weights=on_disk.read_bytes()) if isinstance(on_disk, Path) else self

    def save(self, folder: Path | str) -> None:
        """Write it into `folder`, under the name of its configuration."""
        record_files.write(Path(folder), **vars(self))

    @classmethod
    def load(cls, path: Path | str) -> "Record":
        """Read the JSON file at `path`. This runs no code, and needs none of the reader's."""
        return cls(**record_files.parse(Path(path).read_bytes, Path(path)))


class Records(Sequence[Record]):
    """A sequence of `records`, with queries. A notebook shows it as a table."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = tuple(records)

    def where(self, **settings: Any) -> "Records":
        """Those with these `settings`, such as `depth=20, seed=0`, or `merge=MyMerge`."""
        wanted = settings.items()
        found = [r for r in self if all(matches(r.config.setting(k), v) for k, v in wanted)]
        if not found:
            edited = any(map(callable, settings.values()))
            advice = " If you have edited that code since, sweep again." if edited else ""
            raise OptionError(f"None of these {len(self)} records has {settings}.{advice}")
        return Records(found)

    def values(self, setting: str) -> list[Any]:
        """The values that `setting` takes, in the order of the grid."""
        return list(dict.fromkeys(record.config.setting(setting) for record in self))

    def best(self) -> "Records":
        """For each seed, the run with the lowest training loss. Test data never picks."""
        seeds = (self.where(seed=seed) for seed in self.values("seed"))
        # The name settles a tie, which the order of the records must not.
        return Records(min(s, key=lambda r: (r.score("train_loss"), r.config.name)) for s in seeds)

    def final(self, metric: str) -> np.ndarray:
        """Each run's `score` on `metric`, such as "test_error"."""
        return np.array([record.score(metric) for record in self])

    def curves(self, metric: str) -> np.ndarray:
        """The curves of `metric`, (runs, epochs). A diverged run's curve continues as NaN."""
        curves = [record.curves[metric] for record in self]
        longest = max(map(len, curves))
        return np.array([curve + [math.nan] * (longest - len(curve)) for curve in curves])

    def rows(self) -> list[dict[str, Any]]:
        """A flat dictionary a run, fit for a data frame. A diverged run's scores are None."""
        return tables.rows_of(self)

    def to_csv(self, path: Path | str) -> None:
        """Write `rows` to `path`. Text that a spreadsheet would run gets an apostrophe first."""
        tables.write_csv(self.rows(), Path(path).expanduser())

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

    def _repr_html_(self) -> str | None:
        return tables.as_html(self.rows()) if self else None
