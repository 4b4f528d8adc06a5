from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from skipnb import experiments
from skipnb.training import Records

Value = str | bool | np.bool_
Facts = Iterator[tuple[str, Value]]


@cache
def evidence(name: str) -> Records:
    return experiments.get(name).evidence()


@cache
def judged() -> dict[str, dict[str, Any]]:
    """The ledger's lines, by claim."""
    return {claim.id: claim.judge() for claim in experiments.CLAIMS}


def mean(runs: Records, metric: str = "train_error", **settings: Any) -> float:
    """Over seeds. Where the settings leave a search open, of each seed's best fitted run."""
    return runs.where(**settings).best().final(metric).mean()


def arm_errors(study: str, metric: str = "test_error") -> dict[str, float]:
    """The mean error of each arm of a tuned study."""
    return {arm: runs.final(metric).mean() for arm, runs in experiments.arms(study).items()}


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:.{decimals}%}"
