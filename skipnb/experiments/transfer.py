"""Chapter 12: what a backbone trained on CIFAR-10 is worth on clothes, and for finding nuclei."""

from dataclasses import replace
from itertools import product
from statistics import fmean

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Quantity, final, one
from skipnb.experiments.degradation import SHORT_RECIPE
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Recipe

CHAPTER = "12-transfer"
BACKBONES: dict[str, dict] = {
    "plain-14": {"depth": 14, "shortcut": "none", "pretrained": True},
    "ResNet-14": {"depth": 14, "shortcut": "A", "pretrained": True},
    "plain-38": {"depth": 38, "shortcut": "none", "pretrained": True},
    "ResNet-38": {"depth": 38, "shortcut": "A", "pretrained": True},
    "random ResNet-14": {"depth": 14, "shortcut": "A", "pretrained": False},
}
_LIVE = [{"depth": 8, "shortcut": "A", "pretrained": trained} for trained in (True, False)]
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
EXPERIMENTS = (CLASSIFICATION, DETECTION)


def _error(backbone: str, frozen: bool) -> Quantity:
    return final("test_error", frozen=frozen, search=("lr",), **BACKBONES[backbone])


def _precision(backbone: str) -> Quantity:
    return lambda runs: fmean(one(runs, **BACKBONES[backbone]).measured["boxes"]["ap"])


_COCO = (
    "He et al. 2015a, Table 8: 27.2 with ResNet-101 against 21.2 with VGG-16 (Faster R-CNN, "
    "fine-tuned, COCO validation, mAP over 0.5 to 0.95)"
)
CLAIMS = (
    Claim(
        id="trained-features-transfer",
        kind="question",
        experiment=CLASSIFICATION,
        statement="On Fashion-MNIST, a linear probe errs less on a ResNet-14 trained on CIFAR-10 "
        "than on a random one.",
        paper="Not tested by He et al. 2015a.",
        larger=("random", _error("random ResNet-14", True)),
        smaller=("trained", _error("ResNet-14", True)),
        note="A random backbone may do much better if its batch statistics are left alone",
    ),
    Claim(
        id="residual-features-transfer-better",
        kind="question",
        experiment=CLASSIFICATION,
        statement="At 38 layers, the probe errs less on a residual backbone than on a plain one.",
        paper="Not tested: He et al. 2015a transfer no plain network of equal depth.",
        larger=("plain-38", _error("plain-38", True)),
        smaller=("ResNet-38", _error("ResNet-38", True)),
    ),
    Claim(
        id="pretraining-survives-fine-tuning",
        kind="question",
        experiment=CLASSIFICATION,
        statement="Fine-tuned on 1,024 images, a trained ResNet-14 errs less than a random one.",
        paper="Not tested: He et al. 2015a always start from ImageNet weights.",
        larger=("random", _error("random ResNet-14", False)),
        smaller=("trained", _error("ResNet-14", False)),
    ),
    Claim(
        id="residual-backbone-detects-better",
        experiment=DETECTION,
        statement="With frozen backbones, ResNet-38 has a higher mAP on nuclei than plain-14.",
        paper=f"{_COCO}.",
        larger=("ResNet-38", _precision("ResNet-38")),
        smaller=("plain-14", _precision("plain-14")),
    ),
    Claim(
        id="shortcuts-help-detection",
        kind="question",
        experiment=DETECTION,
        statement="It also has a higher mAP than a plain backbone of its own depth.",
        paper="Not tested: the paper's two backbones differ in far more than shortcuts.",
        larger=("ResNet-38", _precision("ResNet-38")),
        smaller=("plain-38", _precision("plain-38")),
    ),
    Claim(
        id="pretraining-helps-detection",
        kind="question",
        experiment=DETECTION,
        statement="A frozen ResNet-14 has a higher mAP if it was trained on CIFAR-10 than if it is "
        "random.",
        paper="Not tested by He et al. 2015a.",
        larger=("trained", _precision("ResNet-14")),
        smaller=("random", _precision("random ResNet-14")),
    ),
)
