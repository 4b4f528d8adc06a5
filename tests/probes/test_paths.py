import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from skipnb import models, probes
from skipnb.models import Block, Network


def test_path_gradients_against_the_closed_form():
    """With branches that multiply by 0.3, a path through k of them carries 0.3ᵏ of the gradient."""
    body = [Block(models.Scale(0.3), nn.Identity()) for _ in range(80)]
    model = Network(nn.Identity(), body, nn.Sequential(models.Scale(1.3**-80), nn.Linear(4, 3)))
    x, y = torch.randn(5, 4, requires_grad=True), torch.arange(5) % 3
    norms = probes.path_gradients(model, x, y, [0, 1, 80], samples=2)
    whole = torch.autograd.grad(F.cross_entropy(model(x), y), x)[0].norm().item()
    expected = [whole / 1.3**80 * 0.3**k for k in (0, 1, 80)]
    assert norms.mean(1).tolist() == pytest.approx(expected, rel=1e-3, abs=0)


def test_a_lesion_equals_surgery_and_spares_the_model():
    model, x = models.preact_resnet(20, block="basic", width=2).eval(), torch.randn(2, 3, 8, 8)
    before, edited = model(x), copy.deepcopy(model)
    assert probes.movable_blocks(model, x) == [[0, 1, 2], [4, 5], [7, 8]]
    edited.body[4].branch, edited.body[5].branch = edited.body[5].branch, edited.body[4].branch
    for index in (2, 3):
        nn.init.zeros_(edited.body[index].branch[-1].weight)
    torch.testing.assert_close(probes.lesioned(model, delete=[2, 3], swap=[(4, 5)])(x), edited(x))
    assert torch.equal(model(x), before)
    with pytest.raises(ValueError, match="there is no 9"):
        probes.lesioned(model, delete=[9])


def test_probes_tell_moved_features_from_lost_ones():
    y = torch.arange(200) % 4
    x = F.one_hot(y) + 0.1 * torch.randn(200, 4)
    body = [Block(nn.Identity()), Block(nn.Linear(4, 4, bias=False))]
    body[1].branch.weight.data = torch.eye(4).roll(1, 0)
    errors = probes.linear_probes(Network(nn.Identity(), body, nn.Identity()), x, y)
    assert errors == {"own": [0, 0], "borrowed": [1, 0]}


def test_the_surface_is_centred_on_the_loss_and_ignores_a_rescaled_layer():
    model, x, y = models.plain_mlp(2).eval(), torch.randn(8, 784), torch.arange(8)
    rescaled = copy.deepcopy(model)
    rescaled.body[0].branch[0].weight.data *= 10
    rescaled.head.weight.data /= 10
    surfaces = []
    for network in (model, rescaled):
        torch.manual_seed(0)
        surfaces.append(probes.loss_surface(network, x, y, [-1, 0, 1]))
    torch.testing.assert_close(*surfaces)
    assert surfaces[0][1, 1] == F.cross_entropy(model(x), y) != surfaces[0][0, 0]


def test_a_threshold_above_every_gate_leaves_the_stem_and_head():
    model, x = models.gated_mlp(4), torch.randn(50, 784)
    result = probes.thresholded(model, x, model.head(model.stem(x)).argmax(1), 1.1)
    assert result == {"error": 0, "opening": [0] * 3, "shut": [1] * 3}
