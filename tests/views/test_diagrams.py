from xml.etree import ElementTree

import pytest
from torch import nn

from skipnb import models
from skipnb.errors import OptionError
from skipnb.models import Add, Block, Concat, Gate
from skipnb.views import block_diagram


def texts(block):
    drawing = ElementTree.fromstring(block_diagram(block, "A block").svg)
    return [text.text for text in drawing.iter("text")]


def merging(merge):
    return Block(nn.ReLU(), nn.Identity(), merge)


@pytest.mark.parametrize(
    ("build", "factors"),
    [
        (lambda: models.highway_mlp(2), ["T", "1 − T"]),
        (lambda: models.highway_mlp(2, coupled=False), ["T", "C"]),
        (lambda: models.gated_mlp(2), ["T", "1 − T"]),
        (lambda: models.gated_mlp(2, merge="independent"), ["T", "C"]),
        (lambda: models.gated_mlp(2, merge="gated-residual"), ["T"]),
        (lambda: models.resnet_variant(8, shortcut="shortcut-gate"), ["1 − T"]),
        (lambda: models.cifar_resnet(8), []),
    ],
)
def test_a_gate_multiplies_the_sides_that_it_acts_on(build, factors):
    drawn = texts(build().body[0])
    assert [text for text in drawn if text in ("T", "1 − T", "C")] == factors
    assert drawn.count("×") == len(factors)
    assert sum("sigmoid" in text for text in drawn) == bool(factors)


def test_concatenations_are_not_sums():
    for block in (models.cifar_densenet(10).body[0][0], models.unet(width=1, levels=1).body[0]):
        assert "‖" in texts(block) and "+" not in texts(block)


def test_stochastic_depth_shows_its_factor():
    assert "× 0.5" in texts(models.preact_resnet(11, survival=0.5).body[-1])


@pytest.mark.parametrize(("kind", "arguments"), [(Add, []), (Concat, []), (Gate, [nn.Tanh()])])
def test_a_subclass_is_drawn_as_its_parent_unless_it_computes_something_else(kind, arguments):
    same = type("Same", (kind,), {})
    assert texts(merging(same(*arguments))) == texts(merging(kind(*arguments)))
    other = type("<b>&", (kind,), {"forward": lambda self, branch, shortcut, x: branch})
    assert texts(merging(other(*arguments))) == ["ReLU", "<b>&", "x", "y"]


def test_only_a_block_can_be_drawn():
    with pytest.raises(OptionError, match=r"model.body\[0\]"):
        block_diagram(models.cifar_resnet(8), "A network")
