import re

import pytest
import torch

from skipnb import models
from skipnb.views import theme, u_diagram


def labels(diagram):
    return re.findall(r">([^<]+)</text>", diagram.svg)


def test_the_papers_network_has_the_sizes_and_crops_of_its_figure_1():
    with torch.device("meta"):
        drawn = labels(u_diagram(models.unet(), (1, 572, 572), ""))
    maps = [(1, 572), (2, 388), (64, 568), (64, 388), (128, 280), (128, 196), (256, 136)]
    maps += [(256, 100), (512, 64), (512, 52), (1024, 28)]
    assert [label for label in drawn if "×" in label] == [f"{c}×{n}×{n}" for c, n in maps]
    assert [label for label in drawn if "crop" in label] == [f"crop {n}" for n in (88, 40, 16, 4)]


def test_only_the_skips_that_are_kept_are_drawn_and_the_network_is_left_alone():
    network = models.unet(width=2, levels=3, padding="same", cut=(1, 2))
    diagram = u_diagram(network, (1, 16, 24), "")
    drawn = labels(diagram)
    assert drawn.count("skip") == 1 and drawn.index("skip") < drawn.index("4×8×12")
    assert theme.CONCATENATED in diagram.svg
    assert network.training and not network.head.weight.is_meta


def test_another_network_is_refused():
    with pytest.raises(ValueError, match="from models.unet"):
        u_diagram(models.cifar_resnet(8), (3, 32, 32), "")
