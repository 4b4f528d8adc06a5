"""AdamW, penalties, restarts, and runs that build on other runs."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from helpers import CPU, family, language, mlp, numbers, resnet, taught, trainer

from skipnb.datasets import load
from skipnb.tasks.imitation import Distillation
from skipnb.training import Recipe, Record, train
from skipnb.training.sweeps.jobs import Job


def by_hand(config, optimiser_for, loss_of):
    """The model after one epoch of our trainer, and after the same batches in a plain loop."""
    ours, model, data = trainer(config), config.build(), load(config.data)
    plans, plan = [], ours.task.plan
    ours.task.plan = lambda *arguments: plans.append(plan(*arguments)) or plans[-1]
    ours.epoch(0)
    optimiser, schedule = optimiser_for(model)
    for index in plans[0][:, :, 0]:
        optimiser.zero_grad()
        loss_of(model, data.train_x[index], data.train_y[index]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), config.recipe.clip or 1e30)
        optimiser.step()
        schedule()
    torch.testing.assert_close(ours.model.state_dict(), model.state_dict(), rtol=1e-3, atol=1e-4)


def test_adamw_with_cosine_decay_and_clipping_is_torchs():
    def adamw(model):
        optimiser = torch.optim.AdamW(model.parameters(), 0.002, weight_decay=0.1)
        return optimiser, torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 6).step

    config = language("recurrent_lm", width=8, tied=True)
    recipe = Recipe(steps=6, batch_size=10, lr=0.002, weight_decay=0.1, clip=0.05)
    config = replace(config, recipe=replace(recipe, optimiser="adamw", schedule="cosine"))
    by_hand(config, adamw, lambda model, x, y: F.cross_entropy(model(x).mT, y))


def test_fixups_scalars_take_a_tenth_of_the_rate():
    def sgd(model):
        groups = [[p for p in model.parameters() if (p.numel() == 1) == one] for one in (0, 1)]
        groups = [{"params": groups[0]}, {"params": groups[1], "lr": 0.02}]
        return torch.optim.SGD(groups, 0.2, 0.9), lambda: None

    config = mlp("scaled_mlp", options={"remedy": "fixup"}, lr=0.2)
    by_hand(config, sgd, lambda model, x, y: F.cross_entropy(model(x), y))


def test_companion_losses_join_the_objective():
    def loss(model, x, y):
        side = model.body[1].classifier(model.body[0](model.stem(x)))
        return F.cross_entropy(model(x), y) + 0.3 * F.cross_entropy(side, y)

    options = {"depth": 3, "merge": "none", "companions": 1}
    config = mlp("gated_mlp", options=options, penalty=0.3)
    by_hand(config, lambda m: (torch.optim.SGD(m.parameters(), 0.02, 0.9), lambda: None), loss)


def test_a_ramp_rises_in_a_straight_line():
    recipe = Recipe(steps=9, lr=1, ramp_steps=4)
    assert [recipe.rate(step, 9) for step in range(5)] == [0.25, 0.5, 0.75, 1, 1]


def test_a_restart_changes_the_batches_alone():
    first, second = mlp(), mlp(restart=1)
    torch.testing.assert_close(first.build().state_dict(), second.build().state_dict())
    assert train(first).curves != train(second).curves


def test_a_frozen_backbone_is_its_start_runs_and_the_record_reads_back(tmp_path):
    start = replace(resnet(), keep_weights=True)
    config = replace(family("transfer_classifier", 8, width=4), start=start, keep_weights=True)
    source, record = train(start), train(replace(config, measure=("start",)))
    torch.testing.assert_close(*(list(r.model().body.parameters()) for r in (source, record)))
    assert record.measured["start"]["test_error"] == source.final["test_error"]
    record.save(tmp_path)
    assert Record.load(next(tmp_path.glob("*.json"))) == record


def test_distillation_adds_nothing_for_a_student_that_equals_its_teacher():
    teacher, images = mlp().build(), load(mlp().data)
    task = Distillation(images, teacher, mlp().recipe, CPU)
    task.learn_from(teacher)
    x, targets = task.batch(task.plan(32, torch.Generator())[0])
    plain = F.cross_entropy(teacher(x), targets[:, 0].long()).item()
    assert task.score(teacher(x), targets)["loss"].item() == pytest.approx(plain, abs=1e-4)
    other = F.cross_entropy(-teacher(x), targets[:, 0].long()).item()
    assert task.score(-teacher(x), targets)["loss"].item() > other + 0.1


@pytest.mark.parametrize(
    "config",
    [
        mlp(optimiser="adamw", lr=0.001),
        family("preact_resnet", 14, block="basic", width=2, survival=0.3),
        replace(resnet(penalty=2), model="linearised_resnet", start=resnet()),
    ],
)
def test_a_run_resumes_exactly(config, tmp_path, monkeypatch):
    monkeypatch.setattr("skipnb.training.runs.CHECKPOINT_SECONDS", 0)
    job, checkpoint = Job((config,)), tmp_path / "checkpoint"
    with pytest.raises(ZeroDivisionError):
        job.train("cpu", checkpoint, lambda *_: 1 / 0)
    assert numbers(job.train("cpu", checkpoint)) == numbers(job.train("cpu"))


def test_hints_are_learned():
    errors = train(taught("hints", outputs=50)).curves["train_loss"]
    assert errors[-1] < 0.8 * errors[0]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: mlp(imitate="logits"), "go together"),
        (lambda: train(taught("hints")), "need 50 outputs"),
        (lambda: train(mlp(penalty=1)), "no part of this network"),
        (lambda: train(replace(resnet(), start=mlp())), "No weight of the start run"),
        (lambda: train(language("recurrent_lm", vocabulary=5)), "vocabulary"),
        (lambda: mlp(optimiser="adamw", nesterov=True), "needs SGD"),
    ],
)
def test_bad_settings_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
