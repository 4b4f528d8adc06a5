import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import convnet, invented, mlp, numbers, resnet

from skipnb import SkipnbError
from skipnb.datasets import load
from skipnb.training import Record, Records, sweep, train
from skipnb.training.storage import tensor_files
from skipnb.training.storage.record_files import record_path
from skipnb.training.sweeps.jobs import Job

FORMAT_1 = Path(__file__).with_name("format-1")


def test_a_record_and_its_weights_survive_the_disk(tmp_path):
    config = replace(resnet(), keep_weights=True, measure=("flow",))
    record = train(config, device="cpu")
    record.save(tmp_path)
    loaded, images = Record.load(record_path(tmp_path, config)), load(config.data)
    assert loaded == record
    assert len(loaded.measured["flow"]) == config.recipe.epochs + 1
    wrong = loaded.model()(images.test_x).argmax(1) != images.test_y
    assert wrong.float().mean().item() == pytest.approx(loaded.final["test_error"])


def test_a_diverged_run_says_so_in_strict_json(tmp_path):
    (record,) = sweep([mlp(lr=1e12)], out=tmp_path)
    json.loads(record_path(tmp_path, record.config).read_text(), parse_constant=pytest.fail)
    assert record.diverged and math.isnan(record.curves["train_loss"][-1])
    assert (record.score("train_loss"), record.score("test_error")) == (math.inf, 1)


def test_format_1_files_still_open(tmp_path):
    """These were written by the release that introduced the format. Never regenerate them."""
    (path,) = FORMAT_1.glob("*.json")
    record = Record.load(path)
    assert record_path(FORMAT_1, record.config) == path
    assert record.model().stem[0].out_channels == record.config.options["width"]
    checkpoint = tmp_path / "checkpoint"
    checkpoint.write_bytes((FORMAT_1 / "checkpoint.safetensors").read_bytes())
    epochs = []
    (resumed,) = Job((record.config,)).train(
        "cpu", checkpoint, lambda _, epoch: epochs.append(epoch)
    )
    assert epochs == [2, 3]
    assert resumed.final["train_loss"] == pytest.approx(record.final["train_loss"], rel=0.01)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:80], "not a readable record"),
        (lambda text: "[]", "not a readable record"),
        (lambda text: text.replace('"curves"', '"swerves"'), "not a readable record"),
        (lambda text: text.replace('"format": 1', '"format": 7'), "record format 7"),
        (lambda text: text.replace('"lr": 0.02', '"lr": 0.5'), "another configuration"),
    ],
)
def test_a_damaged_record_is_named_and_left_alone(tmp_path, spoil, message):
    sweep([mlp()], out=tmp_path)
    path = record_path(tmp_path, mlp())
    path.write_text(spoilt := spoil(path.read_text()))
    with pytest.raises(SkipnbError, match=f"{path.name}.*{message}"):
        sweep([mlp()], out=tmp_path)
    assert path.read_text() == spoilt


def test_damaged_or_newer_weights_are_refused(monkeypatch):
    with pytest.raises(SkipnbError, match="cannot be read"):
        tensor_files.unpack(b"\x80\x04not safetensors")
    with monkeypatch.context() as future:
        future.setattr(tensor_files, "FORMAT", 2)
        newer = tensor_files.pack(mlp().build().state_dict())
    with pytest.raises(SkipnbError, match="format 2"):
        tensor_files.unpack(newer)


def test_every_setting_changes_the_name():
    base = mlp()
    changed = [
        mlp(seed=1),
        mlp(lr=0.021),
        mlp(warmup_steps=1),
        mlp(options={"gate_bias": -3}),
        mlp("plain_mlp"),
        replace(base, data=replace(base.data, test=63)),
        replace(base, measure=("flow",)),
        replace(base, keep_weights=True),
    ]
    assert len({config.name for config in [base, *changed]}) == 1 + len(changed)


def test_numpy_numbers_are_as_good_as_pythons(tmp_path):
    typed = mlp(options={"depth": np.int64(4)}, lr=np.float64(0.02), epochs=np.int64(3))
    assert numbers(sweep([typed], out=tmp_path)) == numbers(sweep([mlp()], out=tmp_path))
    assert len(list(tmp_path.glob("*.json"))) == 1


def test_the_best_run_is_chosen_on_training_loss_seed_by_seed():
    records = Records(
        [
            invented(mlp(lr=0.1), train_loss=0.2, test_error=0.01),
            invented(mlp(lr=0.2), train_loss=0.1, test_error=0.5),
            invented(mlp(seed=1, lr=0.1)),
            invented(mlp(seed=1, lr=0.2), train_loss=9.0, test_error=0.9),
        ]
    )
    assert records.best().final("test_error").tolist() == [0.5, 0.9]
    assert Records([invented(convnet())]).where(widths=(4, 6)).values("widths") == [(4, 6)]
    assert len(records.where(lr=0.1, width=50)) == 2
    with pytest.raises(ValueError, match="None of these 4"):
        records.where(depth=99)
