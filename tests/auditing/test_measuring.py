"""Each number against a computation by hand; the flags; the report; and the model afterwards."""

import copy
import json
import pickle
import random
import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import Wired
from torch import nn

from skipnb import audit, models
from skipnb.views import table


def direction(output):
    return torch.randn(output.shape, generator=torch.Generator().manual_seed(0))


def overwriting(m, x):
    x += m.f(x)
    return x


def highway_terms(m, x):
    t = m.g(x).sigmoid()
    return (1 - t) * x, t * m.f(x)


@pytest.mark.parametrize(
    ("wiring", "terms"),
    [
        (lambda m, x: x + m.f(x), lambda m, x: (x, m.f(x))),
        (overwriting, lambda m, x: (x, m.f(x))),
        (lambda m, x: torch.sub(x, m.f(x), alpha=3), lambda m, x: (x, -3 * m.f(x))),
        (lambda m, x: m.f(x) + m.linear(x), lambda m, x: (m.linear(x), m.f(x))),
        (lambda m, x: x.lerp(m.f(x), m.g(x).sigmoid()), highway_terms),
        (lambda m, x: torch.add(*highway_terms(m, x)), highway_terms),
    ],
)
def test_the_numbers_of_a_sum(wiring, terms):
    model, x = Wired(wiring), torch.randn(5, 4, requires_grad=True)
    (skip,) = audit(model, x).skips
    near, far = terms(model, x)
    back = [
        torch.autograd.grad(t, x, direction(t), retain_graph=True)[0].norm() for t in (near, far)
    ]
    expected = {
        "ratio": far.norm() / near.norm(),
        "shortcut_size": near.square().mean().sqrt(),
        "cosine": F.cosine_similarity(near.flatten(), far.flatten(), 0),
        "branch_gradient": back[1] / sum(back),
        "branch_cut": far.norm() / (near + far).norm(),
        "shortcut_cut": near.norm() / (near + far).norm(),
    }
    if terms is highway_terms:
        expected |= {"gate": model.g(x).sigmoid().mean(), "carry": 1 - model.g(x).sigmoid().mean()}
    for name, value in expected.items():
        assert getattr(skip, name) == pytest.approx(value.item(), rel=1e-4), name


def test_the_numbers_of_a_concatenation():
    model, x = Wired(lambda m, x: torch.cat([x, m.f(x)], 1)), torch.randn(5, 4, requires_grad=True)
    (skip,) = audit(model, x).skips
    near, far = direction(model(x)).chunk(2, 1)
    back = torch.autograd.grad(model.f(x), x, far)[0].norm()
    assert skip.branch_gradient == pytest.approx((back / (back + near.norm())).item(), rel=1e-4)
    assert skip.shortcut_cut == pytest.approx((x.norm() / model(x).norm()).item(), rel=1e-4)
    assert skip.cosine is None


def test_a_cut_in_a_real_network_changes_the_metric_as_surgery_does():
    model, x, y = models.cifar_resnet(14).eval(), torch.randn(4, 3, 8, 8), torch.arange(4)
    report = audit(model, x, metric=lambda logits: F.cross_entropy(logits, y))
    assert report.metric == pytest.approx(F.cross_entropy(model(x), y).item())
    for index, skip in enumerate(report.skips):
        plain = copy.deepcopy(model)
        plain.body[index].shortcut = None
        rise = F.cross_entropy(plain(x), y).item() - report.metric
        assert skip.shortcut_cut == pytest.approx(rise, abs=1e-4)


def gate_that_reads_the_branch(m, x):
    h = m.f(x)
    t = (m.g(h) - 12).sigmoid()
    return t * h + (1 - t) * x


def test_a_cache_that_fills_and_masked_outputs_leave_the_cuts_right():
    def two_blocks(m, x, scale):
        x = x + m.f(x) * scale()
        return F.pad(x + m.g(x), (0, 1), value=-torch.inf)

    model, x = Wired(two_blocks), torch.randn(5, 4)
    scale = cache(lambda: torch.ones(1) + 1)
    cold, warm = (audit(model, x, scale).skips for _ in range(2))
    assert cold == warm and all(skip.branch_cut > 0 for skip in cold)


def test_an_input_inside_an_object_is_traced_and_spared():
    def wiring(m, batch):
        batch.x = batch.x + m.f(batch.x)
        return batch.x

    batch = SimpleNamespace(x=(x := torch.randn(5, 4)))
    assert len(audit(Wired(wiring), batch).skips) == 1 and batch.x is x


