"""Chosen cuts, against the same surgery done on the weights."""

import copy

import pytest
import torch
from helpers import Wired, tiny_transformer
from torch import nn

from skipnb import audit, models

TOKENS = torch.arange(3, 9)[None]


def test_only_the_chosen_skips_and_side_are_cut_and_the_weights_are_not_copied():
    model, addresses = tiny_transformer("llama"), []
    model.lm_head.register_forward_hook(lambda m, *_: addresses.append(m.weight.data_ptr()))
    report = audit(model, TOKENS, cuts="branch", skips=["*.1.mlp", -1])
    assert addresses[1:] == [model.lm_head.weight.data_ptr()] * 2
    whole = audit(model, TOKENS).skips
    expected = [skip.branch_cut if i in (3, 7) else None for i, skip in enumerate(whole)]
    assert [skip.branch_cut for skip in report.skips] == expected
    assert {skip.shortcut_cut for skip in report.skips} == {None} and len(report.charts()) == 3


def test_a_model_that_writes_to_its_weights_starts_every_cut_afresh():
    def wiring(m, x):
        m.vector.data.mul_(2)
        return (x + 0 * m.f(x)) * m.vector

    assert audit(Wired(wiring), torch.randn(5, 4)).skips[0].branch_cut == 0


def test_a_cut_holds_through_generation_with_a_cache_and_then_ends():
    model = tiny_transformer("llama")
    report, operated = audit(model, TOKENS, cuts=False), copy.deepcopy(model)
    for layer in (
        operated.model.layers[1].self_attn.o_proj,
        operated.model.layers[2].mlp.down_proj,
    ):
        nn.init.zeros_(layer.weight)

    def written(writer):
        prompt = torch.arange(20, 26).view(2, 3)
        return writer.generate(prompt, max_new_tokens=8, do_sample=False).tolist()

    before = written(model)
    with report.cut(model, ["model.layers.1.self_attn", report.skips[5]]):
        assert written(model) == written(operated) != before
    assert written(model) == before


def test_a_cut_reaches_an_encoder_that_is_called_alone():
    model = tiny_transformer("t5", "AutoModelForSeq2SeqLM", 2, d_ff=8)
    with audit(model, TOKENS, decoder_input_ids=TOKENS, cuts=False).cut(model, "encoder"):
        output = model.encoder(TOKENS).last_hidden_state
    torch.testing.assert_close(output, model.encoder.final_layer_norm(model.shared(TOKENS)))


def test_a_resnet_without_its_shortcuts_is_plain_and_trains_as_one():
    model, x = models.cifar_resnet(8), torch.randn(4, 3, 8, 8)
    plain = copy.deepcopy(model)
    for block in plain.body:
        block.shortcut = None
    with audit(model, x, cuts=False).cut(model, "*", side="shortcut"):
        model(x).square().sum().backward()
    plain(x).square().sum().backward()
    torch.testing.assert_close(model.stem[0].weight.grad, plain.stem[0].weight.grad)


def test_cuts_nest_and_leave_nothing_behind_after_an_error():
    model, x = Wired(lambda m, x: (y := x + m.f(x)) + m.g(y)), torch.randn(5, 4)
    report = audit(model, x)
    with (
        pytest.raises(RuntimeError, match="shapes"),
        report.cut(model, "f"),
        report.cut(model, "g"),
    ):
        assert torch.equal(model(x), x)
        model(x.T)
    assert not torch.overrides.has_torch_function((x,))
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m, x: audit(m, x, cuts="branches"), "Choose from"),
        (lambda m, x: audit(m, x, skips="body.1.marge"), "body.1.merge"),
        (lambda m, x: audit(m, x, skips=3), "None of the 3 skips"),
        (lambda m, x: audit(m, batches={"x": x}), r"Try \[batch\]"),
        (lambda m, x: audit(m, batches=[]), "no batches"),
        (lambda m, x: audit(m, x, batches=[x]), "or else batches"),
        (lambda m, x: audit(m, x).cut(nn.ReLU(), 0).__enter__(), "has no body.0.merge"),
    ],
)
def test_bad_choices_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(models.cifar_resnet(8), torch.randn(2, 3, 8, 8))
