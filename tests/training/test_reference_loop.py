"""The plainest loop is the truth: every faster way to train must give its results."""

from dataclasses import replace

import pytest
import torch
from helpers import CPU, language, mlp, resnet, unet

from skipnb.tasks import examples_of, task_for
from skipnb.training import fit, sweep, train
from skipnb.training.reference import reference_loop


def plainly(config):
    model = config.build()
    task = task_for(examples_of(config.data), model, config.recipe, CPU)
    return reference_loop(model, task, config.recipe, config.seed), model


def assert_trained_plainly(config, losses, model):
    expected, plain = plainly(config)
    assert losses == pytest.approx(expected, rel=1e-3)
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=1e-2, atol=1e-3)
    assert plainly(replace(config, seed=config.seed + 1))[0] != pytest.approx(losses, rel=1e-3)


@pytest.mark.parametrize(
    "config",
    [
        resnet(weight_decay=0.01, nesterov=True),
        resnet(options={"checkpoint": True}, epochs=None, steps=6, clip=0.5),
        mlp(optimiser="adamw", lr=0.002, weight_decay=0.1, schedule="cosine"),
        language("recurrent_lm", width=4, dropout=0.1),
        unet(),
    ],
    ids=["channels last", "recomputed", "fused adamw", "text with dropout", "masks"],
)
def test_train(config):
    record = train(replace(config, keep_weights=True), progress=False)
    assert_trained_plainly(config, record.curves["test_loss"], record.model())


@pytest.mark.parametrize(
    "config",
    # Not dropout on images: where its zeros fall depends on the layout in memory.
    [resnet(), language("recurrent_lm", width=4, dropout=0.1)],
    ids=["images", "text with dropout"],
)
def test_fit(config):
    curves = fit(model := config.build(), config.data, config.recipe, progress=False)
    assert_trained_plainly(config, curves["test_loss"], model)


def test_stacks_in_worker_processes(tmp_path):
    grid = [mlp(model, lr=lr) for model in ("highway_mlp", "plain_mlp") for lr in (0.01, 0.03)]
    for record in sweep([replace(c, keep_weights=True) for c in grid], out=tmp_path, jobs=2):
        assert_trained_plainly(record.config, record.curves["test_loss"], record.model())
