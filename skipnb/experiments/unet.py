"""Chapter 6: what a U-Net's skips carry, and what the rest of its method adds."""

from statistics import fmean
from typing import Any

from skipnb.experiments import unet_studies as studies
from skipnb.experiments.claims import Claim, Precondition, Quantity, one
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.unet_small import ARMS, AUGMENTATION, MEMBRANES, NUCLEI
from skipnb.experiments.unet_studies import AUGMENTATIONS, KEPT
from skipnb.training import Record, Records

EXPERIMENTS = (MEMBRANES, NUCLEI, AUGMENTATION, *studies.STUDIES)
_MEMBRANE_IOU = "background_iou"


def score_of(run: Record, name: str, view: str = "single") -> float:
    """A score of the held-out masks. Mergers and splits are shares of the true objects."""
    scores = run.measured["masks"][view]
    return scores[name] / (scores["true_objects"] if name in ("merged", "split") else 1)


def _score(name: str, view: str = "single", **arm: Any) -> Quantity:
    return lambda runs: score_of(one(runs, **arm), name, view)


def _mean(runs: Records, name: str, **arm: Any) -> float:
    return fmean([score_of(run, name) for run in runs.where(**arm) if not run.diverged] or [0])


def _trained(name: str, iou: str, **arm: Any) -> Precondition:
    return Precondition(
        f"{name} trained: its IoU is above 50%", lambda runs: _mean(runs, iou, **arm) > 0.5
    )


def _skips_matter(iou: str) -> Precondition:
    def met(runs: Records) -> bool:
        return _mean(runs, iou, cut=()) - _mean(runs, iou, cut=KEPT["no skips"]) > 0.01

    return Precondition("the three skips together gain more than a point of IoU", met)


def _overfits(arm: str) -> Precondition:
    def met(runs: Records) -> bool:
        baseline = runs.where(**AUGMENTATIONS[arm])
        return baseline.final("test_error").mean() > 1.25 * baseline.final("train_error").mean()

    return Precondition(
        "the baseline overfits: its held-out pixel error is over 1.25 times its training error", met
    )


def _kept(experiment: Experiment, score: str, larger: str, smaller: str) -> dict[str, Any]:
    """Two arms that differ in their skips. The paper compares none."""
    return {
        "experiment": experiment,
        "kind": "question",
        "paper": _NO_ABLATION,
        "larger": (larger, _score(score, cut=KEPT[larger])),
        "smaller": (smaller, _score(score, cut=KEPT[smaller])),
    }


def _weighted(score: str, larger: int, smaller: int) -> dict[str, Any]:
    return {
        "experiment": studies.BORDER_WEIGHTS,
        "kind": "question",
        "paper": "Not tested: Ronneberger et al. 2015 always use them (w₀ = 10, σ ≈ 5).",
        "larger": (f"w₀ = {larger}", _score(score, border_weight=larger)),
        "smaller": (f"w₀ = {smaller}", _score(score, border_weight=smaller)),
    }


def _augmented(baseline: str) -> dict[str, Any]:
    return {
        "experiment": studies.DEFORMATION,
        "kind": "question",
        "paper": "Not tested: Ronneberger et al. 2015 call deformation key, and give no run "
        "without it.",
        "larger": ("deformed", _score(_MEMBRANE_IOU, **AUGMENTATIONS["deformed"])),
        "smaller": (baseline, _score(_MEMBRANE_IOU, **AUGMENTATIONS[baseline])),
        "precondition": _overfits(baseline),
    }


