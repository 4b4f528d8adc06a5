"""Chapter 12: what a trained backbone is worth on clothes, and for finding nuclei."""

from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, Quantity, one, trained
from skipnb.experiments.degradation import (
    SHORT_RECIPE,
    TRAINED,
    UNTRAINED,
    borrowed_runs,
    untrained_runs,
)
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.models.transfer import frozen_resnet18
from skipnb.training import Config, Recipe, Record, Records

CHAPTER = "12-transfer"
BACKBONES: dict[str, dict] = {
    "plain-14": {"depth": 14, "shortcut": "none", "pretrained": True},
    "ResNet-14": {"depth": 14, "shortcut": "A", "pretrained": True},
    "plain-38": {"depth": 38, "shortcut": "none", "pretrained": True},
    "ResNet-38": {"depth": 38, "shortcut": "A", "pretrained": True},
    "random ResNet-14": {"depth": 14, "shortcut": "A", "pretrained": False},
}
_LIVE = [{"depth": 8, "shortcut": "A", "pretrained": started} for started in (True, False)]
_ADAM = Recipe(epochs=5, batch_size=32, lr=0.03, optimiser="adamw", schedule="cosine")


def _source(scale: str, seed: int, depth: int, shortcut: str) -> Config:
    data, epochs = Data("cifar10", size=16, train=10_240, test=1000, grey=True), 6
    if scale == "live":
        data, epochs = Data("mnist-sample", size=16, test=256), 2
    options = {"depth": depth, "shortcut": shortcut, "width": 8, "in_channels": 1}
    recipe = replace(SHORT_RECIPE, epochs=epochs, batch_size=64)
    return Config("cifar_resnet", options, data, recipe, seed=seed)


def _on_each_backbone(
    scale: str, model: str, data: Data, recipe: Recipe, **more: bool
) -> list[Config]:
    runs = []
    for seed, arm in product(seeds(scale), _LIVE if scale == "live" else BACKBONES.values()):
        source = _source(scale, seed, arm["depth"], arm["shortcut"])
        start = source if arm["pretrained"] else None
        runs.append(Config(model, source.options | more, data, recipe, seed=seed, start=start))
    return runs


def _classification(scale: str) -> list[Config]:
    data = Data("fashion-mnist-sample", size=16, train=1024)
    probe = replace(_ADAM, epochs=10 if scale == "live" else 25, lr=0.1)
    runs = _on_each_backbone(scale, "transfer_classifier", data, probe, frozen=True)
    runs = [replace(run, measure=("start",)) if run.start else run for run in runs]
    for lr in [] if scale == "live" else [0.003, 0.01]:
        recipe = replace(_ADAM, lr=lr)
        runs += _on_each_backbone(scale, "transfer_classifier", data, recipe, frozen=False)
    return runs


def _detection(scale: str) -> list[Config]:
    live = scale == "live"
    data = Data("nuclei-sample") if live else Data("dsb2018", train=40)
    recipe = replace(_ADAM, epochs=1 if live else 2, batch_size=4)
    runs = _on_each_backbone(scale, "detector", data, recipe)
    return [replace(run, measure=("boxes",), keep_weights=live) for run in runs]


def _imagenet(scale: str) -> list[Config]:
    """Nothing trains: the measurement fits its own probes. A seed draws the untrained weights."""
    data, recipe = Data("fashion-mnist-sample", train=128, test=128), Recipe(steps=1, **UNTRAINED)
    return [
        Config(frozen_resnet18, {"imagenet": i}, data, recipe, seed=seed, measure=("transfer",))
        for seed, i in product(range(5), (True, False))
    ]


FEATURES = Experiment(
    name="frozen-features",
    chapter=CHAPTER,
    question="What are the features of well-trained CIFAR-10 networks worth on clothes?",
    grid=lambda _: [
        *borrowed_runs(product((20, 56), ("none", "A")), "transfer"),
        *untrained_runs([(20, "A"), (56, "A")], "transfer"),
    ],
    cost={"reference": "5 hours"},
    arms=("shortcut", "depth", "lr"),
    book_scale="reference",
)
IMAGENET = Experiment(
    name="imagenet-features",
    chapter=CHAPTER,
    question="What are the frozen features of ImageNet's ResNet-18 worth on clothes?",
    grid=_imagenet,
    cost={"reference": "3 min"},
    arms=("imagenet",),
    book_scale="reference",
    mixed_precision=False,
)
CLASSIFICATION = Experiment(
    name="transfer",
    chapter=CHAPTER,
    question="Do features learned on CIFAR-10 carry to clothes, frozen or fine-tuned?",
    grid=_classification,
    cost={"live": "5 s", "laptop": "6 min"},
    arms=("frozen", "pretrained", "depth", "shortcut"),
)
DETECTION = Experiment(
    name="detection",
    chapter=CHAPTER,
    question="Do they carry to finding nuclei?",
    grid=_detection,
    cost={"live": "10 s", "laptop": "6 min"},
    arms=("pretrained", "depth", "shortcut"),
)
EXPERIMENTS = (FEATURES, IMAGENET, CLASSIFICATION, DETECTION)


