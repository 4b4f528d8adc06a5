"""The book's experiments and claims, one module a chapter.

`EXPERIMENTS` maps each name to its experiment, and `CLAIMS` lists every `Claim`. The names that
chapters import from these modules are public too. The constants among them are:

- `tour.DEPTHS` and `tour.GATE_BIASES`: the values of the playground's controls.
- `unet.ARMS`, `scale.ARMS`, `paths.NETWORKS`, `gates.MERGES`, `rivals.METHODS`, `rivals.GATINGS`
  and `transfer.BACKBONES`: each arm's name, and the settings that pick out its records.
- `depth.TARGETS` and `depth.CONTROLLED`: the path lengths (NAPL) that are aimed at, and the one at
  which the controls are run.
"""

from typing import Any

from skipnb.errors import require_choice
from skipnb.experiments import (
    algebra,
    beyond,
    bottlenecks,
    branches,
    degradation,
    densenet,
    depth,
    detection,
    extremes,
    gates,
    highway,
    highway_conv,
    lesions,
    memory,
    openings,
    painting,
    paths,
    refinement,
    responses,
    rivals,
    scale,
    sequences,
    shaping,
    stream,
    thin,
    tour,
    transfer,
    transformers,
    unet,
    variable_depth,
)
from skipnb.experiments.claims import Claim
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.study import STUDIES
from skipnb.training import Records

_CHAPTERS = (
    tour,
    degradation,
    highway,
    highway_conv,
    algebra,
    bottlenecks,
    densenet,
    unet,
    branches,
    extremes,
    scale,
    responses,
    paths,
    lesions,
    refinement,
    depth,
    shaping,
    variable_depth,
    painting,
    openings,
    thin,
    gates,
    rivals,
    sequences,
    memory,
    transformers,
    transfer,
    detection,
    beyond,
)
EXPERIMENTS = {e.name: e for chapter in _CHAPTERS for e in chapter.EXPERIMENTS}
CLAIMS = [claim for chapter in _CHAPTERS for claim in getattr(chapter, "CLAIMS", ())]
CLAIMS += stream.CLAIMS


def get(name: str) -> Experiment:
    """Find one of the book's experiments.

    Args:
        name: As `skipnb list` shows it.

    Returns:
        An `Experiment`.
    """
    require_choice("experiment", name, EXPERIMENTS)
    return EXPERIMENTS[name]


def arms(name: str) -> dict[str, Records]:
    """The book's records of a tuned study, by the label of each arm.

    Args:
        name: An experiment whose learning rates were chosen by another, NAME-rates.
    """
    studies = {study.name: study for study in STUDIES if "reference" in study.experiment.cost}
    require_choice("tuned study", name, studies)
    return {arm: studies[name].runs(arm) for arm in studies[name].arms}


def judged(chapter: str) -> list[dict[str, Any]]:
    """One chapter's lines of the ledger, each from `Claim.judge`.

    Args:
        chapter: The stem of the chapter's file, such as "01-degradation".
    """
    require_choice("chapter", chapter, dict.fromkeys(c.experiment.chapter for c in CLAIMS))
    return [claim.judge() for claim in CLAIMS if claim.experiment.chapter == chapter]


__all__ = ["CLAIMS", "EXPERIMENTS", "Claim", "Experiment", "arms", "get", "judged"]
