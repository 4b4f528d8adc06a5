"""Streams of tokens: medians, massive activations, padding, and several batches."""

import json
from dataclasses import asdict

import pytest
import torch
import torch.nn.functional as F
from helpers import Wired, tiny_transformer
from torch.utils.data import DataLoader, TensorDataset

from skipnb import audit, models


def test_the_numbers_are_the_median_tokens_whatever_one_token_holds():
    model, x = Wired(lambda m, x: x + m.f(x)), torch.randn(2, 6, 4)
    x[:, 0, 1] = 5000
    x.requires_grad_()
    report, branch = audit(model, x), model.f(x)
    gradient = torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
    back = torch.autograd.grad(branch, x, gradient)[0].norm(dim=2)
    by_token = {
        "ratio": branch.norm(dim=2) / x.norm(dim=2),
        "branch_size": branch.square().mean(2).sqrt(),
        "cosine": F.cosine_similarity(x, branch, 2),
        "branch_gradient": back / (back + gradient.norm(dim=2)),
    }
    (skip,) = report.skips
    for name, values in by_token.items():
        assert getattr(skip, name) == pytest.approx(values[:, 1:].quantile(0.5).item(), rel=1e-4)
    assert branch.norm() / x.norm() < 1e-3  # pooled, it would be called dead
    assert skip.flags == ("massive activation",) and skip.massive > 0.999


def test_of_two_tokens_the_ordinary_one_speaks_and_only_the_first_skip_is_flagged():
    model, x = Wired(lambda m, x: (y := x + m.f(x)) + m.g(y)), torch.randn(1, 2, 4)
    alone = audit(model, x[:, 1:]).skips
    x[0, 0, 0] = 1e4
    skips = audit(model, x).skips
    assert [skip.ratio for skip in skips] == pytest.approx([skip.ratio for skip in alone])
    assert [skip.flags for skip in skips] == [("massive activation",), ()]


def numbers(report):
    return [v for skip in report.skips for v in asdict(skip).values() if isinstance(v, float)]


@pytest.mark.parametrize(
    ("family", "task", "options", "pad"),
    [
        ("gpt2", "AutoModelForCausalLM", {}, (0, 3)),
        ("llama", "AutoModelForCausalLM", {}, (3, 0)),
        ("opt", "AutoModelForCausalLM", {"ffn_dim": 8, "word_embed_proj_dim": 16}, (0, 3)),
        ("bert", "AutoModel", {}, (0, 3)),
        ("t5", "AutoModelForSeq2SeqLM", {"d_ff": 8, "d_kv": 8, "num_decoder_layers": 2}, (0, 3)),
    ],
)
def test_padding_changes_nothing(family, task, options, pad):
    model, tokens = tiny_transformer(family, task, 2, **options), torch.randint(3, 40, (2, 5))
    # As long as the padded input, so that only the flow of data can tell whose the mask is.
    more = {"decoder_input_ids": torch.randint(40, (2, 8))} if family == "t5" else {}
    mask = F.pad(torch.ones_like(tokens), pad)
    padded = audit(model, F.pad(tokens, pad), attention_mask=mask, **more)
    assert numbers(padded) == pytest.approx(numbers(audit(model, tokens, **more)), abs=2e-4)


def test_a_decoder_has_a_mask_of_its_own():
    model = tiny_transformer("t5", "AutoModelForSeq2SeqLM", 2, d_ff=8, num_decoder_layers=2)
    source, target = torch.randint(40, (1, 7)), torch.randint(40, (1, 4))
    bare = audit(model, source, decoder_input_ids=target)
    mask = F.pad(torch.ones_like(target), (0, 3))
    padded = audit(
        model, source, decoder_input_ids=F.pad(target, (0, 3)), decoder_attention_mask=mask
    )
    assert numbers(padded) == pytest.approx(numbers(bare), abs=2e-4)


@pytest.mark.parametrize(
    ("family", "names"),
    [
        ("llama", ["model.layers.0.self_attn", "model.layers.0.mlp"]),
        ("gpt2", ["transformer.h.0.attn", "transformer.h.0.mlp"]),
    ],
)
def test_skips_are_named_by_their_branches(family, names):
    report = audit(tiny_transformer(family, layers=1), torch.randint(40, (1, 5)))
    assert [skip.name for skip in report.skips] == names


def test_a_loader_gives_the_mean_and_the_range_of_its_batches():
    model, x, y = models.cifar_resnet(8).eval(), torch.randn(6, 3, 8, 8), torch.arange(6)
    loader = DataLoader(TensorDataset(x, y), batch_size=2)
    report = audit(model, loader, metric=lambda logits, batch: F.cross_entropy(logits, batch[1]))
    singly = [audit(model, x, metric=lambda out, y=y: F.cross_entropy(out, y)) for x, y in loader]
    assert report.metric == pytest.approx(sum(one.metric for one in singly) / 3)
    for name in ("branch_size", "cosine", "shortcut_cut"):
        values = [getattr(one.skips[1], name) for one in singly]
        assert getattr(report.skips[1], name) == pytest.approx(sum(values) / 3)
        assert report.skips[1].spread[name] == pytest.approx((min(values), max(values)))
    assert "3 batches" in str(report) and len(report.charts()) == 3
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["batches"] == 3
    assert audit(model, batches=[{"x": x, "label": y}]).skips == audit(model, x).skips
