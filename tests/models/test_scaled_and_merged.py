"""The models of chapters 7 to 9."""

import copy
import pickle

import pytest
import torch
from torch import nn

from skipnb import models, probes
from skipnb.models.linearised import Slopes


def growth(**options):
    model = models.scaled_mlp(18, width=512, **options)
    x = torch.randn(256, 512)
    return (model.body(x).square().mean() / x.square().mean()).item()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"remedy": "none"}, 2**8),
        ({"remedy": "constant", "scale": 0.3}, 1.09**8),
        ({"remedy": "root"}, (1 + 1 / 8) ** 8),
        ({"remedy": "batch-norm"}, 1 + 8),
        *(({"remedy": remedy}, 1) for remedy in ("zero-gamma", "fixup", "rezero")),
    ],
)
def test_variance_grows_as_derived(options, expected):
    assert growth(**options) == pytest.approx(expected, rel=0.3)


def test_fixups_three_rules():
    model = models.scaled_mlp(52, remedy="fixup", width=256)
    first, last = (m for m in model.body[0].branch if isinstance(m, nn.Linear))
    assert not last.weight.any() and not model.head[-1].weight.any()
    assert first.weight.std().item() == pytest.approx((2 / 256 / 25) ** 0.5, rel=0.02)
    scalars = sorted(p.item() for p in model.body[0].parameters() if p.numel() == 1)
    assert scalars == [0, 0, 0, 0, 1]


def test_stochastic_depth_follows_the_papers_rule_and_skips_the_work():
    model = models.preact_resnet(110, block="basic", width=1, survival=0.5)
    assert sum(block.survival for block in model.body) == pytest.approx((3 * 54 - 1) / 4)
    block, x, calls = model.body[-2].eval(), torch.randn(2, 4, 3, 3), []
    expected = block(x)
    block.branch.register_forward_hook(lambda *_: calls.append(1))
    block.training = True  # the batch norms stay in evaluation mode
    mean = sum(block(x) for _ in range(1000)) / 1000
    assert len(calls) / 1000 == pytest.approx(block.survival, abs=0.05)
    assert (mean - expected).norm() < 0.1 * (expected - x).norm()


def test_repvgg_a2_has_the_published_merged_size():
    with torch.device("meta"):
        assert probes.count_parameters(models.merge_branches(models.repvgg())) == 25_499_944


@pytest.mark.parametrize("branches", [True, False])
def test_merging_keeps_the_outputs_and_the_original(branches):
    model = models.repvgg(layers=(2, 3), widths=(3, 8), first_stride=1, branches=branches).double()
    for weight in model.parameters():
        nn.init.normal_(weight)
    model(x := torch.randn(8, 3, 7, 9).double())
    before, merged = copy.deepcopy(model.eval().state_dict()), models.merge_branches(model)
    torch.testing.assert_close(merged(x), model(x))
    torch.testing.assert_close(model.state_dict(), before)
    assert not any(isinstance(part, nn.BatchNorm2d) for part in merged.modules())
    with pytest.raises(ValueError, match="unmerged repvgg"):
        models.merge_branches(merged)


@pytest.mark.parametrize(("shortcut", "napl"), [("none", 7), ("A", 5.5)])
@pytest.mark.parametrize("by", ["channel", "layer", "released"])
def test_a_linearised_network_starts_as_its_source_and_stops_at_its_target(shortcut, napl, by):
    source = models.cifar_resnet(8, shortcut=shortcut, width=4)
    model = models.linearised_resnet(8, shortcut=shortcut, width=4, by=by, target=2)
    model.load_state_dict(source.state_dict(), strict=False)
    x = torch.randn(2, 3, 8, 8)
    torch.testing.assert_close(model(x), source(x))
    assert model.napl() == napl
    for layer in model.layers():
        nn.init.constant_(layer.slope, 0.995)
    model.eval()(x)
    assert model.napl() == napl
    model.train()(x)
    assert model.napl() == 2
    assert not any(layer.penalty(x, x) for layer in model.layers())


def test_a_frozen_slope_is_exactly_linear_and_costs_nothing():
    slopes, z = Slopes(2, "channel", 1.0), -torch.ones(1, 2)
    slopes.slope.data, slopes.linear[0] = torch.tensor([0.3, 0.36]), True
    assert slopes(z)[0].tolist() == pytest.approx([-1, -0.36])
    assert slopes.penalty(z, z).item() == pytest.approx(0.8)


@pytest.mark.parametrize(
    "build",
    [
        lambda: models.scaled_mlp(4, remedy="fixup"),
        lambda: models.inception_resnet(width=4),
        lambda: models.linearised_resnet(8),
        lambda: models.preact_resnet(11, survival=0.5),
        lambda: models.gated_mlp(3, merge="constrained", companions=1),
        lambda: models.recurrent_lm(2, vocabulary=5, tied=True),
        lambda: models.transformer_lm(1, vocabulary=5, stream="hyper"),
        lambda: models.detector(8),
    ],
)
def test_it_can_be_pickled(build):
    model = build()
    torch.testing.assert_close(pickle.loads(pickle.dumps(model)).state_dict(), model.state_dict())
