"""Probes on networks with any merge, and on models that they were not written for."""

import copy
from itertools import product

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import prune

from skipnb import models, probes
from skipnb.errors import OptionError
from skipnb.models import Block, Concat, Network
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.probes.paths import Paths, count_shortcuts


class Tanh(nn.Module):
    """A reader's merge."""

    def __init__(self, channels):
        super().__init__()
        self.a = nn.Parameter(torch.randn(channels, 1, 1))

    def forward(self, branch, shortcut, x):
        return shortcut + self.a.tanh() * branch


def rows():
    return torch.randn(6, 784), torch.arange(6)


def images():
    return torch.randn(6, 3, 8, 8), torch.arange(6)


def text():
    return torch.randint(9, (2, 6, 5)).unbind()


def masks():
    return torch.randn(6, 1, 8, 8), torch.randint(2, (6, 8, 8))


MODELS = {
    "reader": (lambda: models.cifar_resnet(8, width=2, merge=Tanh), images),
    "highway": (lambda: models.highway_mlp(4, width=5, coupled=False), rows),
    "gated": (lambda: models.gated_mlp(4, width=5, companions=1), rows),
    "shortcut": (lambda: models.shortcut_mlp(4, width=5, shortcut="gated"), rows),
    "convnet": (lambda: models.highway_convnet(widths=(2, 4), layers=(1, 2), features=8), images),
    "variant": (lambda: models.resnet_variant(8, width=2, shortcut="shortcut-gate"), images),
    "stochastic": (lambda: models.preact_resnet(11, width=2, survival=0.5), images),
    "repvgg": (lambda: models.repvgg(layers=(2,), widths=(4,), num_classes=6), images),
    "densenet": (lambda: models.cifar_densenet(10, growth_rate=2), images),
    "unet": (lambda: models.unet(width=2, levels=2, padding="same"), masks),
    "transformer": (lambda: models.transformer_lm(1, vocabulary=9, width=4), text),
    "recurrent": (lambda: models.recurrent_lm(1, vocabulary=9, width=4), text),
    "sequential": (lambda: nn.Sequential(nn.Flatten(), nn.Linear(192, 6)), images),
}
GATED = {"highway", "gated", "shortcut", "convnet", "variant"}
NETWORKS, TEXT = {*MODELS} - {"sequential"}, {"transformer", "recurrent"}
NORMALISED = {"reader", "variant", "stochastic", "repvgg", "densenet"}
PROBES = {  # how each is called, and the models that it serves
    "connection_weights": (lambda f, m, x, y: f(m), {"densenet"}),
    "count_macs": (lambda f, m, x, y: f(m, x.shape), MODELS),
    "count_parameters": (lambda f, m, x, y: f(m), MODELS),
    "cut_connections": (lambda f, m, x, y: f(m, x, y, [(0, 0, 1)]), {"densenet"}),
    "flow": (lambda f, m, x, y: f(m, x, y), NETWORKS),
    "gate_activity": (lambda f, m, x, y: f(m, x), GATED),
    "layer_responses": (lambda f, m, x, y: f(m, x), NORMALISED),
    "lesion_losses": (lambda f, m, x, y: f(m, x, y), GATED),
    "lesioned": (lambda f, m, x, y: f(m, delete=[0])(x), NETWORKS),
    "linear_probes": (lambda f, m, x, y: f(m, x, y), NETWORKS - {"unet"}),
    "loss_surface": (lambda f, m, x, y: f(m, x, y, [0]), MODELS),
    "movable_blocks": (lambda f, m, x, y: f(m, x), NETWORKS),
    "path_gradients": (lambda f, m, x, y: f(m, x, y, [0, 1], samples=1), NETWORKS - {"recurrent"}),
    "peak_memory": (lambda f, m, x, y: f(m, x), MODELS),
    "thresholded": (lambda f, m, x, y: f(m, x, y, 0.1), GATED),
    "view_probabilities": (lambda f, m, x, y: f(m, x), NORMALISED | {"convnet"}),
}