def test_cuts_see_the_same_dropout():
    model = Wired(lambda m, x: F.dropout(x + 0 * m.f(x), 0.5))
    assert audit(model, torch.randn(50, 4)).skips[0].branch_cut == 0


@pytest.mark.parametrize(
    ("wiring", "flags"),
    [
        (lambda m, x: x + m.f(x), ()),
        (lambda m, x: x + 1e-5 * m.f(x), ("dead",)),
        (lambda m, x: x + m.g((m.f(x) - 99).relu()), ("dead",)),
        (lambda m, x: x + 1e25 * m.f(x), ("dominating",)),
        (lambda m, x: x + m.f(x) / 0, ("non-finite",)),
        (lambda m, x: x.lerp(m.f(x), (m.g(x) - 12).sigmoid()), ("closed gate",)),
        (gate_that_reads_the_branch, ("closed gate",)),
        (lambda m, x: x + torch.no_grad()(m.f)(x), ()),
    ],
)
def test_flags(wiring, flags):
    report = audit(Wired(wiring), torch.randn(5, 4))
    assert report.skips[0].flags == flags
    assert bool(re.search(r"\(0\d-[a-z-]+\)", str(report))) == bool(flags)
    plain = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert plain["skips"][0]["flags"] == list(flags)
    assert len(report.charts()) >= 3


def test_no_skips_and_names_that_look_like_markup():
    assert "no skip connections" in str(audit(nn.Linear(4, 4), torch.randn(2, 4)))
    model = nn.Sequential()
    model.add_module("<b>bold</b>", Wired(lambda m, x: x + m.f(x)))
    report = audit(model, torch.randn(2, 4))
    assert report.skips[0].module == "<b>bold</b>"
    assert "<b>bold" not in table(report.rows()).data


def meddling(m, x):
    m.calls = getattr(m, "calls", 0) + 1
    m.log[0]["draws"].append(random.random() + np.random.rand())
    m.g.register_forward_hook(lambda *_: None)
    m.vector.data.mul_(2)
    m.eval()
    x.mul_(2)
    y = x + F.dropout(m.norm(m.f(x)), 0.5)
    if m.fail_when(y, x):
        raise KeyError("the model's own fault")
    return y


@pytest.mark.parametrize("fail_when", [lambda y, x: False, lambda y, x: True, torch.equal])
def test_the_model_is_left_as_it_was(fail_when):
    model, x = Wired(meddling), torch.randn(5, 4)
    model.log, model.fail_when = [{"draws": []}], fail_when
    model.norm = nn.SyncBatchNorm(4)
    model.f.register_forward_hook(lambda *_: model.norm.train() and None)
    model.g.requires_grad_(False)
    model.linear.weight.grad = torch.ones(4, 4)

    def everything():
        tensors = [x, *model.state_dict().values(), torch.get_rng_state(), model.linear.weight.grad]
        return (
            [tensor.tolist() for tensor in tensors],
            [(id(p), p.requires_grad, p.grad is None) for p in model.parameters()],
            [(m.training, sorted(vars(m)), len(m._forward_hooks)) for m in model.modules()],
            (repr(model.log), random.getstate(), pickle.dumps(np.random.get_state())),
        )

    before = everything()
    if fail_when(x, x):
        with pytest.raises(KeyError, match="own fault"):
            audit(model, x)
    else:
        assert len(audit(model, x).skips) == 1
    assert everything() == before
    assert not torch.overrides.has_torch_function((x,))


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
def test_it_works_frozen_and_without_gradients(context):
    model = models.highway_mlp(3).requires_grad_(False)
    with context():
        assert all(skip.branch_gradient > 0 for skip in audit(model, torch.randn(2, 784)).skips)


def test_a_fused_recurrent_layer_inside_a_branch():
    model = Wired(lambda m, x: x + m.lstm(x)[0])
    model.lstm = nn.LSTM(4, 4)
    x = torch.randn(3, 2, 4)
    before = model(x)
    assert audit(model, x).skips[0].branch_gradient > 0
    assert torch.equal(model(x), before)


@pytest.mark.filterwarnings("ignore:.*jit")
@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda x: audit(torch.relu, x), "needs a torch.nn.Module"),
        (lambda x: audit(nn.Linear(4, 4)), "needs an example"),
        (lambda x: audit(nn.LazyLinear(4), x), "no weights yet"),
        (lambda x: audit(torch.jit.trace(nn.Linear(4, 4), x), x), "TorchScript"),
        (lambda x: audit(nn.Linear(4, 4), x, metric=lambda y: y), "one number"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(torch.randn(2, 4))
