from xml.etree import ElementTree

import pytest
import torch
from torch import nn

from skipnb import datasets, models
from skipnb.errors import OptionError
from skipnb.views import error_curves, network_diagram, predictions, theme


def parts(diagram, tag):
    return list(ElementTree.fromstring(diagram.svg).iter(tag))


def words(diagram):
    return [part.text for part in parts(diagram, "text")]


def arcs(diagram, colour):
    return sum(path.get("stroke") == colour for path in parts(diagram, "path"))


def test_a_resnet_has_the_stages_of_its_paper():
    drawn = network_diagram(models.cifar_resnet(20), (3, 32, 32), "ResNet-20")
    stages = ["3 blocks", "16×32×32", "3 blocks", "32×16×16", "3 blocks", "64×8×8"]
    assert words(drawn) == ["input", "3×32×32", "stem", "16×32×32", *stages, "head", "width 10"]
    assert arcs(drawn, theme.RESIDUAL) == 9
    plain = network_diagram(models.cifar_resnet(20, shortcut="none"), (3, 32, 32), "")
    assert words(plain) == words(drawn) and arcs(plain, theme.RESIDUAL) == 0


def test_a_dense_block_of_four_layers_has_ten_connections():
    drawn = network_diagram(models.cifar_densenet(28), (3, 32, 32), "")
    assert words(drawn).count("4 layers") == 3 and words(drawn).count("transition") == 2
    assert arcs(drawn, theme.CONCATENATED) == 3 * 10


def test_drawing_leaves_the_network_as_it_was():
    network, data = models.cifar_resnet(8, width=2, in_channels=1), "fashion-mnist-sample"
    before = {name: value.clone() for name, value in network.state_dict().items()}
    network_diagram(network, (1, 8, 8), ""), predictions(network, data, "")
    assert network.training
    torch.testing.assert_close(network.state_dict(), before)


def test_wrong_answers_are_marked_with_the_truth():
    always_one = nn.Linear(784, 10)
    nn.init.zeros_(always_one.weight)
    always_one.bias.data = torch.tensor([1.0, 9, *[1] * 8]).log()
    drawn = predictions(always_one, datasets.Data("mnist-sample", flat=True), "")
    assert words(drawn).count("50%") == len(parts(drawn, "image")) == 10
    truths = [word[-1] for word in words(drawn) if word.startswith("truly")]
    assert "".join(truths) == "72044959"  # MNIST's test set opens 7 2 1 0 4 1 4 9 5 9


def test_curves_take_what_fit_returns():
    curves = {"train_error": [0.5, 0.25], "test_error": [0.75, 0.5]}
    train, test = error_curves({"mine": (curves, theme.PLAIN, "dot")})
    assert (train.data[-1]["y"], test.data[-1]["y"]) == ([50, 25], [75, 50])


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(OptionError, match="needs a Network"):
        network_diagram(nn.Linear(2, 2), (2,), "")
    with pytest.raises(OptionError, match="a class each"):
        predictions(nn.Linear(2, 2), "nuclei-sample", "")
