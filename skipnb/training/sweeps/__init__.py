"""Run a grid of configurations, keeping what is done and resuming what is not."""

import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.files import results_folder
from skipnb.progress import in_notebook, progress_bar, show_in_notebook
from skipnb.training.config import Config
from skipnb.training.fast.devices import PRECISIONS, cores, pick_device
from skipnb.training.own.checks import check
from skipnb.training.own.options import to_json
from skipnb.training.records import Records
from skipnb.training.storage.naming import depth_of
from skipnb.training.sweeps import streams
from skipnb.training.sweeps.jobs import Job, count_epochs, plan_jobs
from skipnb.training.sweeps.store import Store
from skipnb.training.sweeps.streams import Order
from skipnb.training.sweeps.workers import run_in_workers


def sweep(
    configs: Iterable[Config],
    *,
    out: Path | str | Store | None = None,
    device: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str = "float32",
    progress: bool = True,
) -> Records:
    """One record for each configuration, trained unless the folder `out` already has it.

    An interrupted sweep resumes where it stopped.

    Args:
        configs: The runs. The records come back in this order.
        out: The folder of records. By default, `sweeps` in your results folder.
        device: "cpu", "cuda" and so on. By default, a CUDA GPU if there is one.
        jobs: The number of processes. By default, one a core, or one a GPU.
        scheduler: The address of a Dask scheduler, whose workers then train.
        precision: "mixed" trains in 16 bits where the device has them natively.
        progress: Whether to show a bar, and in a notebook to say which runs were stored.
    """
    configs = list(configs)
    require_choice("precision", precision, PRECISIONS)
    if not isinstance(out, Store):
        folder = Path(out).expanduser().resolve() if out else results_folder() / "sweeps"
        out = Store(folder, root=folder if out else folder.parent)
    if scheduler and jobs is not None:
        raise OptionError("Give jobs or a scheduler, not both: a scheduler's workers are the jobs.")
    devices = [] if scheduler else worker_devices(device, jobs)
    missing = {config for config in configs if not out.find(config)}  # names a damaged record now
    pending = [job for job in plan_jobs(configs, precision) if missing & {*job.configs}]
    if progress and in_notebook():
        _say_what_is_stored(configs, pending, out)
    if pending and scheduler:
        from skipnb.training.sweeps.cluster import run_on_cluster

        for job in pending:
            if job.donors(out):  # a worker may not see the folder that they lie in
                job.complete(out, "cpu")
        pending = [job for job in pending if not job.done(out)]
        with progress_bar("training", len(pending), show=progress, unit="job") as bar:
            run_on_cluster(pending, out, device, scheduler, bar.update)
    elif pending:
        # Long jobs first, so that no worker is left with one at the end while the others idle.
        if len(devices) > 1:
            pending.sort(key=lambda job: -depth_of(job.configs[0]))
        run_here([Order(job, out) for job in pending], devices, progress=progress)
    return Records(out[config] for config in configs)


def _say_what_is_stored(configs: list[Config], pending: list[Job], store: Store) -> None:
    """Else a cell that is run again seems to have trained again."""
    total = len(set(configs))
    if stored := total - sum(len(job.configs) for job in pending if not job.donors(store)):
        show_in_notebook(
            f"Stored earlier, and not trained again: {stored} of {total} run{'s' * (total > 1)}, "
            f'from {store.root}.\nTo train afresh, add out="a-new-folder" to the call.'
        )


def run_here(
    orders: Sequence[Order], devices: list[str], *, progress: bool, deadline: float = math.inf
) -> None:
    """Complete the jobs on this machine, in this order, until the `time.monotonic` deadline."""
    firsts = {job.name: job.configs[0] for job, _ in orders}
    for config in {_what_checks_read(config): config for config in firsts.values()}.values():
        check(config)
    done = dict.fromkeys(firsts, 0)
    total = {name: count_epochs(config) for name, config in firsts.items()}
    label = f"training {sum(len(job.configs) for job, _ in orders)} networks"

    with progress_bar(label, sum(total.values()), show=progress, unit="epoch", smoothing=0) as bar:

        def report(name: str, epochs: int) -> None:
            if epochs > done.get(name, epochs):
                bar.update(epochs - done[name])
                done[name] = epochs

        timed = deadline < math.inf  # only a worker can be stopped in the middle of an epoch
        for wave in _waves(orders):
            groups = streams.grouped(wave, devices[0])
            if time.monotonic() >= deadline:
                break
            if timed or (len(devices) > 1 and len(groups) > 1):
                run_in_workers(groups, devices[: len(groups)], report, deadline)
            else:
                for group in groups:
                    streams.complete_all(group, devices[0], report)
        # Whatever is left is in another process's hands: wait for it, or take over if it dies.
        for job, store in [] if timed else orders:
            job.complete(store, devices[0], report)
            report(job.name, total[job.name])


def _what_checks_read(config: Config) -> str:
    recipe = vars(config.recipe) | {"lr": None, "momentum": None, "weight_decay": None}
    return to_json([config.model, config.options, vars(config.data), recipe, config.measure])


def _waves(orders: Sequence[Order]) -> list[list[Order]]:
    """A job waits, and then borrows, if another trains its networks, its start or its teacher."""
    trainings = [tuple(config.training for config in job.configs) for job, _ in orders]
    planned = {config for configs in trainings for config in configs}
    first: dict[tuple[Config, ...], Order] = {}
    later = []
    for order, configs in zip(orders, trainings, strict=True):
        waits = any(part in planned for c in configs for part in (c.start, c.teacher))
        if waits or first.setdefault(configs, order) is not order:
            later.append(order)
    return [list(first.values()), *_waves(later)] if orders else []


def worker_devices(device: str | None, jobs: int | None) -> list[str]:
    if jobs is not None:
        require_counts(jobs=jobs)
    chosen = pick_device(device)
    if chosen == torch.device("cuda"):
        gpus = torch.cuda.device_count()
        return [f"cuda:{worker % gpus}" for worker in range(jobs or gpus)]
    return [str(chosen)] * (jobs or (cores() if chosen.type == "cpu" else 1))
