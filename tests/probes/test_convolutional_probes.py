import pytest
import torch
import torch.nn.functional as F
from torch import nn

from skipnb import models, probes


def test_responses_are_taken_after_batch_norm_and_before_relu_or_addition():
    model, x = models.cifar_resnet(8, shortcut="C").eval(), torch.randn(4, 3, 8, 8)
    responses, branch = probes.layer_responses(model, x), model.body[0].branch
    wanted = [branch[:end](model.stem(x)).std().item() for end in (2, 5)]
    assert len(responses) == 6 and responses[:2] == pytest.approx(wanted)


def test_ten_crops_are_five_shifts_and_their_mirror_images():
    model, x = models.cifar_resnet(8).eval(), torch.randn(3, 3, 16, 16)
    shifts = [(0, 0), (2, 2), (2, -2), (-2, 2), (-2, -2)]
    crops = [F.pad(x, (a, -a, b, -b)) for a, b in shifts]
    wanted = sum(model(view).softmax(1) for crop in crops for view in (crop, crop.flip(3))) / 10
    views = probes.view_probabilities(model, x)
    torch.testing.assert_close(views["ten-crops"], wanted)
    torch.testing.assert_close(views["one-crop"], model(x).softmax(1))


def test_a_connection_without_weight_is_dark_and_harmless_to_cut():
    model = models.cifar_densenet(13, growth_rate=4, bc=False).eval()
    x, y = torch.randn(8, 3, 8, 8), torch.arange(8)
    model.body[0][2].branch[2].weight.data[:, 16:20] = 0  # what layer 3 gives to layer 1's output
    weights = probes.connection_weights(model)
    assert len(weights) == 3 * 10 and [c for c, w in weights.items() if not w] == [(0, 1, 2)]
    intact = F.cross_entropy(model(x), y).item()
    losses = {c: probes.cut_connections(model, x, y, [c])["loss"] for c in weights}
    assert [c for c, loss in losses.items() if loss == intact] == [(0, 1, 2)]


def test_peak_memory_counts_what_the_backward_pass_keeps():
    def peak(layers):
        model = nn.Sequential(nn.PReLU(), *(nn.Tanh() for _ in range(layers)))
        return probes.peak_memory(model, torch.randn(1000))

    assert peak(30) - peak(10) == 20 * 1000 * 4  # each tanh keeps its output, in float32
