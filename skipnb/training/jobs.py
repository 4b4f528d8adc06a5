"""A job is what one worker trains at a time: a single run, or a stack of runs."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from skipnb.files import cannot_write, write_atomically
from skipnb.training.config import Config, to_json
from skipnb.training.devices import cpu_threads, pick_device
from skipnb.training.records import Record, record_path
from skipnb.training.runs import Run

STACKABLE = ("highway_mlp", "plain_mlp", "shortcut_mlp")
STACK_SIZE = 8
UNFINISHED = ".unfinished"  # in a results folder: checkpoints and locks
_ROOM_FOR_A_RECORD = 1 << 16

Report = Callable[[str, int], None]  # called with a job's name and its epochs done


@dataclass(frozen=True)
class Job:
    configs: tuple[Config, ...]
    threads: int | None = 1  # None leaves it to torch
    precision: str = "float32"

    @property
    def name(self) -> str:
        names = " ".join(config.name for config in self.configs)
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    def done(self, folder: Path) -> bool:
        return all(record_path(folder, config).exists() for config in self.configs)

    def train(
        self, device: str | None, checkpoint: Path | None = None, report: Report | None = None
    ) -> list[Record]:
        with cpu_threads(self.threads):
            run = Run(self.configs, pick_device(device), self.precision)
            for epoch in run.epochs(checkpoint):
                if report:
                    report(self.name, epoch)
            return run.records()

    def store(self, records: Sequence[Record], folder: Path) -> None:
        """Save the records that are missing. One that exists is never replaced."""
        for record in records:
            if not record_path(folder, record.config).exists():
                record.save(folder)

    def complete(
        self, folder: Path, device: str | None, report: Report | None = None, *, wait: bool = True
    ) -> None:
        """Train or resume, and store. If another process is at it: wait for it, or return."""
        scratch = folder / UNFINISHED / self.name
        try:
            scratch.parent.mkdir(parents=True, exist_ok=True)
            # The system releases this lock when its holder dies, however it dies.
            with FileLock(scratch.with_suffix(".lock"), timeout=-1 if wait else 0):
                if not self.done(folder):
                    with self._room_kept(scratch / "room"):
                        records = self.train(device, scratch / "checkpoint.safetensors", report)
                    self.store(records, folder)
                shutil.rmtree(scratch, ignore_errors=True)
        except Timeout:
            return
        except OSError as error:
            raise cannot_write(folder, error) from error

    @contextmanager
    def _room_kept(self, placeholder: Path) -> Iterator[None]:
        """Hold disk space for the results, so that a full disk stops a run before it starts."""
        kept = (c.build().state_dict().values() for c in self.configs if c.keep_weights)
        weights = sum(tensor.nbytes + 200 for tensors in kept for tensor in tensors)
        write_atomically(placeholder, bytes(_ROOM_FOR_A_RECORD * len(self.configs) + weights))
        try:
            yield
        finally:
            placeholder.unlink(missing_ok=True)


def plan_jobs(configs: Sequence[Config], precision: str = "float32") -> list[Job]:
    """Share a grid out into jobs.

    Stacks and thread counts change the last bits of a result. They depend on the grid alone, not on
    the workers or on what is left to do, so every way of running a grid gives the same numbers.
    """
    groups: dict[str, list[Config]] = {}
    for config in {config.name: config for config in configs}.values():
        groups.setdefault(_what_a_stack_shares(config), []).append(config)
    jobs = [
        Job(tuple(group[start : start + STACK_SIZE]), precision=precision)
        for group in groups.values()
        for start in range(0, len(group), STACK_SIZE)
    ]
    if len(jobs) == 1 and jobs[0].configs[0].model not in STACKABLE:
        return [replace(jobs[0], threads=None)]  # a lone convolutional network may use every core
    return jobs


def _what_a_stack_shares(config: Config) -> str:
    recipe = config.recipe
    special = recipe.optimiser != "sgd" or recipe.clip or recipe.restart or recipe.imitate
    if config.model not in STACKABLE or config.options.get("batch_norm") or special:
        return config.name
    options = {name: value for name, value in config.options.items() if name != "gate_bias"}
    shared = ("epochs", "steps", "batch_size", "nesterov", "augment")
    batches = [getattr(recipe, name) for name in shared]
    return to_json([config.model, options, vars(config.data), batches, config.seed, config.measure])
