"""A survey measures one published model and trains nothing, so its samples are passages of text."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skipnb.errors import SkipnbError
from skipnb.experiments.claims import Claim
from skipnb.files import BOOK_RECORDS, write_atomically

FORMAT = 1
Results = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    name: str
    model: str  # on the model hub
    measure: Callable[[str], Results]
    chapter: str = "14-residual-stream"

    def path(self, root: Path | str) -> Path:
        return Path(root).expanduser() / "surveys" / f"{self.name}.json"

    def record(self, root: Path | str) -> Path:
        """Measure, unless that folder has the record."""
        if not (path := self.path(root)).exists():
            with torch.no_grad():
                results = self.measure(self.model)
            versions = {name: version(name) for name in ("torch", "transformers")}
            record = {"format": FORMAT, "model": self.model, "environment": versions}
            text = json.dumps(record | {"results": results}, default=_short, separators=(",", ":"))
            write_atomically(path, text.encode())
        return path

    def recorded(self, *, root: Path | str = BOOK_RECORDS) -> Results:
        """The results. Those under "passages" are arrays with a row for each passage."""
        path = self.path(root)
        try:
            record = json.loads(path.read_bytes())
            if record["format"] != FORMAT:
                raise SkipnbError(f"{path} has format {record['format']}, so needs a newer skipnb.")
            results = record["results"]
            rows = {name: np.array(values) for name, values in results.get("passages", {}).items()}
        except (OSError, ValueError, KeyError, TypeError) as error:
            remedy = f"Delete it if it is there, and run: skipnb survey {self.name}"
            raise SkipnbError(f"{path} is missing or damaged. {remedy}") from error
        return results | {"passages": rows}


def _short(tensor: torch.Tensor) -> Any:
    return np.vectorize(lambda value: float(f"{value:.5g}"))(tensor.numpy()).tolist()


@dataclass(frozen=True, kw_only=True)
class PassageClaim(Claim):
    """Its two quantities each get one passage's row of every measurement."""

    experiment: Survey  # type: ignore[assignment]

    def judge(self, root: Path | str = BOOK_RECORDS) -> dict[str, Any]:
        if not self.experiment.path(root).exists():
            return self._line()
        rows = self.experiment.recorded(root=root)["passages"]
        count = len(rows["intact"])
        sample = f"one published model, with the interval over {count} held-out passages"
        about = {"seeds": count, "scale": "published", "sample": sample}
        return self._line() | about | self._found(root, rows)

    def _samples(self, records: Any) -> dict[int, Any]:
        passages = range(len(records["intact"]))
        return {i: {name: values[i] for name, values in records.items()} for i in passages}
