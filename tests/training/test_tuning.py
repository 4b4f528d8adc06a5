import warnings
from dataclasses import replace

import pytest
import torch
from helpers import DIGITS, invented, mlp

from skipnb.datasets import Data, images, load, load_splits
from skipnb.training import Records, Search

ARMS = {"highway": mlp(), "plain": mlp("plain_mlp")}
SEARCH = Search(ARMS, {"lr": [0.01, 0.1, 1], "activation": ["relu", "tanh"]}, validation=64)


def scored(error):
    """None is a diverged run. The training loss points the other way."""
    errors = ((config, error(config)) for config in SEARCH.configs())
    return Records(
        invented(c, **({} if e is None else {"test_error": e, "train_loss": -e})) for c, e in errors
    )


def test_every_arm_gets_the_same_trials_on_other_seeds():
    trials = {arm.model: [] for arm in ARMS.values()}
    for c in SEARCH.configs():
        trials[c.model].append((c.recipe, c.data, c.seed, c.options["activation"]))
    assert trials["highway_mlp"] == trials["plain_mlp"] and len(trials["plain_mlp"]) == 12
    assert {config.seed for config in SEARCH.configs()} == {1000, 1001}


def test_each_arm_keeps_its_own_best_and_an_edge_is_reported():
    best = {"highway_mlp": 0.1, "plain_mlp": 1}
    records = scored(
        lambda c: abs(c.recipe.lr - best[c.model]) + (c.options["activation"] == "relu")
    )
    with pytest.warns(UserWarning, match="best lr for plain is 1, the largest") as caught:
        chosen = SEARCH.choose(records)
    tanh = {"activation": "tanh"}
    assert chosen == {
        "highway": mlp(options=tanh, lr=0.1),
        "plain": mlp("plain_mlp", 0, tanh, lr=1),
    }
    assert len(caught) == 1


def test_a_setting_that_sometimes_diverges_loses():
    records = scored(
        lambda c: {0.01: 0.9, 0.1: 0.8, 1: 0.0 if c.seed == 1000 else None}[c.recipe.lr]
    )
    assert {config.recipe.lr for config in SEARCH.choose(records).values()} == {0.1}


def test_a_real_search_reads_no_test_image(tmp_path, monkeypatch):
    read, split = [], images._split
    monkeypatch.setattr(images, "_split", lambda d, name, n: read.append(name) or split(d, name, n))
    images._pictures.cache_clear()
    with warnings.catch_warnings(action="error", category=UserWarning):
        chosen = replace(SEARCH, grid={"lr": [1e-6, 0.03, 1e6]}).run(out=tmp_path, jobs=1)
    assert set(read) == {"train"} and {c.recipe.lr for c in chosen.values()} == {0.03}


@pytest.mark.parametrize("data", [DIGITS, Data("text-sample", train=256)])
def test_validation_is_the_end_of_the_training_set(data):
    whole, parted, rest = map(load, (data, replace(data, validation=56), replace(data, train=200)))
    assert torch.equal(parted.test_y, whole.train_y[200:])
    assert torch.equal(parted.train_x, rest.train_x)  # so its statistics are the rest's alone


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: replace(SEARCH, grid={"gate_bias": [-1]}), "Unknown option of plain_mlp"),
        (lambda: replace(SEARCH, grid={"lr": []}), "values of lr"),
        (lambda: replace(SEARCH, seeds=[0]), "Tune on other seeds"),
        (lambda: SEARCH.choose(scored(lambda _: 0.5)[1:]), "search is unequal"),
        (lambda: SEARCH.choose(scored(lambda _: None)), "Every trial of highway diverged"),
        (lambda: load(replace(DIGITS, validation=256)), "leaves none"),
        (lambda: load_splits(Data("nuclei-sample", validation=1)), "leaves none"),
    ],
)
def test_bad_settings_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
