"""Each fast path is held to the plain one."""

import sys
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from helpers import (
    CLOTHES,
    CPU,
    QUICK,
    convnet,
    family,
    language,
    mlp,
    numbers,
    resnet,
    trainer,
    unet,
)

from skipnb import experiments
from skipnb.datasets import load
from skipnb.models.catalogue import MODELS
from skipnb.tasks.classes import Classification
from skipnb.training import Recipe, sweep, train
from skipnb.training.fast import graphs
from skipnb.training.own.checks import check


@pytest.mark.parametrize("config", [resnet(weight_decay=0.01, augment=False), mlp(nesterov=True)])
def test_matches_a_loop_written_by_hand(config):
    ours, model, images, recipe = trainer(config), config.build(), load(config.data), config.recipe
    plans, plan = [], ours.task.plan
    ours.task.plan = lambda *arguments: plans.append(plan(*arguments)) or plans[-1]
    scores = [ours.epoch(number) for number in range(3)]

    optimiser = torch.optim.SGD(
        model.parameters(),
        1,
        recipe.momentum,
        weight_decay=recipe.weight_decay,
        nesterov=recipe.nesterov,
    )
    batches, losses = torch.cat(plans)[:, :, 0], []
    for step, index in enumerate(batches):
        optimiser.param_groups[0]["lr"] = recipe.rate(step, len(batches))
        optimiser.zero_grad()
        losses.append(F.cross_entropy(model(images.train_x[index]), images.train_y[index]))
        losses[-1].backward()
        optimiser.step()
    torch.testing.assert_close(ours.model.state_dict(), model.state_dict(), rtol=1e-3, atol=1e-4)
    by_epoch = torch.stack(losses).view(3, -1).mean(1).tolist()
    assert [s["train_loss"][0] for s in scores] == pytest.approx(by_epoch, rel=1e-4)
    wrong = model.eval()(images.test_x).argmax(1) != images.test_y
    assert scores[-1]["test_error"] == [wrong.float().mean().item()]


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("highway_mlp", {}),
        ("highway_mlp", {"activation": "tanh"}),
        ("highway_mlp", {"activation": "sigmoid"}),
        ("highway_mlp", {"coupled": False}),
        ("highway_mlp", {"depth": 1}),
        ("plain_mlp", {}),
        ("shortcut_mlp", {"shortcut": "projected"}),
        ("shortcut_mlp", {"shortcut": "scaled"}),
    ],
)
def test_a_stack_trains_each_member_as_it_would_train_alone(model, options, nesterov):
    recipes = [{"lr": 0.01, "weight_decay": 0.1}, {"momentum": 0.5, "schedule": "one-cycle"}]
    configs = [mlp(model, options=options, nesterov=nesterov, **recipe) for recipe in recipes]
    if model == "highway_mlp":
        configs[1] = replace(configs[1], options=configs[1].options | {"gate_bias": 1})
    together = trainer(*configs)
    scores = together.epoch(0)
    for index, config in enumerate(configs):
        alone = trainer(config)
        for name, (value,) in alone.epoch(0).items():
            assert scores[name][index] == pytest.approx(value, rel=1e-4)
        torch.testing.assert_close(together.members()[index].state_dict(), alone.model.state_dict())


@pytest.mark.parametrize("model", ["highway_mlp", "plain_mlp"])
def test_a_member_that_diverges_does_not_touch_the_others(model):
    calm, wild = (trainer(mlp(model), mlp(model, lr=lr)) for lr in (0.01, 1e12))
    calm.epoch(0)
    assert torch.tensor(wild.epoch(0)["train_loss"]).isfinite().tolist() == [True, False]
    torch.testing.assert_close(
        wild.members()[0].state_dict(), calm.members()[0].state_dict(), rtol=0, atol=0
    )


def test_augmentation_by_the_batch_equals_pad_crop_flip_by_the_image():
    images = load(replace(CLOTHES, size=16))
    images = replace(images, train_x=torch.randn(128, 3, 16, 16))
    task = Classification(images, None, replace(QUICK, augment=True), CPU)
    (choices,) = task.plan(128, torch.Generator().manual_seed(0))
    assert sorted(choices[:, 0].tolist()) == list(range(128))
    assert [set(column) for column in choices.T[1:].tolist()] == [set(range(5))] * 2 + [{0, 1}]
    for image, label, (index, top, left, mirror) in zip(*task.batch(choices), choices, strict=True):
        crop = F.pad(images.train_x[index], [2] * 4)[:, top : top + 16, left : left + 16]
        assert torch.equal(image, crop.flip(2) if mirror else crop)
        assert label == images.train_y[index]


ON_EVERY_PATH = [
    [resnet(options={"shortcut": "B"})],
    [resnet(options={"checkpoint": True})],
    [convnet()],
    [family("resnet_variant", 8, shortcut="shortcut-gate", width=2)],
    [family("preact_resnet", 11, width=2)],
    [family("cifar_densenet", 10, growth_rate=2)],
    [resnet(augment=True, zoom=(1.0, 1.5))],
    [unet()],
    [unet("window_classifier")],
    [mlp()],
    [mlp("scaled_mlp", options={"remedy": "fixup"})],
    [mlp("gated_mlp", options={"companions": 1}, penalty=0.1, optimiser="adamw", clip=1)],
    [replace(resnet(), model="inception_resnet", options={"width": 4, "in_channels": 1})],
    [replace(resnet(), model="repvgg", options={"layers": (2,), "widths": (4,), "in_channels": 1})],
    [family("transfer_classifier", 8, width=2)],
    [replace(unet(), model="detector", options={"depth": 8}, recipe=Recipe(steps=2, tile=16))],
    [language("recurrent_lm", width=4, dropout=0.1)],
    [language("transformer_lm", width=4, stream="doubly-stochastic")],
    [mlp(), mlp(lr=0.1)],
    [mlp("plain_mlp", options={"batch_norm": True})],
    [mlp("shortcut_mlp"), mlp("shortcut_mlp", lr=0.1)],
]


