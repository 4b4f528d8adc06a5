"""Run a grid of configurations, keeping what is done and resuming what is not."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from skipnb.errors import OptionError, require_counts
from skipnb.files import results_folder
from skipnb.progress import progress_bar
from skipnb.training.config import Config, to_json
from skipnb.training.devices import cores, pick_device
from skipnb.training.jobs import Job, plan_jobs
from skipnb.training.records import Record, Records, find, record_path
from skipnb.training.runs import check, count_epochs
from skipnb.training.workers import run_in_workers


def sweep(
    configs: Iterable[Config],
    *,
    out: Path | str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    precision: str = "float32",
    progress: bool = True,
) -> Records:
    """One record for each configuration, trained unless the folder `out` already has it.

    `jobs` is the number of processes: by default one a core, or one a GPU. With `scheduler`, the
    address of a Dask scheduler, its workers train instead.
    """
    configs = list(configs)
    folder = Path(out).expanduser().resolve() if out else results_folder() / "sweeps"
    if scheduler and jobs is not None:
        raise OptionError("Give jobs or a scheduler, not both: a scheduler's workers are the jobs.")
    devices = [] if scheduler else _worker_devices(device, jobs)
    for config in configs:
        find(folder, config)  # a damaged record is reported before the wait, not after it
    pending = [job for job in plan_jobs(configs, precision) if not job.done(folder)]
    if pending and scheduler:
        from skipnb.training.cluster import run_on_cluster

        with progress_bar("training", len(pending), show=progress, unit="job") as bar:
            run_on_cluster(pending, folder, device, scheduler, bar.update)
    elif pending:
        _run_here(pending, folder, devices, progress)
    return Records(Record.load(record_path(folder, config)) for config in configs)


def _run_here(pending: Sequence[Job], folder: Path, devices: list[str], progress: bool) -> None:
    firsts = {job.name: job.configs[0] for job in pending}
    for config in {
        to_json([c.model, c.options, vars(c.data), c.measure]): c for c in firsts.values()
    }.values():
        check(config)
    done = dict.fromkeys(firsts, 0)
    total = {name: count_epochs(config) for name, config in firsts.items()}
    label = f"training {sum(len(job.configs) for job in pending)} networks"

    with progress_bar(label, sum(total.values()), show=progress, unit="epoch", smoothing=0) as bar:

        def report(name: str, epochs: int) -> None:
            if epochs > done.get(name, epochs):
                bar.update(epochs - done[name])
                done[name] = epochs

        if len(devices) > 1 and len(pending) > 1:
            run_in_workers(_deepest_first(pending), folder, devices[: len(pending)], report)
        else:
            for job in pending:
                job.complete(folder, devices[0], report, wait=False)
        # Whatever is left is in another process's hands: wait for it, or take over if it dies.
        for job in pending:
            job.complete(folder, devices[0], report)
            report(job.name, total[job.name])


def _deepest_first(jobs: Sequence[Job]) -> list[Job]:
    """Long jobs first, so that no worker is left with one at the end while the others idle."""
    return sorted(jobs, key=lambda job: -job.configs[0].options.get("depth", 0))


def _worker_devices(device: str | None, jobs: int | None) -> list[str]:
    if jobs is not None:
        require_counts(jobs=jobs)
    chosen = pick_device(device)
    if chosen == torch.device("cuda"):
        gpus = torch.cuda.device_count()
        return [f"cuda:{worker % gpus}" for worker in range(jobs or gpus)]
    return [str(chosen)] * (jobs or (cores() if chosen.type == "cpu" else 1))