def built(name):
    model, batch = MODELS[name]
    return model().eval(), *batch()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("probe", probes.__all__)
def test_a_probe_works_or_says_what_it_needs(probe, name):
    (model, x, y), (call, served) = built(name), PROBES[probe]
    before = model(x)
    if name in served:
        call(getattr(probes, probe), model, x, y)
    else:
        with pytest.raises(OptionError, match="need"):
            call(getattr(probes, probe), model, x, y)
    assert torch.equal(model(x), before)


@pytest.mark.parametrize("name", ["variant", "densenet", "transformer"])
def test_arrays_and_a_pruned_model_give_what_tensors_and_its_zeroed_twin_give(name):
    model, x, y = built(name)
    zeroed = copy.deepcopy(model)
    for part, twin in zip(model.modules(), zeroed.modules(), strict=True):
        if isinstance(part, nn.Conv2d | nn.Linear):
            twin.weight.data = prune.l1_unstructured(part, "weight", 0.3).weight.detach()
    arrays = (
        x.numpy().astype("float64" if x.is_floating_point() else "uint8"),
        y.numpy().astype(">i2"),
    )
    for probe, (call, served) in PROBES.items():
        if name in served:
            results = []
            for arguments in (
                (model, *((x, y) if probe == "lesioned" else arrays)),
                (zeroed, x, y),
            ):
                torch.manual_seed(0)
                results.append(call(getattr(probes, probe), *arguments))
            if probe == "flow":  # a pruned weight gets no gradient, and a zero does
                results = [result["gradient"] for result in results]
            if probe == "peak_memory":  # its masked weights are made in the pass
                assert results[0] >= results[1]
            else:
                torch.testing.assert_close(*results, msg=probe)


def test_a_published_kind_of_language_model_is_probed():
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 9, "n_embd": 4, "n_layer": 1, "n_head": 1, "n_positions": 8}
    model, (x, y) = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).eval(), text()
    loss = F.cross_entropy(model(x).logits.flatten(0, 1), y.flatten())
    assert probes.loss_surface(model, x.numpy(), y.numpy(), [0]).item() == pytest.approx(
        loss.item()
    )
    assert probes.count_macs(model, (1, 5)) >= 5 * (12 * 4 * 4 + 4 * 9)
    assert probes.peak_memory(model, x) > 6 * 5 * 9 * 4


def test_a_batch_of_one_is_named():
    x, y = rows()
    with pytest.raises(OptionError, match="two examples or more"):
        probes.flow(models.plain_mlp(3, batch_norm=True), x[:1], y[:1])


@pytest.mark.parametrize("name", sorted(NETWORKS - TEXT))
def test_the_paths_gradients_add_up_to_autograds(name):
    model, x, y = built(name)
    model, x = model.double(), x.double()
    h = model.stem(x).detach().requires_grad_()
    (whole,) = torch.autograd.grad(F.cross_entropy(model.head(model.body(h)), y), h)
    paths, choices = Paths(model, x, y), product((False, True), repeat=count_shortcuts(model))
    total = sum(direction * size for direction, size in map(paths.gradient, choices))
    assert whole.norm() > 0
    assert (total - whole).norm() < 1e-10 * whole.norm()


@pytest.mark.parametrize("bias", [-10, 0, 10])
def test_a_highways_shortcuts_carry_c_times_the_gradient(bias):
    model, (x, y) = models.highway_mlp(3, gate_bias=bias).double(), rows()
    for block in model.body:
        nn.init.zeros_(block.merge.transform.weight)
    h = model.body(model.stem(x.double()))
    (last,) = torch.autograd.grad(F.cross_entropy(model.head(h), y), h)
    carried = last.norm().item() * torch.tensor(-float(bias)).sigmoid().item() ** 2
    measured = probes.path_gradients(model, x.double(), y, [0], samples=1).item()
    assert measured == pytest.approx(carried, rel=1e-5, abs=0)


