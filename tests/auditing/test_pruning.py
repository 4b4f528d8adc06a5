"""A layer whose branches are zero does nothing, so it must go first, and change nothing."""

import copy
from itertools import combinations

import pytest
import torch
import torch.nn.functional as F
from helpers import Wired, tiny_transformer
from torch import nn

from skipnb import models, probes, prune

TOKENS = torch.arange(3, 27).view(3, 8)


def silence(layer):
    for weight in layer.parameters():
        nn.init.zeros_(weight)


def distance_from(model, batch):
    intact = model(**batch).logits
    return lambda output: (output.logits - intact).norm()


ALTERNATING = {"layer_types": ["full_attention", "sliding_attention"] * 2, "sliding_window": 3}
ALTERNATING |= {"use_sliding_window": True, "num_key_value_heads": 2}


@pytest.mark.parametrize(
    ("family", "options", "stack"),
    [
        ("llama", {"tie_word_embeddings": True}, "model.layers"),
        ("gpt2", {}, "transformer.h"),
        ("qwen2", ALTERNATING, "model.layers"),
    ],
)
def test_a_pruned_language_model_generates_saves_and_loads(family, options, stack, tmp_path):
    model, batch = tiny_transformer(family, **options), {"input_ids": TOKENS}
    for place in (0, 2):
        silence(model.get_submodule(stack)[place])
    before = copy.deepcopy(model.state_dict())
    pruned = prune(model, [batch], drop=2, loss=distance_from(model, batch))
    assert sorted(pruned.dropped_layers) == [f"{stack}.0", f"{stack}.2"]
    pruned.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    assert len(loaded.get_submodule(stack)) == 2
    assert probes.count_parameters(loaded) == probes.count_parameters(pruned)
    written = [m.generate(TOKENS, max_new_tokens=6).tolist() for m in (model, pruned, loaded)]
    assert written[0] == written[1] == written[2]
    silence(pruned)
    torch.testing.assert_close(model.state_dict(), before)
    assert model.config.num_hidden_layers == 4


def test_by_default_it_minimises_the_models_own_loss_without_the_padding():
    model = tiny_transformer("llama", layers=5)

    def loss_without(place):
        other = copy.deepcopy(model)
        silence(other.model.layers[place])
        return other(TOKENS, labels=TOKENS).loss

    mask = F.pad(torch.ones_like(TOKENS), (6, 6))
    padded = {"input_ids": F.pad(TOKENS, (6, 6)), "attention_mask": mask}
    for batch in ({"input_ids": TOKENS}, TOKENS, padded, {"input_ids": TOKENS, "labels": TOKENS}):
        best = f"model.layers.{min(range(5), key=loss_without)}"
        assert prune(model, [batch], drop=1).dropped_layers == (best,)


def test_two_layers_that_cover_for_each_other_do_not_both_go():
    def layer(branch):
        return Wired(lambda m, x: x + 0 * m.f(x) + branch(x))

    fill, nudge = layer(lambda x: 1 - x), layer(lambda x: 0.01)
    model, x = nn.Sequential(fill, copy.deepcopy(fill), nudge), torch.randn(5, 4)
    intact = model(x)
    assert prune(model, [x], drop=2, loss=lambda y: (y - intact).norm()).dropped_layers == (
        "0",
        "2",
    )


def test_a_vision_transformer_needs_no_labels(tmp_path):
    options = {"image_size": 8, "patch_size": 4, "num_labels": 5}
    model = tiny_transformer("vit", "AutoModelForImageClassification", **options)
    (stack,) = (part for part in model.modules() if isinstance(part, nn.ModuleList))
    silence(stack[1])
    images = torch.randn(4, 3, 8, 8)
    prune(model, [{"pixel_values": images}], drop=1).save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    assert loaded.config.num_hidden_layers == 3
    torch.testing.assert_close(loaded(images).logits, model(images).logits)


def test_t5_keeps_the_layers_that_hold_its_position_biases(tmp_path):
    model = tiny_transformer("t5", "AutoModelForSeq2SeqLM", 3, d_ff=8, num_decoder_layers=2)
    model.config.decoder_start_token_id = 0
    pruned = prune(model, [{"input_ids": TOKENS, "labels": TOKENS}], drop=3)
    assert sorted(pruned.dropped_layers) == [
        "decoder.block.1",
        "encoder.block.1",
        "encoder.block.2",
    ]
    pruned.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    torch.testing.assert_close(*(m(TOKENS, labels=TOKENS).loss for m in (pruned, loaded)))


def test_a_resnet_loses_the_best_block_of_those_that_keep_their_shape():
    model, x, y = models.cifar_resnet(14), torch.randn(8, 3, 8, 8), torch.arange(8)
    before = copy.deepcopy(model.state_dict())
    pruned = prune(model, [(x, y)], drop=1)
    assert pruned.training and len(pruned.body) == 5
    torch.testing.assert_close(model.state_dict(), before)

    def loss(kept):
        return F.cross_entropy(nn.Sequential(model.stem, *kept, model.head).eval()(x), y).item()

    possible = [k for k in combinations(model.body, 5) if model.body[2] in k and model.body[4] in k]
    assert loss(pruned.body) == pytest.approx(min(map(loss, possible)))


def described_by_stages():
    return tiny_transformer(
        "resnet", "AutoModelForImageClassification", hidden_sizes=[8], depths=[3]
    )


@pytest.mark.parametrize(
    ("build", "drop", "message"),
    [
        (lambda: models.cifar_resnet(14), 5, "At most 4 layers"),
        (lambda: models.cifar_resnet(14), 0, "1 or more"),
        (lambda: models.cifar_densenet(16), 1, "At most 0 layers.*shape"),
        (lambda: models.cifar_resnet(14, shortcut="none"), 1, "has no skips"),
        (described_by_stages, 1, "ResNetConfig cannot describe"),
    ],
)
def test_what_cannot_be_pruned_is_refused(build, drop, message):
    with pytest.raises(ValueError, match=message):
        prune(build(), [torch.randn(2, 3, 16, 16)], drop=drop)