_NO_ABLATION = "Not tested: Ronneberger et al. 2015 train no network with other skips."
_ON_MEMBRANES, _ON_NUCLEI = studies.KEPT_ON_MEMBRANES, studies.KEPT_ON_NUCLEI
_BARE_TRAINED = _trained("the network without skips", _MEMBRANE_IOU, cut=KEPT["no skips"])
_UNWEIGHTED_TRAINED = _trained("the network without them", "iou", border_weight=0)
CLAIMS = (
    Claim(
        id="unet-beats-window",
        experiment=studies.WINDOW,
        statement="On membranes, a U-Net has a lower pixel error than a sliding-window classifier "
        "with no fewer multiply-adds a training step, each at its best learning rate.",
        paper="Ronneberger et al. 2015, Table 1: 6.11% against 6.13% (the challenge's test set and "
        "its own pixel error; seven rotations averaged).",
        larger=("sliding window", _score("pixel_error", model="window_classifier")),
        smaller=("U-Net", _score("pixel_error", model="unet")),
        smallest=1.0,
        precondition=_trained("the window", _MEMBRANE_IOU, model="window_classifier"),
        note="The U-Net's runs are those of the studies of skips, and were known beforehand",
    ),
    Claim(
        id="skips-find-membranes",
        statement="At matched size, skips raise a U-Net's IoU on membranes.",
        smallest=1.0,
        precondition=_BARE_TRAINED,
        **_kept(_ON_MEMBRANES, _MEMBRANE_IOU, "all skips", "no skips"),
    ),
    Claim(
        id="skips-lower-rand-error",
        statement="On membranes, skips lower the Rand error.",
        unit="ratio",
        smallest=1.1,
        precondition=_BARE_TRAINED,
        **_kept(_ON_MEMBRANES, "rand_error", "no skips", "all skips"),
    ),
    Claim(
        id="skips-lower-warping-error",
        statement="On membranes, skips lower the warping error.",
        unit="ratio",
        smallest=1.1,
        precondition=_BARE_TRAINED,
        **_kept(_ON_MEMBRANES, "warping_error", "no skips", "all skips"),
    ),
    Claim(
        id="top-skip-beats-lowest",
        statement="On membranes, the full-resolution skip alone gives a higher IoU than the lowest "
        "skip alone.",
        smallest=1.0,
        precondition=_skips_matter(_MEMBRANE_IOU),
        **_kept(_ON_MEMBRANES, _MEMBRANE_IOU, "top only", "lowest only"),
    ),
    Claim(
        id="three-skips-beat-one",
        statement="On membranes, all three skips give a higher IoU than the full-resolution skip "
        "alone.",
        smallest=1.0,
        precondition=_skips_matter(_MEMBRANE_IOU),
        **_kept(_ON_MEMBRANES, _MEMBRANE_IOU, "all skips", "top only"),
    ),
    Claim(
        id="skips-find-nuclei",
        statement="At matched size, skips raise a U-Net's IoU on nuclei.",
        smallest=1.0,
        precondition=_trained("the network without skips", "iou", cut=KEPT["no skips"]),
        **_kept(_ON_NUCLEI, "iou", "all skips", "no skips"),
    ),
    Claim(
        id="top-skip-matters-most",
        statement="On nuclei, the full-resolution skip alone gives a higher IoU than the lowest "
        "skip alone.",
        smallest=1.0,
        precondition=_skips_matter("iou"),
        **_kept(_ON_NUCLEI, "iou", "top only", "lowest only"),
    ),
    Claim(
        id="concatenating-beats-adding",
        kind="question",
        experiment=studies.MERGES,
        statement="At matched size, concatenating the skips gives a higher IoU on membranes than "
        "adding them.",
        paper=_NO_ABLATION,
        larger=("concatenated", _score(_MEMBRANE_IOU, merge="concat")),
        smaller=("added", _score(_MEMBRANE_IOU, merge="add")),
        smallest=1.0,
        precondition=_trained("the network that adds", _MEMBRANE_IOU, merge="add"),
    ),
    Claim(
        id="rotations-help",
        kind="question",
        experiment=_ON_MEMBRANES,
        statement="Averaging over four rotations raises the IoU on membranes.",
        paper="Not tested: Ronneberger et al. 2015 report only the average over seven rotations.",
        larger=("four rotations", _score(_MEMBRANE_IOU, "rotated", cut=())),
        smaller=("one view", _score(_MEMBRANE_IOU, cut=())),
        smallest=1.0,
        precondition=_trained("the U-Net", _MEMBRANE_IOU, cut=()),
    ),
    Claim(
        id="border-weights-separate",
        statement="The border weights lower the share of nuclei that are merged with a neighbour.",
        smallest=2.0,
        precondition=Precondition(
            "without them, more than 5% of the nuclei are merged",
            lambda runs: _mean(runs, "merged", border_weight=0) > 0.05,
        ),
        **_weighted("merged", 0, 10),
    ),
    Claim(
        id="border-weights-cost-iou",
        statement="The border weights lower the IoU on nuclei.",
        smallest=1.0,
        precondition=_UNWEIGHTED_TRAINED,
        **_weighted("iou", 0, 10),
    ),
    Claim(
        id="border-weights-split",
        statement="The border weights raise the share of nuclei that are split into pieces.",
        smallest=2.0,
        precondition=_UNWEIGHTED_TRAINED,
        **_weighted("split", 10, 0),
    ),
    Claim(
        id="augmentation-helps-unet",
        statement="With one labelled section, turning, mirroring and deforming the tiles raises "
        "the IoU on membranes.",
        smallest=1.0,
        **_augmented("none"),
    ),
    Claim(
        id="elastic-deformation-helps",
        statement="With one labelled section, elastic deformation raises the IoU on membranes "
        "above what turning, mirroring and resampling give.",
        smallest=1.0,
        **_augmented("turned"),
    ),
)

__all__ = ["ARMS", "CLAIMS", "EXPERIMENTS"]