@pytest.mark.parametrize("name", ["reader", "highway", "stochastic"])
def test_a_swap_moves_the_merge_with_its_branch(name):
    model, x, _ = built(name)
    if name == "reader":
        model = models.cifar_resnet(14, width=2, merge=Tanh).eval()
    elif name == "stochastic":
        model = models.preact_resnet(26, block="basic", width=2, survival=0.1).eval()
    a, b = (1, 2) if name == "stochastic" else (0, 1)
    body = list(model.body)
    body[a], body[b] = body[b], body[a]
    expected = Network(model.stem, body, model.head)(x)
    assert torch.equal(probes.lesioned(model, swap=[(a, b)])(x), expected)
    assert not torch.equal(model(x), expected)


def test_a_deleted_concatenation_keeps_its_channels():
    model = Network(nn.Identity(), [Block(nn.Linear(2, 3), nn.Identity(), Concat())], nn.Identity())
    deleted = probes.lesioned(model.eval(), delete=[0])
    assert deleted(torch.ones(1, 2)).tolist() == [[1, 1, 0, 0, 0]]


def test_a_deleted_dense_block_adds_only_zeros():
    model, x, _ = built("densenet")
    edited = copy.deepcopy(model)
    nn.init.zeros_(edited.body[2][0].branch[-1].weight)
    torch.testing.assert_close(probes.lesioned(model, delete=[2])(x), edited(x))


def test_deleting_a_layer_that_changes_the_shape_is_explained():
    model, x, _ = built("convnet")
    with pytest.raises(OptionError, match="movable_blocks"):
        probes.lesioned(model, delete=[1])(x)


def test_gates_of_different_shapes_among_other_layers():
    model, x, y = built("convnet")
    seen, lesions = probes.gate_activity(model, x), probes.lesion_losses(model, x, y)
    assert [t.shape for t in seen["gate"]] == [(6, 2, 8, 8), (6, 4, 4, 4), (6, 4, 4, 4)]
    assert MEASUREMENTS["gates"].take(model, x, y)["mean_bias"] == [-2] * 3
    for place, loss in zip((0, 2, 3), lesions["loss"], strict=True):
        forced = copy.deepcopy(model)
        nn.init.constant_(forced.body[place].merge.transform.bias, -1e4)
        assert loss == pytest.approx(F.cross_entropy(forced(x), y).item())


@pytest.mark.parametrize("name", sorted(GATED))
def test_gate_probes_see_t_whichever_layer_has_the_sigmoid(name):
    model, x, y = built(name)
    first = next(part for part in model.body[0].merge.modules() if hasattr(part, "weight"))
    t = first(model.stem(x)).sigmoid()
    torch.testing.assert_close(probes.gate_activity(model, x)["gate"][0], t)
    level = t.mean().item()
    result = probes.thresholded(model, x, y, level)
    assert result["shut"][0] == pytest.approx((t < level).float().mean().item())
    assert result["opening"][0] == pytest.approx((t * (t >= level)).mean().item())


def test_a_language_models_classes_are_last_even_if_as_many_as_its_steps():
    model, (x, y) = models.transformer_lm(1, vocabulary=5), torch.randint(5, (2, 3, 5))
    expected = F.cross_entropy(model(x).flatten(0, 1), y.flatten()).item()
    assert probes.loss_surface(model, x, y, [0]).item() == pytest.approx(expected)


def test_macs_of_language_models_against_hand_counts():
    t, w, v = 8, 4, 9
    for cell, per_step in (("highway", 4 * w * w), ("lstm", 8 * w * w)):
        model = models.recurrent_lm(1, vocabulary=v, width=w, cell=cell)
        assert probes.count_macs(model, (1, t)) == t * (per_step + w * v)
    model = models.transformer_lm(1, vocabulary=v, width=w)
    assert probes.count_macs(model, (1, t)) == t * (12 * w * w + 2 * t * w + w * v)


def test_macs_of_a_network_that_reads_its_own_values():
    counts = [
        probes.count_macs(build(8, width=2), (1, 3, 8, 8))
        for build in (models.linearised_resnet, models.cifar_resnet)
    ]
    assert counts[0] == counts[1]
