"""Which merges are skips. The counts are those of the papers, or of a reading of the code."""

from collections import Counter

import pytest
import torch
import torch.nn.functional as F
from helpers import Wired
from torch import nn

from skipnb import audit, models

IMAGE, DIGIT, CODES = (2, 3, 32, 32), (4, 784), torch.randint(9, (2, 6))


def kinds(model, *inputs, **keywords):
    return dict(Counter(s.kind for s in audit(model, *inputs, cuts=False, **keywords).skips))


@pytest.mark.parametrize(
    ("build", "example", "expected"),
    [
        *((lambda s=s: models.cifar_resnet(20, shortcut=s), IMAGE, {"add": 9}) for s in "ABC"),
        (lambda: models.cifar_resnet(20, shortcut="none"), IMAGE, {}),
        (lambda: models.cifar_resnet(20, checkpoint=True), IMAGE, {"add": 9}),
        (lambda: models.imagenet_resnet(18, width=8), IMAGE, {"add": 8}),
        (lambda: models.imagenet_resnet(50, width=8), IMAGE, {"add": 16}),
        (lambda: models.preact_resnet(20), IMAGE, {"add": 6}),
        (lambda: models.preact_resnet(20, survival=0.5).eval(), IMAGE, {"add": 6}),
        *(
            (
                lambda s=s: models.resnet_variant(8, shortcut=s),
                IMAGE,
                {"gate" if "gate" in s else "add": 3},
            )
            for s in models.variants.SHORTCUTS
        ),
        (lambda: models.highway_mlp(6), DIGIT, {"gate": 5}),
        (lambda: models.highway_mlp(6, coupled=False), DIGIT, {"gate": 5}),
        (lambda: models.highway_convnet(widths=(4, 4, 4)), IMAGE, {"gate": 14}),
        (lambda: models.plain_mlp(6), DIGIT, {}),
        (lambda: models.shortcut_mlp(4, shortcut="projected"), DIGIT, {"add": 3}),
        (lambda: models.cifar_densenet(16), IMAGE, {"concat": 6}),
        (lambda: models.unet(width=2, levels=2), (1, 1, 60, 60), {"concat": 2}),
        (lambda: models.unet(width=2, padding="same", merge="add"), (1, 1, 33, 47), {"add": 4}),
        (lambda: models.window_classifier(width=2), (1, 1, 60, 60), {}),
        *(
            (lambda r=r: models.scaled_mlp(8, remedy=r), DIGIT, {"add": 3})
            for r in models.scaled.REMEDIES
        ),
        (lambda: models.inception_resnet(width=8, blocks=2), IMAGE, {"add": 2}),
        (lambda: models.repvgg(layers=(2,), widths=(4,)), IMAGE, {"add": 3}),
        (lambda: models.merge_branches(models.repvgg(layers=(2,), widths=(4,))), IMAGE, {}),
        (lambda: models.linearised_resnet(8, shortcut="A"), IMAGE, {"add": 3}),
        (lambda: models.detector(8, in_channels=3), IMAGE, {"add": 3}),
        *(
            (lambda m=m: models.gated_mlp(4, merge=m), DIGIT, {"gate": 3})
            for m in ("learned", "frozen", "independent", "gated-residual", "constrained")
        ),
        (lambda: models.gated_mlp(4, merge="constant"), DIGIT, {"add": 3}),
        # Two a time step, but for the very first, which carries only the constant initial state.
        (lambda: models.recurrent_lm(2, vocabulary=9, width=4), CODES, {"gate": 11}),
        (lambda: models.recurrent_lm(2, vocabulary=9, cell="ungated"), CODES, {}),
        (lambda: models.transformer_lm(2, vocabulary=9, stream="none"), CODES, {}),
        *(
            (lambda s=s: models.transformer_lm(2, vocabulary=9, stream=s), CODES, {"add": 4})
            for s in ("post-ln", "pre-ln", "rezero", "layerscale", "hyper")
        ),
        (
            lambda: models.transformer_lm(2, vocabulary=9, stream="doubly-stochastic"),
            CODES,
            {"gate": 4},
        ),
    ],
)
def test_the_books_families(build, example, expected):
    x = example if isinstance(example, torch.Tensor) else torch.randn(example)
    assert kinds(build(), x) == expected


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
def test_torchs_transformer(training, norm_first, recwarn):
    model = nn.Transformer(8, 2, 2, 3, 16, batch_first=True, norm_first=norm_first).train(training)
    masks = {
        "tgt_mask": nn.Transformer.generate_square_subsequent_mask(4),
        "src_key_padding_mask": torch.tensor([[False] * 4 + [True]] * 2),
    }
    report = audit(model, torch.randn(2, 5, 8), tgt=torch.randn(2, 4, 8), **masks)
    assert [skip.kind for skip in report.skips] == ["add"] * (2 * 2 + 3 * 3)
    names = [skip.name for skip in report.find("encoder.layers.0")]
    assert names == ["encoder.layers.0.self_attn", "encoder.layers.0.linear1+linear2"]
    assert all(skip.branch_cut > 0 for skip in report.skips)


