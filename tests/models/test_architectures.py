import copy
import pickle

import pytest
import torch
from benchmarks import tutorial

from skipnb import models
from skipnb.probes import count_parameters

EVERY_MODEL = {
    **{
        f"resnet-{s}": (lambda s=s: models.cifar_resnet(8, shortcut=s), (3, 13, 11))
        for s in ("A", "B", "C", "none")
    },
    **{
        f"mlp-{s}": (lambda s=s: models.shortcut_mlp(3, shortcut=s), (784,))
        for s in models.mlp.SHORTCUTS
    },
    "plain": (lambda: models.plain_mlp(3, batch_norm=True), (784,)),
    "highway": (lambda: models.highway_mlp(3, coupled=False), (784,)),
    "convnet": (lambda: models.highway_convnet(widths=(4, 8), layers=(1, 1)), (3, 9, 9)),
}


@pytest.mark.parametrize(
    ("depth", "published"),
    [
        (20, 269_722),
        (32, 464_154),
        (44, 658_586),
        (56, 853_018),
        (110, 1_727_962),
        (1202, 19_421_274),
    ],
)
def test_resnet_sizes_with_and_without_shortcuts(depth, published):
    with torch.device("meta"):
        for shortcut in ("A", "none"):
            assert count_parameters(models.cifar_resnet(depth, shortcut=shortcut)) == published


def test_projections_add_what_they_should():
    a, b, c = (count_parameters(models.cifar_resnet(20, shortcut=s)) for s in "ABC")
    assert b - a == (16 * 32 + 2 * 32) + (32 * 64 + 2 * 64)
    assert c - b == 3 * (16 * 16 + 32) + 2 * (32 * 32 + 64) + 2 * (64 * 64 + 128)


@pytest.mark.parametrize("depth", [1, 10, 100])
def test_mlp_sizes(depth):
    assert count_parameters(models.highway_mlp(depth)) == 39_760 + 5_100 * (depth - 1)
    assert count_parameters(models.plain_mlp(depth)) == 56_455 + 5_112 * (depth - 1)


def test_the_19_layer_highway_network():
    assert count_parameters(models.highway_convnet()) == 2_256_838


@pytest.mark.parametrize(
    ("ours", "theirs", "shape"),
    [
        (lambda: models.cifar_resnet(14), lambda: tutorial.resnet(14), (3, 16, 16)),
        (
            lambda: models.cifar_resnet(14, shortcut="none"),
            lambda: tutorial.resnet(14, "none"),
            (3, 16, 16),
        ),
        (lambda: models.highway_mlp(6), lambda: tutorial.highway(6, -2), (784,)),
    ],
)
def test_agrees_with_an_independent_implementation(ours, theirs, shape):
    ours, theirs, x = ours(), theirs(), torch.randn(4, *shape)
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours.state_dict().values(), strict=True)))
    torch.testing.assert_close(ours(x), theirs(x))


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_gives_logits_and_can_be_pickled_and_copied(name):
    build, shape = EVERY_MODEL[name]
    model, x = build().eval(), torch.randn(2, *shape)
    assert model(x).shape == (2, 10)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert torch.equal(twin(x), model(x))


def test_a_shut_gate_copies_and_an_open_one_transforms():
    x = torch.randn(3, 50)
    shut, opened = (models.highway_mlp(2, gate_bias=bias).body[0] for bias in (-50, 50))
    torch.testing.assert_close(shut(x), x)
    torch.testing.assert_close(opened(x), opened.branch(x))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.cifar_resnet(21), "such as 20 or 26"),
        (lambda: models.cifar_resnet(2), "such as 8 or 14"),
        (lambda: models.cifar_resnet(20.0), "whole number"),
        (lambda: models.cifar_resnet(20, shortcut="a"), "Choose from 'A'"),
        (lambda: models.highway_mlp(0), "depth"),
        (lambda: models.plain_mlp(3, width=-1), "width"),
        (lambda: models.plain_mlp(3, activation="swish"), "activation"),
        (lambda: models.highway_convnet(widths=(4,)), "one width and one layer count"),
    ],
)
def test_bad_options_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