def test_the_paths_below_cover_every_model():
    assert {configs[0].model for configs in ON_EVERY_PATH} == set(MODELS) - {"linearised_resnet"}
    assert not graphs.can_capture(family("linearised_resnet", 8).build())


@pytest.mark.parametrize("configs", ON_EVERY_PATH)
def test_steps_run_on_the_meta_device(configs, monkeypatch):
    """Meta tensors hold no values, so this fails on a stray CPU tensor or a read by the host."""

    def fused_update(weights, gradients, velocities, *more, lr, **_):
        assert all(tensor.is_meta for tensor in [*weights, *gradients, *velocities, lr])

    # torch has no fused optimiser for this device.
    monkeypatch.setattr(torch, "_fused_sgd_", fused_update)
    monkeypatch.setattr(sys.modules["torch.optim.sgd"], "_device_dtype_check_for_fused", id)
    monkeypatch.setattr(torch, "_fused_adamw_", fused_update)
    on_meta = trainer(*configs, device=torch.device("meta"))
    assert sum(on_meta.stepping(0))
    assert on_meta.totals["loss"].is_meta and on_meta.totals["loss"].shape == (len(configs),)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("config", [resnet(), convnet(), mlp()])
def test_mixed_precision_follows_float32(config, dtype):
    mixed, seen = trainer(config, dtype=dtype), set()
    mixed.model.head.register_forward_hook(
        lambda module, _, y: seen.add((module.training, y.dtype))
    )
    assert mixed.epoch(0)["test_loss"] == pytest.approx(
        trainer(config).epoch(0)["test_loss"], rel=0.03
    )
    assert seen == {(True, dtype), (False, torch.float32)}
    assert {weight.dtype for weight in mixed.model.parameters()} == {torch.float32}


def test_a_float16_overflow_skips_the_step_and_lowers_the_scale():
    config = mlp(epochs=None, steps=1)
    mixed = trainer(config, dtype=torch.float16)
    mixed.state()["scaler._scale"].fill_(2.0**60)
    mixed.epoch(0)
    assert mixed.scaler.get_scale() == 2.0**59
    torch.testing.assert_close(
        mixed.model.state_dict(), config.build().state_dict(), rtol=0, atol=0
    )


def test_a_run_depends_on_its_seed_alone_and_keeps_the_readers_random_state():
    first = train(convnet(), device="cpu")
    before = torch.manual_seed(99).get_state()
    assert numbers([train(convnet(), device="cpu")]) == numbers([first])
    assert torch.equal(torch.get_rng_state(), before)
    assert train(replace(convnet(), seed=1), device="cpu").curves != first.curves


def test_training_can_be_stopped():
    seen = []
    assert (
        train(mlp(), on_epoch=lambda curves: seen.append(len(curves["train_loss"])) or False)
        is None
    )
    assert seen == [1]


def test_paper_scale_is_the_papers_recipe():
    configs = {c.options["depth"]: c for c in experiments.get("degradation").configs("paper")}
    short, long = configs[20].recipe, configs[110].recipe
    assert short.length(50_000) == (390, 64_000)
    assert (short.batch_size, short.momentum, short.weight_decay, short.augment) == (
        128,
        0.9,
        1e-4,
        True,
    )
    rates = [short.rate(step, 64_000) for step in (0, 31_999, 32_000, 47_999, 48_000)]
    assert rates == pytest.approx([0.1, 0.1, 0.01, 0.01, 0.001])
    assert [long.rate(step, 64_000) for step in (0, 399, 400)] == pytest.approx([0.01, 0.01, 0.1])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Recipe(), "either epochs or steps"),
        (lambda: Recipe(epochs=0), "epochs must be"),
        (lambda: Recipe(epochs=1, lr=float("nan")), "lr must be"),
        (lambda: Recipe(epochs=1, schedule="sine"), "Unknown schedule"),
        (lambda: mlp(options={"dept": 3}), "Unknown option of highway_mlp 'dept'"),
        (lambda: replace(mlp(), options={}), "needs the option 'depth'"),
        (lambda: Recipe(epochs=90, schedule="steps", milestones=(30, 60)), "fractions"),
        (lambda: Recipe(epochs=90, milestones=(0.5,)), "go together"),
        (lambda: mlp(options={"gate_bias": -float("inf")}), "must be finite"),
        (lambda: train(resnet(options={"num_classes": 5})), "has 10 classes"),
        (lambda: check(replace(mlp("plain_mlp"), measure=("gates",))), "needs a gate"),
        (lambda: sweep([mlp(), mlp(augment=True)], jobs=1), "needs images"),
        (lambda: train(mlp()).score("accuracy"), "Unknown metric"),
        (lambda: train(mlp(batch_size=999)), "exceeds the 256"),
        (lambda: train(mlp(augment=True)), "needs images"),
        (lambda: train(replace(mlp(), data=CLOTHES)), "flat=True"),
    ],
)
def test_bad_settings_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
