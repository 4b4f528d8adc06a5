"""`fit` takes what readers bring, and leaves the process as it found it."""

from collections import namedtuple
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import CLOTHES, DIGITS, QUICK
from torch import nn

from skipnb import SkipnbError, datasets, models
from skipnb.training import Recipe, fit

X = np.random.default_rng(0).integers(0, 5, (80, 6))
Y = (X[:, 0] > X[:, 1]).astype(int)
BRIEF = Recipe(epochs=2, batch_size=16, lr=0.01)


class Linear(nn.Linear):
    def __init__(self, wrap=lambda logits: logits):
        torch.manual_seed(0)
        super().__init__(6, 2)
        self.wrap = wrap

    def forward(self, x):
        return self.wrap(super().forward(x))


def clean():
    return fit(Linear(), (torch.tensor(X, dtype=torch.float32), torch.tensor(Y)), BRIEF)


def test_it_trains_the_network_in_place():
    model, images = nn.Linear(784, 10), datasets.load(DIGITS)
    assert len(fit(model, DIGITS, QUICK)["test_error"]) == 3
    assert (model(images.train_x).argmax(1) != images.train_y).float().mean() < 0.1


@pytest.mark.parametrize(
    "data",
    [
        (X, Y),
        (X.astype("float64"), Y.astype("float64")),
        (X.astype("uint8"), Y.astype(bool)),
        (X.astype(">f4"), Y.astype("int8")),
        (X[::-1].copy()[::-1], Y),
        [X.tolist(), Y.tolist()],
        (torch.tensor(X, dtype=torch.float64, requires_grad=True), Y),
    ],
)
def test_arrays_of_any_type_train_alike(data):
    assert fit(Linear(), data, BRIEF) == clean()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda y: {"hidden": -y, "logits": y},
        lambda y: (y, -y),
        lambda y: SimpleNamespace(logits=y),
        lambda y: namedtuple("Output", "hidden logits")(-y, y),
    ],
)
def test_logits_are_found_in_any_output(wrap):
    assert fit(Linear(wrap), (X, Y), BRIEF) == clean()


def test_a_network_in_float64_and_one_that_embeds_tokens():
    doubled = fit(Linear().double(), (X, Y), BRIEF)
    assert doubled["test_loss"] == pytest.approx(clean()["test_loss"], rel=1e-5)
    embedding = nn.Sequential(nn.Embedding(5, 3), nn.Flatten(), nn.Linear(18, 2))
    first, last = fit(embedding, (X.astype("uint8"), Y), BRIEF)["train_loss"]
    assert last < first


def test_a_given_test_part_is_the_one_scored():
    curves = fit(model := Linear(), (X[:64], Y[:64], X[64:], Y[64:]), BRIEF)
    wrong = model(torch.tensor(X[64:]).float()).argmax(1).numpy() != Y[64:]
    assert curves["test_error"][-1] == wrong.mean()


def test_the_readers_own_images(tmp_path):
    np.savez(tmp_path / "own.npz", x=np.random.default_rng(0).random((80, 8, 8)), y=Y)
    own = datasets.from_files(tmp_path / "own.npz")

    def curves(data):
        torch.manual_seed(0)
        return fit(models.cifar_resnet(8, width=2, in_channels=1), data, BRIEF)

    assert curves(own) == curves(datasets.load(own.name))


def test_a_model_that_calls_view():
    class Usual(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.linear = nn.Conv2d(1, 4, 3), nn.Linear(4 * 36, 10)

        def forward(self, x):
            return self.linear(self.conv(x).view(len(x), -1))

    losses = fit(Usual(), CLOTHES, replace(QUICK, augment=True))["train_loss"]
    assert losses[-1] < losses[0]


def test_only_a_frozen_batch_norm_keeps_its_statistics():
    frozen, idle = nn.BatchNorm1d(6).requires_grad_(False).eval(), nn.BatchNorm1d(6).eval()
    fit(nn.Sequential(frozen, idle, Linear()), (X, Y), BRIEF)
    assert not frozen.running_mean.any() and idle.running_mean.all()


def test_no_setting_of_the_process_changes(monkeypatch):
    def settings():
        backends = torch.backends.cudnn.benchmark, torch.get_float32_matmul_precision()
        denormal = (torch.tensor(1e-40) * 1).item()
        return torch.get_num_threads(), torch.get_rng_state().tolist(), denormal, backends

    monkeypatch.delattr("ctypes.CDLL")  # by which the allocator would be tuned
    model = nn.Sequential(nn.Dropout(), Linear())
    before = settings()
    fit(model, (X, Y), BRIEF)
    assert settings() == before


@pytest.mark.parametrize(
    ("model", "data", "recipe", "message"),
    [
        (Linear, (X, Y), BRIEF, "Build the network first"),
        (Linear(), (X, Y + 1), BRIEF, "has 3 classes"),
        (Linear(), (X, Y - 1), BRIEF, "whole numbers from 0"),
        (Linear(), (X, Y / 2), BRIEF, "whole numbers from 0"),
        (Linear(), (X, Y.astype(str)), BRIEF, "one array of numbers"),
        (Linear(), (X, Y[1:]), BRIEF, "do not pair"),
        (Linear(), (X, Y, X), BRIEF, "not 3 things"),
        (Linear(), (X, Y, X[:, 1:], Y), BRIEF, "test inputs"),
        (Linear(), (X * np.nan, Y), BRIEF, "NaN"),
        (Linear(), (X[:, 1:], Y), BRIEF, "cannot take inputs"),
        (Linear(), X, BRIEF, "not a ndarray"),
        (Linear(), (X, Y), Recipe(epochs=1), "exceeds the 64"),
        (Linear(), (X, Y), replace(BRIEF, augment=True), "needs images"),
        (Linear(), (X, Y), replace(BRIEF, penalty=1), "defines one"),
        (Linear(lambda y: {"scores": y}), (X, Y), BRIEF, '"logits"'),
        (nn.BatchNorm1d(6), (X, Y), replace(BRIEF, batch_size=1), "batch_size=1"),
    ],
)
def test_mistakes_are_named(model, data, recipe, message):
    with pytest.raises(SkipnbError, match=message):
        fit(model, data, recipe)
