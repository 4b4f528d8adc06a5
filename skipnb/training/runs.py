"""From configurations to records, by way of the training loop and its checkpoints."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import torch

from skipnb.datasets.images import load_shared
from skipnb.datasets.microscopy import load_shared_splits
from skipnb.files import write_atomically
from skipnb.models import Network
from skipnb.progress import progress_bar
from skipnb.training import provenance, tensor_files
from skipnb.training.checks import check, inherited
from skipnb.training.config import Config, seeded, to_json
from skipnb.training.devices import cpu_threads, pick_device, training_dtype
from skipnb.training.loop import Trainer, task_for
from skipnb.training.measurements import MEASUREMENTS
from skipnb.training.records import Record, rounded
from skipnb.training.tile_task import Tiles

CHECKPOINT_SECONDS = 10.0


class Run:
    """One configuration in training, or a stack of them."""

    def __init__(
        self, configs: Sequence[Config], device: torch.device, precision: str = "float32"
    ) -> None:
        self.configs, first = configs, configs[0]
        models, recipes = [_at_the_start(c, device) for c in configs], [c.recipe for c in configs]
        data = load_shared_splits(first.data) if first.data.has_masks else load_shared(first.data)
        teacher = _trained(first.teacher, device)[0] if first.teacher else None
        self.task = task_for(data, models[0], first.recipe, device, teacher)
        # Fully connected networks get one precision, whether or not they land in a stack.
        dtype = torch.float32 if first.data.flat else training_dtype(device, precision)
        self.trainer = Trainer(
            models, recipes, self.task, seed=first.seed, device=device, dtype=dtype
        )
        self.environment = provenance.environment(device, self.trainer.dtype)
        self.epoch, self.seconds = 0, 0.0
        self.curves: list[dict[str, list[float]]] = [{} for _ in configs]
        self.measured: list[dict[str, Any]] = [{} for _ in configs]

    def epochs(self, checkpoint: Path | None = None) -> Iterator[int]:
        """Train to the end, from the checkpoint if there is one. Yields the epochs done."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        else:
            self._measure(every_epoch=True)
        saved = self.seconds
        while self.epoch < self.trainer.epochs and (alive := self._alive()):
            start = time.perf_counter()
            for name, values in self.trainer.epoch(self.epoch).items():
                for member in alive:
                    self.curves[member].setdefault(name, []).append(values[member])
            self._measure(every_epoch=True)
            self.epoch += 1
            self.seconds += time.perf_counter() - start
            due = self.seconds - saved >= CHECKPOINT_SECONDS and self.epoch < self.trainer.epochs
            if checkpoint and due:
                self._save(checkpoint)
                saved = self.seconds
            yield self.epoch

    def records(self) -> list[Record]:
        self._measure(every_epoch=False)
        train_scores, alive = self.trainer.evaluate("train"), self._alive()
        models = self.trainer.members() if any(c.keep_weights for c in self.configs) else []
        records = []
        for index, (config, curves) in enumerate(zip(self.configs, self.curves, strict=True)):
            model = models[index] if config.keep_weights else None
            final = {name: curve[-1] for name, curve in curves.items()}
            final |= {name: values[index] for name, values in train_scores.items()}
            if config.start and "start" in config.measure:
                self.measured[index]["start"] = _trained(config.start, self.trainer.device)[1]
            diverged = index not in alive or not math.isfinite(final["train_loss"])
            record = Record(
                config,
                diverged=diverged,
                curves=rounded(curves),
                final={} if diverged else rounded(final),
                measured=rounded(self.measured[index]),
                seconds=round(self.seconds / len(self.configs), 3),
                environment=self.environment,
                weights=tensor_files.pack(model.state_dict()) if model else None,
            )
            records.append(record)
        return records

    def _alive(self) -> list[int]:
        losses = (curves.get("train_loss", [0.0])[-1] for curves in self.curves)
        return [member for member, loss in enumerate(losses) if math.isfinite(loss)]

    def _measure(self, *, every_epoch: bool) -> None:
        for name in self.configs[0].measure:
            measurement = MEASUREMENTS.get(name)
            if measurement is None or measurement.every_epoch != every_epoch:
                continue
            (x, y), count = self.task.splits[measurement.split], measurement.examples
            for model, measured in zip(self.trainer.members(), self.measured, strict=True):
                with seeded(self.configs[0].seed, self.trainer.device):
                    result = measurement.take(cast(Network, model), x[:count], y[:count])
                measured[name] = [*measured.get(name, []), result] if every_epoch else result

    def _save(self, checkpoint: Path) -> None:
        notes = {name: getattr(self, name) for name in ("epoch", "seconds", "curves", "measured")}
        write_atomically(checkpoint, tensor_files.pack(self.trainer.state(), **notes))

    def _restore(self, checkpoint: Path) -> None:
        tensors, notes = tensor_files.unpack(checkpoint)
        for name, tensor in self.trainer.state().items():
            # A checkpoint from another device may lack the loss scale, and nothing else.
            if name in tensors or not name.startswith("scaler."):
                tensor.copy_(tensors[name])
        self.epoch, self.seconds = notes["epoch"], notes["seconds"]
        self.curves, self.measured = notes["curves"], notes["measured"]


def _at_the_start(config: Config, device: torch.device) -> Network:
    """Fresh weights, replaced by those of the `start` run wherever name and shape agree."""
    model = config.build()
    if config.start:
        model.load_state_dict(inherited(model, _trained(config.start, device)[0]), strict=False)
    return model


def _trained(config: Config, device: torch.device) -> tuple[Network, dict[str, float]]:
    """The network of a run that others build on, and the ends of its curves.

    Each process trains it again, so that no record depends on another file or on a sweep's order.
    """
    return _train_once(to_json(config.to_dict()), device)


@lru_cache(maxsize=16)
def _train_once(config: str, device: torch.device) -> tuple[Network, dict[str, float]]:
    with cpu_threads(1):
        run = Run([Config.from_dict(json.loads(config))], device)
        for _ in run.epochs():
            pass
    ends = {name: curve[-1] for name, curve in run.curves[0].items()}
    return cast(Network, run.trainer.members()[0].eval()), ends


def count_epochs(config: Config) -> int:
    examples = Tiles.examples if config.data.has_masks else len(load_shared(config.data).train_y)
    per_epoch, steps = config.recipe.length(examples)
    return math.ceil(steps / per_epoch)


def train(
    config: Config,
    *,
    device: str | None = None,
    progress: bool = True,
    on_epoch: Callable[[dict[str, list[float]]], bool | None] | None = None,
) -> Record | None:
    """Train one configuration here and now, on one thread, and store nothing.

    `on_epoch` gets the curves so far. If it returns False, training stops and there is no record.
    """
    check(config)
    with cpu_threads(1):
        run = Run([config], pick_device(device))
        with progress_bar(config.model, run.trainer.epochs, show=progress, unit="epoch") as bar:
            for _ in run.epochs():
                bar.update()
                if on_epoch and on_epoch(run.curves[0]) is False:
                    return None
        return run.records()[0]