def probe_error(run: Record, stage: int) -> float:
    """On clothes, with 1,024 labels, from the output of a stage that counts from 1."""
    found = run.measured["transfer"]
    return found["stored"][stage - 1][found["labels"].index(1024)]


def _probed(stage: int, **arm: Any) -> Quantity:
    return lambda runs: probe_error(one(runs, **arm), stage)


def _best_untrained(runs: Records) -> float:
    found = one(runs, imagenet=False).measured["transfer"]
    place = found["labels"].index(1024)
    return min(stage[place] for statistics in ("stored", "fresh") for stage in found[statistics])


def _imagenet_beats_pixels(runs: Records) -> bool:
    trained = runs.where(imagenet=True)
    return all(probe_error(run, 2) < run.measured["transfer"]["pixels"][1] for run in trained)


def _precision(backbone: str) -> Quantity:
    return lambda runs: fmean(one(runs, **BACKBONES[backbone]).measured["boxes"]["ap"])


_RESNET = {"depth": 56, "shortcut": "A"} | TRAINED
_PILOTED = "The claim was fixed after seeing the first seed"
_COCO = (
    "He et al. 2015a, Table 8: 27.2 with ResNet-101 against 21.2 with VGG-16 (Faster R-CNN, "
    "fine-tuned, COCO validation, mAP over 0.5 to 0.95)"
)
CLAIMS = (
    Claim(
        id="resnet-features-beat-pixels",
        kind="question",
        experiment=FEATURES,
        statement="With 1,024 labelled clothes, a linear probe errs less on the second stage of a "
        "ResNet-56 trained on CIFAR-10 than on the raw pixels.",
        paper="Not tested by He et al. 2015a.",
        larger=("pixels", lambda runs: runs[0].measured["transfer"]["pixels"][1]),
        smaller=("features", _probed(2, **_RESNET)),
        precondition=trained("The ResNet", **_RESNET),
        note=_PILOTED,
    ),
    Claim(
        id="resnet-features-beat-untrained",
        kind="question",
        experiment=FEATURES,
        statement="With 1,024 labelled clothes, a linear probe errs less on the second stage of a "
        "ResNet-56 trained on CIFAR-10 than on that of the same network untrained.",
        paper="Not tested by He et al. 2015a.",
        larger=("untrained", _probed(2, depth=56, **UNTRAINED)),
        smaller=("trained", _probed(2, **_RESNET)),
        precondition=trained("The ResNet", **_RESNET),
        note="The claim was fixed after seeing the trained network's first seed",
    ),
    Claim(
        id="imagenet-features-beat-untrained",
        kind="question",
        experiment=IMAGENET,
        statement="With 1,024 labelled clothes, a linear probe errs less on the second stage of "
        "ImageNet's ResNet-18 than on the best stage of the same network untrained.",
        paper="Not tested by He et al. 2015a, who always fine-tune.",
        larger=("untrained", _best_untrained),
        smaller=("ImageNet", _probed(2, imagenet=True)),
        precondition=Precondition("ImageNet's features beat the pixels", _imagenet_beats_pixels),
        note="There is one ImageNet network, so only the untrained one differs by seed. A smaller "
        "trial was seen beforehand",
    ),
    *(
        Claim(
            id=f"shortcuts-keep-features-at-{depth}",
            kind="question",
            experiment=FEATURES,
            statement=f"At {depth} layers, a linear probe for clothes errs less on the last stage "
            "of a CIFAR-10 ResNet than on a plain network's.",
            paper="Not tested: He et al. 2015a transfer no plain network of equal depth.",
            larger=("plain", _probed(3, depth=depth, shortcut="none")),
            smaller=("residual", _probed(3, depth=depth, shortcut="A", **TRAINED)),
            precondition=trained("The plain network", depth=depth, shortcut="none"),
            note=_PILOTED,
        )
        for depth in (20, 56)
    ),
    Claim(
        id="residual-backbone-detects-better",
        experiment=DETECTION,
        statement="With frozen backbones, ResNet-38 has a higher mAP on nuclei than plain-14.",
        paper=f"{_COCO}.",
        larger=("ResNet-38", _precision("ResNet-38")),
        smaller=("plain-14", _precision("plain-14")),
    ),
)