def in_place_on_the_branch(m, x):
    y = m.f(x)
    y += x
    return y


def in_place_on_the_shortcut(m, x):
    x.add_(m.f(x))
    return x


def in_place_on_a_slice(m, x):
    x[:, :2] += m.f(x)[:, :2]
    return x + m.g(x)


def shared_in_a_loop(m, x):
    for _ in range(3):
        x = x + m.f(x) if x.isfinite().all() else x
    return x


def listed_features(m, x):
    features = [x[:, :2]]
    for layer in (m.f, m.g):
        joined = torch.cat(features, 1)
        features.append(layer(F.pad(joined, (0, 4 - joined.shape[1])))[:, :2])
    return torch.concat(tensors=features, dim=-1)


def highway(m, x):
    t = m.g(x).sigmoid()
    return t * m.f(x) + (1 - t) * x


def excited(m, x):
    y = m.f(x)
    return x + y * m.g(y).sigmoid()


def hand_made_activations(m, x):
    y = m.f(x)
    y = 0.5 * y * (1 + torch.tanh(0.8 * (y + 0.04 * y**3)))
    y = y * y.sigmoid() + y.relu()
    return y + (m.vector * y).sin() ** 2 / m.vector


ADD, GATE = {"add": 1}, {"gate": 1}


@pytest.mark.parametrize(
    ("wiring", "expected"),
    [
        (in_place_on_the_branch, ADD),
        (in_place_on_the_shortcut, ADD),
        (in_place_on_a_slice, {"add": 2}),
        (lambda m, x: torch.add(input=x, other=m.f(x), alpha=0.1), ADD),
        (lambda m, x: x - m.f(x), ADD),
        (lambda m, x: m.linear(x) + 0.2 * m.f(x), ADD),
        (lambda m, x: F.dropout(x, 0.3) + F.dropout(m.f(x), 0.3), ADD),
        (lambda m, x: sum([x, m.f(x), m.g(x)]), {"add": 2}),
        (lambda m, x: m.f(x) + m.g(x) + x, ADD),
        (lambda m, x: {"a": (x + m.f(x), None), "b": "text"}, ADD),
        (lambda m, x: (x + m.f(x)).argmax(1), ADD),
        (shared_in_a_loop, {"add": 3}),
        (excited, ADD),
        (highway, GATE),
        (lambda m, x: torch.lerp(x, m.f(x), m.g(x).sigmoid()), GATE),
        (lambda m, x: x + torch.sigmoid(m.g(x)) * (m.f(x) - x), GATE),
        (lambda m, x: torch.cat([m.f(x), x], 1), {"concat": 1}),
        (listed_features, {"concat": 2}),
        (lambda m, x: torch.cat([x.chunk(2)[0], m.f(x.chunk(2)[1])]), {"concat": 1}),
        (lambda m, x: x + m.g(torch.fft.irfft(torch.fft.rfft(m.f(x)))), ADD),
        (lambda m, x: x + m.f(x) * torch.no_grad()(x.view)(-1).std(), ADD),
        (lambda m, x: F.linear(x, m.vector[None]) + m.f(x), {}),
        (hand_made_activations, {}),
        (lambda m, x: m.f(x + m.vector) + m.vector, {}),
        (lambda m, x: m.f(x) + m.g(x), {}),
        (lambda m, x: m.linear(x) + m.linear(x.flip(1)), {}),
        (lambda m, x: torch.cat([m.f(x), m.g(x)], 1), {}),
        (lambda m, x: x.relu() + m.f(x), {}),
        (lambda m, x: x + F.layer_norm(x, [4], m.vector), {}),
        (lambda m, x: (m.f(x) - x).square().mean(), {}),
    ],
)
def test_ways_of_writing_it(wiring, expected):
    model, x = Wired(wiring), torch.randn(5, 4)
    assert kinds(model, x) == expected
    assert all(skip.branch_cut >= 0 for skip in audit(model, x).skips)


@pytest.mark.parametrize("shape", [(5, 4), (1, 4)])
def test_a_mask_or_position_added_at_every_layer_is_no_skip(shape):
    model = Wired(lambda m, x, side: m.g(m.f(m.f(x + side) + side) + side) + side)
    assert kinds(model, torch.randn(5, 4), side=torch.randn(shape)) == {}


def test_positions_computed_from_the_codes_are_no_skip():
    def wiring(m, codes):
        table = m.linear.weight
        return m.f(F.embedding(codes, table) + F.embedding((codes > 0).cumsum(1), table))

    assert kinds(Wired(wiring), torch.randint(4, (2, 3))) == {}
