"""Train a recorded run again, and see whether the record tells the truth."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from skipnb.errors import SkipnbError
from skipnb.experiments.experiment import Experiment
from skipnb.files import BOOK_RECORDS
from skipnb.progress import progress_bar
from skipnb.training import Record
from skipnb.training.sweeps.jobs import count_epochs, plan_jobs

# Another processor rounds differently, and training magnifies the difference.
ERROR_TOLERANCE = 0.03
LOSS_TOLERANCE = {"rel_tol": 0.15, "abs_tol": 0.02}


@dataclass(frozen=True)
class Verification:
    recorded: Record
    repeated: Record

    @property
    def identical(self) -> bool:
        a, b = self.recorded, self.repeated
        return (a.diverged, a.curves, a.final) == (b.diverged, b.curves, b.final)

    @property
    def disagreements(self) -> list[str]:
        """The final metrics and curves that differ by more than rounding explains."""
        a, b = self.recorded, self.repeated
        if a.diverged != b.diverged:
            return ["diverged"]
        wrong = [n for n in b.final if not _close(n, a.final.get(n, math.nan), b.final[n])]
        for name, curve in b.curves.items():
            theirs = a.curves.get(name, [])
            # Test scores jump about in mid-run, so a curve is judged by its mean.
            if len(theirs) != len(curve) or not _close(name, fmean(theirs), fmean(curve)):
                wrong.append(f"{name} curve")
        return wrong


def verify(
    experiment: Experiment, *, root: Path | str = BOOK_RECORDS, device: str | None = None
) -> Verification:
    """Repeats the run that fit best in the quickest job, with its threads and precision."""
    scale = experiment.evidence_scale(root)
    if scale is None:
        raise SkipnbError(f"{root} holds no whole recording of {experiment.name} to verify.")
    records = {record.config.name: record for record in experiment.recorded(scale, root=root)}
    jobs = plan_jobs(experiment.configs(scale))
    runs = {job.name: [records[config.name] for config in job.configs] for job in jobs}
    finished = [job for job in jobs if not all(run.diverged for run in runs[job.name])]
    job = min(finished or jobs, key=lambda job: sum(run.seconds for run in runs[job.name]))
    recorded = min(runs[job.name], key=lambda run: run.score("train_loss"))

    threads, precision = (recorded.environment[name] for name in ("threads", "precision"))
    job = replace(job, threads=threads, precision=precision)
    with progress_bar(recorded.config.name, count_epochs(recorded.config), unit="epoch") as bar:
        repeated = job.train(device, report=lambda *_: bar.update())
    return Verification(recorded, repeated[job.configs.index(recorded.config)])


def _close(metric: str, a: float, b: float) -> bool:
    if metric.endswith("loss"):
        return math.isclose(a, b, **LOSS_TOLERANCE)
    return abs(a - b) <= ERROR_TOLERANCE
